"""What a row's own columns say, in the form that the visit stage takes."""

from collections.abc import Sequence
from functools import reduce
from operator import and_

from pyspark.sql import Column
from pyspark.sql import functions as F

from rrnorm_core.coding.visit.grouping import PLACEHOLDER
from rrnorm_core.coding.visit.inputs import VisitNames
from rrnorm_core.coding.visit.patient import DATE, OLDEST
from rrnorm_core.results import Suspected
from rrnorm_core.text.canonical import SPACES
from rrnorm_jobs.spark.frames import quoted


def string(name: str | None) -> Column:
    """A column as text; null if there is none."""
    return (F.col(quoted(name)) if name else F.lit(None)).cast("string")


def is_among(name: str | None, words: Sequence[str]) -> Column:
    """Whether a flag's cell holds one of the words, as `rule_of` decides in the library."""
    # A database's NUMBER arrives as 1.0000000000.
    value = F.regexp_replace(F.lower(_stripped(name)), r"\.0+$", "")
    return F.coalesce(value.isin([word.lower() for word in words]), F.lit(False))


def visit_key(names: Sequence[str]) -> Column:
    """A hash of the visit that some columns name, or null, as the library's `visit_of` decides."""
    if not names:
        return F.lit(None).cast("bigint")
    parts = [_stripped(name) for name in names]
    is_named = reduce(and_, (part != "" for part in parts), ~parts[-1].rlike(PLACEHOLDER))
    return F.when(is_named, F.xxhash64(*parts))


def row_columns(names: VisitNames, suspected: Suspected) -> dict[str, Column]:
    """`visit`, `sex`, `age`, `department` and `inpatient`."""
    flagged = is_among(names.inpatient, names.inpatient_values)
    return {
        "visit": visit_key(names.visit),
        "sex": string(names.sex),
        "age": _age(names.age, names.birth_date, names.admission_date),
        "department": string(names.department),
        "inpatient": flagged if names.inpatient else F.lit(suspected == "inpatient"),
    }


def _stripped(name: str | None) -> Column:
    return F.btrim(string(name), F.lit(SPACES))


def _age(age: str | None, birth: str | None, admission: str | None) -> Column:
    """The library's `age_cell`. Few visits share their dates, so Spark subtracts them."""
    if not (birth and admission):
        return string(age)
    days = F.datediff(_date(admission), _date(birth))
    dated = (_stripped(birth) != "") & (_stripped(admission) != "")
    stated = F.nullif(_stripped(age), F.lit(""))
    counted = F.when(days.between(0, OLDEST), F.concat(days.cast("string"), F.lit("天")))
    return F.coalesce(counted, stated, F.when(dated, "?"))


def _date(name: str) -> Column:
    dashed = F.regexp_replace(_stripped(name), f"(?s){DATE}.*", "$1-$2$4-$3$5")
    return F.when(_stripped(name).rlike(DATE), F.try_to_timestamp(dashed).cast("date"))
