"""RR-Norm's atomic sampling: which atom of a labelled text each of its terms comes from."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache as memoise
from pathlib import Path
from typing import Any

from rrnorm_core.decompose.query import Rewriter
from rrnorm_core.llm.batch import ask_all
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.llm.masking import MASK, mask
from rrnorm_core.text.canonical import fold

PROMPT_VERSION = "sampling-v1"

_RECALL_WEIGHT = 0.6
"""A term's characters missing from an atom count for more than the atom's spare ones."""
_TAKEN_DISCOUNT = 0.6

Choices = list[int | None]


@dataclass(frozen=True, slots=True)
class LabelledAtoms:
    """A labelled text: its atoms' texts and its right terms' names."""

    text: str
    atoms: Sequence[str]
    terms: Sequence[str]


def assign_atoms(
    samples: Sequence[LabelledAtoms], lexicon: Rewriter, llm: tuple[LlmClient, Path] | None = None
) -> list[Choices]:
    """For each term of each sample, the position of its atom; None if no atom stands for it.

    `llm` is a client and the folder that caches its answers. The local aligner takes the samples
    with a single atom or a bad answer, and all of them if there is no client.
    """
    chosen: dict[int, Choices | None] = {}
    if llm:
        doubtful = [i for i, sample in enumerate(samples) if len(sample.atoms) > 1 and sample.terms]
        questions = [_question(samples[i]) for i in doubtful]
        answers = ask_all(llm[0], PROMPT_VERSION, questions, _read, llm[1])
        chosen = dict(zip(doubtful, answers, strict=True))
    aligner = _Aligner(samples, lexicon)
    return [chosen.get(i) or aligner.align(sample) for i, sample in enumerate(samples)]


def _question(sample: LabelledAtoms) -> str:
    values = {
        "text": _masked(sample.text),
        "atoms": {number: _masked(atom) for number, atom in enumerate(sample.atoms)},
        "terms": list(sample.terms),
    }
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))


def _masked(piece: str) -> str:
    # A piece of a text can hold a record number without the cue that marks it in the whole.
    return re.sub(r"\d{3,}", lambda number: MASK * len(number[0]), mask(piece))


def _read(question: str, answer: Any) -> Choices | None:
    asked = json.loads(question)
    choices = answer.get("choices") if isinstance(answer, dict) else None
    if not isinstance(choices, list) or len(choices) != len(asked["terms"]):
        return None
    named = [str(choice) for choice in choices if choice is not None]
    if not named or any(choice not in asked["atoms"] for choice in named):
        return None
    return [None if choice is None else int(choice) for choice in choices]


class _Aligner:
    """Pairs terms and atoms by the characters that they share, rare ones counting most."""

    def __init__(self, samples: Sequence[LabelledAtoms], lexicon: Rewriter) -> None:
        self._rewrite = memoise(lexicon.rewrite)
        self._counts = Counter(c for s in samples for term in s.terms for c in set(fold(term)))
        self._most = max(self._counts.values(), default=0) + 10

    def align(self, sample: LabelledAtoms) -> Choices:
        if len(sample.atoms) < 2:
            return [0 if sample.atoms else None] * len(sample.terms)
        forms = [self._forms(fold(atom)) for atom in sample.atoms]
        terms = [set(filter(str.isalnum, fold(term))) for term in sample.terms]
        scores = {
            number: [max(self._similarity(term, form) for form in atom) for atom in forms]
            for number, term in enumerate(terms)
        }
        choices: Choices = [None] * len(terms)
        while scores:
            number = max(scores, key=lambda term: max(scores[term]))
            row = scores.pop(number)
            free = [atom for atom in range(len(forms)) if atom not in choices]
            if max(row) > 0:
                choices[number] = atom = row.index(max(row))
                for rest in scores.values():
                    rest[atom] *= _TAKEN_DISCOUNT
            elif len(free) == 1:
                choices[number] = free[0]
        return choices

    def _forms(self, atom: str) -> list[set[str]]:
        texts = [atom, *(rewrite.text for rewrite in self._rewrite(atom))]
        return [set(filter(str.isalnum, text)) for text in texts]

    def _similarity(self, term: set[str], atom: set[str]) -> float:
        if not (shared := term & atom):
            return 0.0
        whole = _RECALL_WEIGHT * self._weight(term) + (1 - _RECALL_WEIGHT) * self._weight(atom)
        return self._weight(shared) / whole

    def _weight(self, chars: set[str]) -> float:
        return math.fsum(math.log(1 + self._most / (10 + self._counts[char])) for char in chars)
