"""Single rows of `diagnoses` for the sheet, each with its patient and visit."""

import json
from collections.abc import Iterator

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from rrnorm_core.coding.visit.patient import YEAR, Patient
from rrnorm_core.review.decisions import Sample
from rrnorm_core.review.items import Item
from rrnorm_jobs.config import SourceConfig
from rrnorm_jobs.review.backlog import grouped, results_of
from rrnorm_jobs.source.layout import AGE_AT_ADMISSION, RESULT_FIELDS, TEXT_COLUMN
from rrnorm_jobs.source.reading import visit_column
from rrnorm_jobs.source.rows import string

_MOST_OTHERS, _LONGEST_OTHER = 30, 100


def row_items(
    published: DataFrame, chosen: DataFrame, source: SourceConfig, scope: str | None
) -> tuple[list[Item], set[str]]:
    """The rows with the `chosen` fingerprints, some for `audit`, and the bundles of them all."""
    keys = [*source.keys, *([TEXT_COLUMN] if source.is_wide else [])]
    columns = {name.lower() for name in published.columns}
    about = {
        "sex": source.sex,
        "age": AGE_AT_ADMISSION if source.birth_date else source.age,
        "department": source.department,
        "doctor_code": "doctor_code",
    }
    table = published.select(
        *("fingerprint", "text", "result_index", "bundle_id", *RESULT_FIELDS),
        F.array(*map(string, keys)).alias("keys"),
        visit_column(source).alias("visit"),
        # A column that was named after the last run is not there yet.
        *(string(n if n and n.lower() in columns else None).alias(r) for r, n in about.items()),
    )
    found = table.join(F.broadcast(chosen), "fingerprint").collect()
    others = _texts_of_visits(table, {row.visit for row in found if row.visit})
    items = []
    for own in grouped(found, "fingerprint"):
        row = own[0]
        named = dict(zip(keys, row["keys"], strict=True))
        beside = [text[:_LONGEST_OTHER] for text in others.get(row.visit, ()) if text != row.text]
        item = Item(
            row.text or "",
            results_of(own),
            rows=1,
            audit=row.audit,
            kind="row",
            row=json.dumps({k.lower(): v for k, v in named.items()}, sort_keys=True),
            visit=tuple((key, value) for key, value in _about(row, named, beside) if value),
            sample=Sample(row.bundle_id, scope, row.department) if row.audit else None,
        )
        items.append(item)
    return [item for item in items if item.text.strip()], {row.bundle_id for row in found}


def _texts_of_visits(table: DataFrame, visits: set[int]) -> dict[int, list[str]]:
    if not visits:
        return {}
    wanted = table.sparkSession.createDataFrame([(visit,) for visit in visits], "visit bigint")
    texts = F.slice(F.array_sort(F.collect_set("text")), 1, _MOST_OTHERS)
    found = table.join(F.broadcast(wanted), "visit").groupBy("visit").agg(texts).collect()
    return {row[0]: row[1] for row in found}


def _about(row: Row, keys: dict[str, str], others: list[str]) -> Iterator[tuple[str, str | None]]:
    patient = Patient.read(row.sex, row.age)
    yield "sex", patient.sex or row.sex
    is_days = patient.age and patient.age.low > 2 * YEAR and row.age.endswith("天")
    yield "age", f"{int(patient.age.low / YEAR)}岁" if patient.age and is_days else row.age
    yield "department", row.department
    yield "others", "；".join(" ".join(text.split()) for text in others)
    yield "doctor_code", row.doctor_code
    yield "keys", " / ".join(keys.values())
