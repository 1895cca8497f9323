"""The texts that a job's judge has coded, for a build to learn from."""

import json
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.writer import replacing
from rrnorm_core.results import Method
from rrnorm_jobs.access import discreet, opened
from rrnorm_jobs.config import ConfigLike, JobConfig
from rrnorm_jobs.review.learning import MOST_TEXTS
from rrnorm_jobs.review.store import DECISIONS, frame_of, read_ledger
from rrnorm_jobs.stages.codings import TEXT_KEY, stored_results
from rrnorm_jobs.tables.output import Output


@discreet
def gather_verdicts(config: ConfigLike, out: str | Path, spark: SparkSession | None = None) -> Path:
    """Write the file for the build setting `verdicts`. It holds patients' texts.

    Each text has the newest ruling of the model that the job names, or of any if it names none.
    A text that a coder has decided since is left out: `gather_labels` has it.
    """
    config = JobConfig.of(config)
    with opened(config, spark, "results", DECISIONS) as output:
        rows = (
            _undecided(output, _rulings(output, config))
            .where(F.exists("results", lambda result: result["method"] == Method.JUDGE.value))
            .orderBy(F.xxhash64(*TEXT_KEY))
            .limit(MOST_TEXTS)
            .collect()
        )
    if not rows:
        raise RrnormError("The job's judge has coded no text yet: there is nothing to learn from.")
    with replacing(Path(out)) as draft:
        draft.write_text("\n".join(json.dumps(row.asDict(recursive=True)) for row in rows))
    return Path(out)


def _rulings(output: Output, config: JobConfig) -> DataFrame:
    stored = stored_results(output)
    if "judge" not in stored.columns:  # No release that has a judge has run on this output.
        return stored.select(*TEXT_KEY, "results").limit(0)
    model = F.col("judge")
    own = stored.where(model == config.llm.model if config.llm else model.isNotNull())
    return own.groupBy(*TEXT_KEY).agg(F.max_by("results", "coded_at").alias("results"))


def _undecided(output: Output, texts: DataFrame) -> DataFrame:
    """Those that no coder has decided, as a whole or by one of their phrases."""
    published = output.read("diagnoses").where(F.col("method") == Method.DECISION.value)
    texts = texts.join(published.select("text"), "text", "left_anti")
    decided = [{"text": row.text} for row in read_ledger(output).labels()]
    if not decided:
        return texts
    return texts.join(frame_of(output.spark, decided, "text string"), "text", "left_anti")
