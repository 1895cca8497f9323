"""A caller's rows, made into batches of distinct texts."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.mentions import Answers
from rrnorm_core.errors import RrnormError
from rrnorm_core.match.cascade import Contexts
from rrnorm_core.results import TEXT_LIMIT
from rrnorm_core.text.undecodable import UNDECODABLE, is_undecodable

T = TypeVar("T")
CONTEXT_LIMIT = 50_000
"""Where a bundle reads contexts, one of this many characters or more makes its text an `error`."""
BATCH = 1024
_MANY_OBJECTS = 20_000


class TextInput(NamedTuple):
    """All that the models see of a row. Equal ones are coded once."""

    text: str
    components: tuple[Component, ...]
    context: str

    @property
    def fault(self) -> str | None:
        """The reason why it is an `error`, if it is one."""
        if len(self.text) >= TEXT_LIMIT:
            return "too_long"
        if is_undecodable(self.text):
            return UNDECODABLE
        too_long = len(self.context) >= CONTEXT_LIMIT and self.text.strip()
        return "context_too_long" if too_long else None


def text_inputs(
    texts: Sequence[str | None], components: Answers | None, contexts: Contexts | None, read: bool
) -> list[TextInput]:
    """One for each text, with its context if contexts are `read`."""
    if isinstance(texts, str):
        raise RrnormError("normalize takes a list of texts. Pass [text].")
    if contexts is not None and (isinstance(contexts, str) or len(contexts) != len(texts)):
        raise RrnormError("contexts must be a list with one item for each text.")
    nothing = [None] * len(texts)
    answers = nothing if components is None else components
    contexts = contexts if read and contexts is not None else nothing
    return [
        TextInput(_as_text(text), tuple(answer or ()), _as_text(context))
        for text, answer, context in zip(texts, answers, contexts, strict=True)
    ]


def batches(inputs: Sequence[TextInput]) -> Iterator[tuple]:
    """Each batch's texts, components and contexts."""
    for at in range(0, len(inputs), BATCH):
        yield tuple(zip(*inputs[at : at + BATCH], strict=True))


def map_behind(step: Callable[[T], T], items: Iterable[T]) -> Iterator[T]:
    """`map` on another thread, so that a GPU works on one batch while the CPU makes the next."""
    with ThreadPoolExecutor(1) as device:
        under_way: list[Future[T]] = []
        for item in items:
            under_way.append(device.submit(step, item))
            if len(under_way) > 1:
                yield under_way.pop(0).result()
        yield from (last.result() for last in under_way)


@contextmanager
def without_collection() -> Iterator[None]:
    """Results hold no cycles, yet the garbage collector would walk all of them again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            if gc.get_count()[0] > _MANY_OBJECTS:
                _make_old()
            gc.enable()


def _make_old() -> None:
    """Spare the objects made so far the collections that young ones get."""
    if not gc.get_freeze_count():  # What someone else has frozen must stay so.
        gc.freeze()
        gc.unfreeze()


def _as_text(value: object) -> str:
    """A pandas column holds NaN or NA for a null; neither is a diagnosis, nor is any number."""
    return value if isinstance(value, str) else ""
