"""What the pipeline asks of a language and a kind of vocabulary."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

from rrnorm_core.decompose.query import Rewriter
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.accounts import Accountant
from rrnorm_core.match.reading import TextReader
from rrnorm_core.termbase.termbase import Example, Termbase
from rrnorm_core.text.ngrams import Grams
from rrnorm_core.text.patterns import Pattern

Nearest = Callable[[Sequence[str]], np.ndarray]
"""Gives each phrase's cosine with the nearest name of the termbase."""


class Domain(Protocol):
    """One domain's rules, over a bundle's knowledge tables. Its own are in `knowledge/<name>/`."""

    name: ClassVar[str]
    unit: ClassVar[str]
    """The value of the setting `unit` that asks for this way of reading."""
    one_phrase: ClassVar[bool]
    """Whether a text is a single phrase, such as "Wilson disease", and not a list of diagnoses."""
    reads_context: ClassVar[bool]
    """Whether the reader and the ranker use the document around a text."""
    grade: ClassVar[Pattern | None]
    """A modifier that follows its disease, as in 高血压3级."""
    ngram_weight: ClassVar[float]
    """What a longer n-gram counts for in retrieval, beside a single character or word."""
    dropout: ClassVar[float]
    """Of the first ranker's sparse features."""
    leaves: ClassVar[int]
    """Of each tree of the second ranker."""

    def __init__(self, knowledge: Knowledge) -> None: ...

    @staticmethod
    def suits(termbase: Termbase) -> bool:
        """Whether a code table looks like one of this domain."""

    def build_reader(self, termbase: Termbase, folder: Path | None = None) -> TextReader:
        """Make the reader. Given a new folder, write any indexes of its own there."""

    def load_reader(self, termbase: Termbase, folder: Path) -> TextReader:
        """The reader that `build_reader` made."""

    def accountant(self, termbase: Termbase) -> Accountant:
        """What tells the gate which words of a segment its terms leave unexplained."""

    def forms(self, termbase: Termbase) -> list[list[str]]:
        """For each term, the spellings under which it is retrieved, its own name first."""

    def form(self, text: str) -> str:
        """Any text, such as a context, spelt as the forms are."""

    @staticmethod
    def ngrams(texts: Sequence[str], longest: int = 2) -> Grams:
        """The n-grams by which forms and queries are compared."""

    @staticmethod
    def code_features(code: str) -> dict[str, float]:
        """What the ranker may know of a code from its shape."""

    def lexicon(self, forms: Sequence[str], nearest: Nearest) -> Rewriter:
        """The rules that rewrite a mention in the wording of a table with these forms."""

    @staticmethod
    def synthesise(
        termbase: Termbase, knowledge: Knowledge, count: int, seed: int
    ) -> list[Example]:
        """Labelled texts written from the table, for training. One seed gives one list."""
