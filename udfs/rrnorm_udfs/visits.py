"""The pandas UDFs of the visit stage."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.functions import pandas_udf

from rrnorm_core.coding.doctor_codes import Level, doctor_disagrees
from rrnorm_core.coding.principal import principal_flag
from rrnorm_core.coding.visit.grouping import Visits
from rrnorm_core.coding.visit.marks import WIDTH
from rrnorm_core.coding.visit.patient import Patient
from rrnorm_core.coding.visit.stage import Row, VisitStage
from rrnorm_core.results import Result, Suspected
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.values import cause_of, worker_error

Udf = Callable[..., Column]


def reading_udf(bundle: WorkerBundle, with_marks: bool) -> Udf:
    """From a text, its results, its row's flag and its rule for suspected diagnoses.

    It gives the row's results if those change them, and the rules that the row gives and takes.
    Those that are combinations come apart, as `partners` and `hosts`.
    """

    def read(text: str | None, coded: str, flagged: bool, inpatient: bool) -> tuple[Any, ...]:
        stage, results = _stage(bundle), _results(coded)
        rule: Suspected = "inpatient" if inpatient else "exclude"
        row = stage.row(text or "", results, flagged, rule)
        marks = stage.marks(row) if with_marks else (0, 0)
        words = (word for mark in marks for word in divmod(mark, 1 << WIDTH))
        return (_json(row.results) if row.results != results else None, *words)

    return _udf(read, "restated string, partners bigint, gives bigint, hosts bigint, takes bigint")


def patient_udf(bundle: WorkerBundle) -> Udf:
    """From the cells for sex, age and department, to the facts as masks and what they bear on."""

    def read(*cells: str | None) -> tuple[Any, ...]:
        rules, patient = _stage(bundle).rules, Patient.read(*cells)
        facts, days = rules.facts(patient), patient.age.low if patient.age else None
        marks = rules.bits.patient(facts)
        return rules.bits.masks(facts), *marks, patient.sex, days, patient.unreadable

    marks = "facts array<bigint>, shows bigint, sure bigint, barred bigint"
    return _udf(read, f"{marks}, known_sex string, days double, unreadable int")


def visit_udf(bundle: WorkerBundle) -> Udf:
    """From a visit's texts, their results and its facts, to the results or null for each text."""

    def settle(
        texts: Sequence[str | None], coded: Sequence[str], facts: Sequence[int]
    ) -> tuple[Any]:
        rows = [Row(t or "", _results(c)) for t, c in zip(texts, coded, strict=True)]
        stage = _stage(bundle)
        settled = _visits(stage).settle(rows, stage.rules.bits.facts(facts))
        found = (tuple(settled.get(row, row.results)) for row in rows)
        return ([None if n == r.results else _json(n) for n, r in zip(found, rows, strict=True)],)

    return _udf(settle, "settled array<string>")


def checks_udf(level: Level, not_principal: Collection[str]) -> Udf:
    """From results, the doctor's code, and whether they are those of a principal diagnosis."""

    def check(coded: str, doctor_code: str | None, principal: bool) -> tuple[Any, ...]:
        results = _results(coded)
        flag = principal_flag(results, not_principal) if principal else None
        return doctor_disagrees(doctor_code, results, level), flag

    return _udf(check, "doctor_code_disagrees boolean, principal_flag string")


def _udf(function: Callable[..., tuple[Any, ...]], schema: str) -> Udf:
    """A UDF with the function's arguments, which gives a struct of its values.

    Both cross as JSON, which every platform can carry, and which mends invalid UTF-8.
    """
    names = [field.split()[0] for field in schema.split(", ")]

    def call(line: str) -> str:
        try:
            return json.dumps(dict(zip(names, function(*json.loads(line).values()), strict=True)))
        except RuntimeError:
            raise
        except Exception as error:
            cause = cause_of(error)
        raise worker_error(cause)

    def apply(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for batch in batches:
            yield pd.Series(list(map(call, batch)), dtype=object)

    udf = pandas_udf(apply, "string").asNondeterministic()  # type: ignore[call-overload]
    nulls = {"ignoreNullFields": "false"}
    return lambda *columns: F.from_json(udf(F.to_json(F.struct(*columns), nulls)), schema)


@lru_cache(maxsize=1)
def _stage(bundle: WorkerBundle) -> VisitStage:
    return bundle.load().visit_stage


@lru_cache(maxsize=1)
def _visits(stage: VisitStage) -> Visits:
    return Visits(stage)


@lru_cache(maxsize=20_000)
def _results(coded: str) -> tuple[Result, ...]:
    return tuple(map(Result.from_dict, json.loads(coded)))


def _json(results: Sequence[Result]) -> str:
    return json.dumps([result.to_dict() for result in results])
