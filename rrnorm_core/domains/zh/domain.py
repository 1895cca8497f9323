"""The two Chinese domains. They share their rules, and differ in their tables and defaults."""

import re
from collections.abc import Sequence
from pathlib import Path

from rrnorm_core.domains import icd
from rrnorm_core.domains.protocol import Domain, Nearest
from rrnorm_core.domains.zh.accountant import ChineseAccountant
from rrnorm_core.domains.zh.forms import term_forms
from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.domains.zh.operations.accountant import OperationAccountant
from rrnorm_core.domains.zh.operations.reader import OperationReader
from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.domains.zh.synthetic.synthesis import synthesise
from rrnorm_core.domains.zh.traditional import TraditionalReader, is_traditional
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.accounts import Accountant
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.ngrams import Grams

_HAN = re.compile("[一-鿿]")
_OPERATION_CODE = re.compile(r"\d\d(?:\.[\dx]|$)")


class ChineseDiagnoses(Domain):
    """Lists such as 1.高血压 2.肺癌待排, read by characters."""

    name, unit = "zh_diagnosis", "character"
    one_phrase = reads_context = False
    grade = re.compile(r"[\divx]+[a-c]?\d?[级期]", re.IGNORECASE)
    ngram_weight, dropout, leaves = 0.5, 0.6, 31
    ngrams = staticmethod(Grams.of_characters)
    code_features = staticmethod(icd.code_features)
    synthesise = staticmethod(synthesise)

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge

    @staticmethod
    def suits(termbase: Termbase) -> bool:
        return sum(bool(_HAN.search(name)) for name in termbase.names) >= len(termbase) / 2

    @staticmethod
    def _reader(termbase: Termbase) -> type[Reader]:
        return TraditionalReader if is_traditional(termbase) else Reader

    def build_reader(self, termbase: Termbase, folder: Path | None = None) -> Reader:
        reader = self._reader(termbase).build(termbase, self._knowledge)
        if folder:
            reader.save(folder)
        return reader

    def load_reader(self, termbase: Termbase, folder: Path) -> Reader:
        return self._reader(termbase).load(folder, termbase, self._knowledge)

    def accountant(self, termbase: Termbase) -> Accountant:
        return ChineseAccountant(termbase, self._knowledge)

    def forms(self, termbase: Termbase) -> list[list[str]]:
        return term_forms(termbase, self._knowledge)

    def form(self, text: str) -> str:
        return fold(text)

    def lexicon(self, forms: Sequence[str], nearest: Nearest) -> Lexicon:
        return Lexicon(self._knowledge, set(forms))


class ChineseProcedures(ChineseDiagnoses):
    """Operations such as 腹腔镜下胆囊切除术."""

    name = "zh_procedure"

    @staticmethod
    def _reader(termbase: Termbase) -> type[Reader]:
        return OperationReader

    def accountant(self, termbase: Termbase) -> Accountant:
        return OperationAccountant(termbase, self._knowledge)

    @staticmethod
    def suits(termbase: Termbase) -> bool:
        operations = sum(
            name.endswith("术") or any(map(_OPERATION_CODE.match, codes))
            for name, codes in zip(termbase.names, termbase.codes, strict=True)
        )
        return operations > len(termbase) / 2 and ChineseDiagnoses.suits(termbase)
