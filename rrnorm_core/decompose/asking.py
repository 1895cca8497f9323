"""Component recognition by an LLM."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rrnorm_core.decompose.answers import align
from rrnorm_core.decompose.components import Component
from rrnorm_core.llm.batch import ask_all
from rrnorm_core.llm.client import LlmClient, expected_tokens
from rrnorm_core.llm.masking import mask
from rrnorm_core.results import TEXT_LIMIT

PROMPT_VERSION = "components-v1"


@dataclass(frozen=True, slots=True)
class Answer:
    """A text's components, or the code (see `failures`) for why the LLM gave none."""

    text: str = field(repr=False)
    components: list[Component] | None
    failure: str | None
    requests: int
    tokens: int


def recognise(client: LlmClient, texts: Iterable[str]) -> Iterator[Answer]:
    """An answer for each text, in order, while later calls are under way."""

    def answer(text: str) -> Answer:
        if not _worth_asking(text):
            too_long = len(text) >= TEXT_LIMIT
            return Answer(text, None if too_long else [], "too_long" if too_long else None, 0, 0)
        masked = mask(text)
        reply = client.ask(PROMPT_VERSION, masked)
        components = None if reply.failure else align(masked, reply.value)
        failure = reply.failure or ("bad_answer" if components is None else None)
        return Answer(text, components, failure, reply.requests, reply.tokens)

    return client.map(answer, texts)


def component_tokens(text: str) -> int:
    """About what asking for a text's components takes."""
    return expected_tokens(PROMPT_VERSION, text)


def recognise_cached(
    client: LlmClient, texts: Sequence[str], cache: Path
) -> dict[str, list[Component]]:
    """For a build: components by text, for the texts that got a good answer now or before."""
    asked = [text for text in texts if _worth_asking(text)]
    found = ask_all(client, PROMPT_VERSION, [mask(text) for text in asked], align, cache)
    return {text: parts for text, parts in zip(asked, found, strict=True) if parts is not None}


def _worth_asking(text: str) -> bool:
    return len(text) < TEXT_LIMIT and any(map(str.isalpha, text))
