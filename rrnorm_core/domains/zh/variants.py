"""What is left of a text as ever more of its harmless words go."""

from collections.abc import Callable, Sequence

from rrnorm_core.domains.zh.harmless import Harmless
from rrnorm_core.termbase.codes import CodeRanges

_MOST_SHORTENED = 24


_Step = tuple[str, CodeRanges | None, str]
"""The text that one word's going or moving makes, the codes that allow it, and a word that went."""


class Variants:
    """The shorter texts, and the ways to each: iii期 is harmless to many codes, but not to all."""

    def __init__(self, text: str, harmless: Harmless) -> None:
        self._start = text
        self._steps: dict[str, list[_Step]] = {}
        queue, texts = [text], [text]
        for current in queue:
            steps: list[_Step] = []
            self._steps[current] = steps
            shorter = []
            for modifier, match in harmless.droppable(current):
                before, after = current[: match.start()], current[match.end() :]
                if modifier.movable:
                    texts.append(match[0] + before + after if before else after + match[0])
                    steps.append((texts[-1], None, ""))
                if rest := (before + modifier.replacement + after).strip(" -、"):
                    steps.append((rest, modifier.codes, match[0]))
                    shorter.append(rest)
            shorter.sort(key=len, reverse=True)
            for rest in shorter:
                if rest not in queue and len(queue) < _MOST_SHORTENED:
                    queue.append(rest)
                    texts.append(rest)
        self.texts = list(dict.fromkeys(texts))
        """The text itself, then those that lack least of it."""

    def allow(self, text: str, codes: Sequence[str], matters: Callable[[str], object]) -> bool:
        """Whether a way to the text drops only words that are harmless for these codes.

        A word that is listed for any code is still kept if it `matters` to this one.
        """
        reached = [self._start]
        for current in reached:
            if current == text:
                return True
            for result, limit, word in self._steps.get(current, ()):
                if result in reached or (result != text and result not in self._steps):
                    continue
                if limit.cover(codes) if limit else len(word) < 2 or not matters(word):
                    reached.append(result)
        return False
