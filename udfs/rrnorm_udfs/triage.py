"""The pandas UDFs that find out what is worth asking the LLM about a text."""

import json
from collections.abc import Callable, Iterator
from dataclasses import astuple
from typing import TYPE_CHECKING

import pandas as pd
from pyspark.sql import Column
from pyspark.sql.functions import pandas_udf

from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.normalize import TextItem, columns_of, decided_of, isolating_faults, items_of
from rrnorm_udfs.values import text_of

if TYPE_CHECKING:
    from rrnorm_core.judge.cases import Case
    from rrnorm_core.normalizer import Normalizer

CASE_SCHEMA = "question_key string, `case` string"


def open_udf(bundle: WorkerBundle) -> Callable[..., Column]:
    """A UDF from text and context (UTF-8 bytes) to whether the sure levels leave the text open."""

    def is_open(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for texts, contexts in batches:
            normalizer = bundle.load()
            try:
                found = normalizer.are_open([*map(text_of, texts)], [*map(text_of, contexts)])
            except (ValueError, LookupError, ArithmeticError):
                # Coding will single out the text that trips the levels.
                found = [True] * len(texts)
            yield pd.Series(found, dtype=bool)

    return pandas_udf(is_open, "boolean").asNondeterministic()  # type: ignore[call-overload]


def case_udf(bundle: WorkerBundle) -> Callable[..., Column]:
    """A UDF from the columns of `normalize_udf` to JSON of `CASE_SCHEMA`; null with no case."""

    def cases(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.Series]:
        for batch in batches:
            yield pd.Series(case_batch(bundle.load(), items_of(batch)), dtype=object)

    return pandas_udf(cases, "string").asNondeterministic()  # type: ignore[call-overload]


def case_batch(normalizer: "Normalizer", items: list[TextItem]) -> list[str | None]:
    """Each item's case as JSON. A text that trips the pipeline has none."""
    from rrnorm_core.judge.questions import question_key

    def cases(part: list[TextItem]) -> list["Case | None"]:
        texts, contexts, components = columns_of(part)
        return normalizer.cases(texts, contexts, components, decided_of(part))

    found = isolating_faults(normalizer, items, cases, lambda _: None)
    return [_case_json(c, question_key(c, normalizer.coder)) if c else None for c in found]


def _case_json(case: "Case", key: str) -> str:
    return json.dumps({"question_key": key, "case": json.dumps(astuple(case))})
