"""What a row's `suspected` flag does to its text's results."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rrnorm_core.results import Suspected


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
