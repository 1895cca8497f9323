"""What a row's own columns add to its text's results."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rrnorm_core.results import Suspected

_CODE = r"[A-Z][0-9]{2}[0-9A-Z]*"
_CODE_LENGTHS = {"category": 3, "subcategory": 4, "code": 32}


def mark_suspected(results: DataFrame, rule: Suspected) -> DataFrame:
    """Treat the results of a row flagged `suspected` as if its text had expressed the doubt."""
    doubted = (
        F.col("suspected")
        & (F.col("assertion") == "present")
        & F.col("status").isin("accepted", "review", "no_match")
    )
    excluded = doubted & (F.col("status") != "no_match") & F.lit(rule == "exclude")
    return results.withColumns(
        {
            "assertion": F.when(doubted, "uncertain").otherwise(F.col("assertion")),
            "status": F.when(excluded, "excluded").otherwise(F.col("status")),
            "reason": F.when(excluded, "uncertain").otherwise(F.col("reason")),
        }
    )


def doctor_disagrees(level: str) -> Column:
    """Whether none of the codes in `doctor_code` is among the row's `results`.

    A less specific code agrees with a more specific one. Null if either side gives no code.
    """
    coded = F.filter("results", lambda result: result["code"].isNotNull())
    counted = F.filter(coded, lambda result: result["status"] != "excluded")
    ours = _codes(F.array_join(F.transform(counted, lambda result: result["code"]), " "), level)
    theirs = _codes(F.col("doctor_code"), level)
    agrees = F.exists(theirs, lambda a: F.exists(ours, lambda b: a.startswith(b) | b.startswith(a)))
    return F.when((F.trim("doctor_code") != "") & (F.size(coded) > 0), ~agrees)


def _codes(cell: Column, level: str) -> Column:
    """The codes in a cell, without dots or marks, cut to a level: I10.x00 is I10 at most levels."""
    undotted = F.translate(F.upper(cell), ".．", "")
    return F.transform(
        F.regexp_extract_all(undotted, F.lit(_CODE), 0),
        lambda code: F.regexp_replace(code.substr(1, _CODE_LENGTHS[level]), "X+$", ""),
    )
