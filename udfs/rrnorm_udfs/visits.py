"""The pandas UDFs of the visit stage.

Values cross as JSON, which every platform can carry, and which mends invalid UTF-8.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.functions import pandas_udf

from rrnorm_core.batching import without_collection
from rrnorm_core.coding.doctor_codes import Level, doctor_disagrees
from rrnorm_core.coding.principal import principal_flag
from rrnorm_core.coding.visit.grouping import Visits
from rrnorm_core.coding.visit.marks import WIDTH, Marks
from rrnorm_core.coding.visit.patient import Patient
from rrnorm_core.coding.visit.stage import Row, VisitStage
from rrnorm_core.results import Result, Suspected
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.values import cause_of, worker_error

Udf = Callable[..., Column]
MARKS = ("partners", "gives", "hosts", "takes")
"""A row's `Marks`, in words that Spark can hold. `partners` and `hosts` are the combinations."""
_SEXES = {"male": 1, "female": 2, None: None}
"""As numbers: Spark would sort the rows to find the least of some strings."""


def reading_udf(bundle: WorkerBundle, with_marks: bool) -> Udf:
    """From a text, its results, its row's flag and its rule for suspected diagnoses.

    It gives the row's results if those change them, and its `MARKS`.
    """

    def read(text: str | None, coded: str, flagged: bool, inpatient: bool) -> tuple[Any, ...]:
        stage, results = _stage(bundle), _results(coded)
        rule: Suspected = "inpatient" if inpatient else "exclude"
        row = stage.row(text or "", results, flagged, rule)
        marks = stage.marks(row) if with_marks else (0, 0)
        words = (word for mark in marks for word in divmod(mark, 1 << WIDTH))
        return (_json(row.results) if row.results != results else None, *words)

    return _udf(read, ", ".join(["restated string", *(f"{name} bigint" for name in MARKS)]))


def patient_udf(bundle: WorkerBundle) -> Udf:
    """From the cells for sex, age and department, to the facts as masks and what they bear on."""

    def read(*cells: str | None) -> tuple[Any, ...]:
        rules, patient = _stage(bundle).rules, Patient.read(*cells)
        facts, days = rules.facts(patient), patient.age.low if patient.age else None
        marks = rules.bits.patient(facts)
        return rules.bits.masks(facts), *marks, _SEXES[patient.sex], days, patient.unreadable

    marks = "facts array<bigint>, shows bigint, sure bigint, barred bigint"
    return _udf(read, f"{marks}, known_sex int, days double, unreadable int")


def member_line() -> Column:
    """A row as `visit_udf` takes it, from the columns `text`, `coded` and `MARKS`."""
    head = F.to_json(F.struct(F.coalesce("text", F.lit("")).alias("text"), *MARKS))
    return F.concat_ws("\t", head, "coded")


def visit_udf(bundle: WorkerBundle) -> Udf:
    """From a visit's member lines and its facts, to each member's new results or else ''."""

    def settle(lines: str) -> str:
        masks, *members = lines.split("\n")
        stage, marked = _stage(bundle), list(map(_member, members))
        settled = _visits(stage).settle(dict(marked), stage.rules.bits.facts(json.loads(masks)))
        found = ((tuple(settled.get(row, row.results)), row.results) for row, _ in marked)
        return "\n".join("" if new == old else _json(new) for new, old in found)

    udf = _on_strings(settle)
    return lambda members, facts: F.split(udf(F.concat_ws("\n", F.to_json(facts), members)), "\n")


def checks_udf(level: Level, not_principal: Collection[str]) -> Udf:
    """From results, the doctor's code, and whether they are those of a principal diagnosis."""

    def check(coded: str, doctor_code: str | None, principal: bool) -> tuple[Any, ...]:
        results = _results(coded)
        flag = principal_flag(results, not_principal) if principal else None
        return doctor_disagrees(doctor_code, results, level), flag

    return _udf(check, "doctor_code_disagrees boolean, principal_flag string")


def _udf(function: Callable[..., tuple[Any, ...]], schema: str) -> Udf:
    """A UDF with the function's arguments, which gives a struct of its values."""
    names = [field.split()[0] for field in schema.split(", ")]

    def call(line: str) -> str:
        return json.dumps(dict(zip(names, function(*json.loads(line).values()), strict=True)))

    udf, nulls = _on_strings(call), {"ignoreNullFields": "false"}
    return lambda *columns: F.from_json(udf(F.to_json(F.struct(*columns), nulls)), schema)


def _on_strings(function: Callable[[str], str]) -> Udf:
    """The function as a UDF whose errors quote no text."""

    def call(batch: pd.Series) -> pd.Series:
        try:
            with without_collection():
                return pd.Series(list(map(function, batch)), dtype=object)
        except RuntimeError:
            raise
        except Exception as error:
            cause = cause_of(error)
        raise worker_error(cause)

    def apply(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        return map(call, batches)

    return pandas_udf(apply, "string").asNondeterministic()  # type: ignore[call-overload]


@lru_cache(maxsize=1)
def _stage(bundle: WorkerBundle) -> VisitStage:
    return bundle.load().visit_stage


@lru_cache(maxsize=1)
def _visits(stage: VisitStage) -> Visits:
    return Visits(stage)


@lru_cache(maxsize=20_000)
def _member(line: str) -> tuple[Row, Marks]:
    head, coded = line.split("\t")
    text, partners, gives, hosts, takes = json.loads(head).values()
    return Row(text, _results(coded)), Marks(partners << WIDTH | gives, hosts << WIDTH | takes)


@lru_cache(maxsize=20_000)
def _results(coded: str) -> tuple[Result, ...]:
    return tuple(map(Result.from_dict, json.loads(coded)))


def _json(results: Sequence[Result]) -> str:
    return json.dumps([result.to_dict() for result in results])
