"""What a run asks of the LLM."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Usage:
    """Calls and tokens by purpose: `decompose`, `exam` or `judge`."""

    calls: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    """Questions with no usable answer, by the code of the failure."""

    def add(self, purpose: str, calls: int, tokens: int, failure: str | None = None) -> None:
        """Count one question, or several."""
        self.calls[purpose] += calls
        self.tokens[purpose] += tokens
        self.failures.update([failure] if failure else [])

    def expect(self, purpose: str, tokens: Iterable[int]) -> None:
        """Count a call for each of these sizes."""
        sizes = list(tokens)
        self.add(purpose, len(sizes), sum(sizes))

    def __str__(self) -> str:
        parts = ", ".join(f"{calls:,} for {purpose}" for purpose, calls in (+self.calls).items())
        told = f"{self.calls.total():,} calls" + (f" ({parts})" if parts else "")
        told += f" and about {self.tokens.total():,} tokens."
        if self.failures:
            causes = ", ".join(f"{count:,} {cause}" for cause, count in self.failures.most_common())
            told += f" Unanswered, and so coded locally: {causes}."
        return told
