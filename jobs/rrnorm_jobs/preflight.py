"""Trying everything that a run needs, before the first night."""

import os
import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.utils import is_remote

from rrnorm_core.bundle import Manifest, read_manifest
from rrnorm_core.decompose.asking import PROMPT_VERSION
from rrnorm_core.errors import RrnormError, require_extra
from rrnorm_core.llm.failures import FATAL
from rrnorm_jobs.config import ConfigLike, JobConfig, JobLlmConfig
from rrnorm_jobs.errors import EndpointError, debugging
from rrnorm_jobs.failures import failure
from rrnorm_jobs.job import job_session, session_settings
from rrnorm_jobs.source.layout import RESULTS_TYPE
from rrnorm_jobs.source.reading import Source, open_source
from rrnorm_jobs.spark.frames import literal_rows
from rrnorm_jobs.spark.session import query_errors_unlogged, session, settings_applied
from rrnorm_jobs.stages.codings import results_json
from rrnorm_jobs.stages.publish import Publisher
from rrnorm_jobs.tables.output import TABLES, Output
from rrnorm_jobs.tables.runs import Run
from rrnorm_udfs.asking import ANSWER_SCHEMA, AskPartition

TRIAL_TEXT = "左膝退变伴游离体"
"""The only text that is coded or sent."""
_SAMPLE = 1000
_ADVICE = {
    "unreachable": "Check llm.base_url and llm.proxy, and that the executors can reach it.",
    "timeout": "Check that the executors can reach it, or raise llm.timeout_seconds.",
    "rate_limited": "Try again later, or ask for a higher limit.",
    "not_json": "If the model thinks aloud, turn that off in llm.extra_body.",
    "bad_answer": "The model does not follow the prompt. Try a larger one.",
}


@dataclass
class Checkup:
    """What was tried, and what to mend."""

    lines: list[str] = field(default_factory=list)
    faults: dict[str, RrnormError] = field(default_factory=dict)

    def summary(self) -> str:
        """A line for each part."""
        return "\n".join(self.lines)


def check(
    config: ConfigLike,
    spark: SparkSession | None = None,
    *,
    report: Callable[[str], object] = lambda line: None,
) -> Checkup:
    """Try Java, Delta, the source, the output, the bundle on an executor, and the endpoint.

    >>> print(rrnorm_jobs.check("nightly.yaml", spark).summary())

    It writes no table and sends no patient's text. A fault in one part does not hide those of the
    others. `report` gets each line as soon as it is known.
    """
    with ExitStack() as stack:
        return _Trials(JobConfig.of(config), stack, report).all(spark)


class _Trials:
    def __init__(
        self, config: JobConfig, stack: ExitStack, report: Callable[[str], object]
    ) -> None:
        self._config, self._stack, self._report = config, stack, report
        self._checkup = Checkup()
        self._passed: set[str] = set()
        self._source: Source | None = None

    def all(self, spark: SparkSession | None) -> Checkup:
        self._try("Bundle", self._read_bundle)
        self._try("Java and Spark", lambda: self._start(spark))
        self._try("Delta", self._delta, "Java and Spark")
        self._try("Source", self._read_source, "Java and Spark")
        self._try("Output", self._output, "Delta")
        if self._config.report.enabled and (folder := self._config.report.folder):
            self._try("Reports", lambda: _write_locally(folder.expanduser(), "report.folder"))
        self._try("Executor", self._code, "Bundle", "Java and Spark")
        if llm := self._config.llm:
            self._try("Endpoint", lambda: self._ask(llm), "Java and Spark")
        return self._checkup

    def _try(self, part: str, trial: Callable[[], str], *needs: str) -> None:
        if unmet := [need for need in needs if need not in self._passed]:
            line = f"skipped {part}: it needs {unmet[0]}."
        else:
            try:
                line = f"ok      {part}: {trial()}"
                self._passed.add(part)
            except Exception as error:
                if debugging():
                    raise
                place = self._config.output.path or self._config.output.schema_name
                self._checkup.faults[part] = failure("The trial", error, place)
                line = f"FAILED  {part}: {self._checkup.faults[part]}"
        self._checkup.lines.append(line)
        self._report(line)

    def _read_bundle(self) -> str:
        self._manifest: Manifest = read_manifest(self._config.bundle.expanduser())
        if self._manifest.profile == "full":
            require_extra("neural")
        return f"{self._manifest.edition}, profile {self._manifest.profile}."

    def _start(self, spark: SparkSession | None) -> str:
        self._spark = spark or self._stack.enter_context(session(session_settings(self._config)))
        self._stack.enter_context(query_errors_unlogged())
        return f"Spark {self._spark.version}{', through Connect' * is_remote()}."

    def _delta(self) -> str:
        self._stack.enter_context(job_session(self._config, self._spark))
        try:
            self._spark.sql(f"DESCRIBE HISTORY delta.`/{uuid.uuid4().hex}` LIMIT 1").collect()
        except ParseException:
            raise RrnormError(
                "This Spark has no Delta Lake. Start it with Delta's jars, extension and catalog "
                "(see docs/deployment.md)."
            ) from None
        except AnalysisException:
            pass  # Only Delta could have got as far as looking for the table.
        return "installed."

    def _read_source(self) -> str:
        source = self._source = open_source(self._spark, self._config.source, None)
        with settings_applied(self._spark, source.settings):
            # Every column is read, as in a run, but no text comes back.
            whole = F.xxhash64(F.to_json(F.struct(*source.rows.columns)))
            rows = source.rows.select("fault", whole).head(_SAMPLE)
        faults = [row.fault for row in rows if row.fault]
        if not rows:
            raise RrnormError("It has no rows. Check source.where, and that it is the right one.")
        found = f"of its first {len(rows):,} rows, {len(faults):,} would be rejected"
        found += f" ({', '.join(sorted(set(faults)))})." if faults else "."
        if len(faults) > len(rows) / 2:
            raise RrnormError(f"{found.capitalize()} Check source.keys and source.encoding.")
        return found

    def _output(self) -> str:
        output = Output(self._spark, self._config.output)
        output.inspect(*TABLES)
        if self._source:
            unrun = Run(bundle_id="", edition="")
            Publisher(output, self._source, self._config, unrun).check(adopt_source=False)
        state = "it holds this job's tables" if output.properties else "it is new"
        if path := self._config.output.path:
            return f"{state}, and {_write(output, path)}"
        schema = self._config.output.schema_name or ""
        if not self._spark.catalog.databaseExists(schema):
            return f"the first run will create {schema}. The right to do so was not tried."
        return f"{state}. The right to create tables in {schema} was not tried."

    def _trial_row(self) -> DataFrame:
        schema = "number int, text string, context string, components string, decided string"
        return literal_rows(self._spark, [{"number": 0, "text": TRIAL_TEXT}], schema)

    def _code(self) -> str:
        coded = results_json(self._spark, self._config, self._manifest.bundle_id)
        [[results]] = self._trial_row().select(F.from_json(coded, RESULTS_TYPE)).collect()
        if errors := [result.reason for result in results if result.status == "error"]:
            raise RrnormError(f"Coding failed ({errors[0]}). Install the driver's rrnorm there.")
        return "it loaded the bundle and coded a trial text."

    def _ask(self, llm: JobLlmConfig) -> str:
        once = llm.model_copy(update={"max_attempts": 1, "max_requests": None, "max_tokens": None})
        ask = AskPartition(once, 1, llm.read_api_key() if llm.send_key else None, PROMPT_VERSION)
        texts = self._trial_row().select("number", F.col("text").cast("binary").alias("text"))
        [answer] = texts.mapInPandas(ask, ANSWER_SCHEMA).collect()
        if answer.failure in FATAL:
            raise EndpointError(FATAL[answer.failure])
        # A model that only judges need not follow this prompt: it sits an exam in the first run.
        if answer.failure and (llm.decompose or answer.failure != "bad_answer"):
            advice = _ADVICE.get(answer.failure, "See the server's log, and llm.extra_body.")
            raise RrnormError(f"It gave no usable answer ({answer.failure}). {advice}")
        return f"{llm.model} answered an executor's trial text."


def _write(output: Output, folder: str) -> str:
    """Write a file as Spark would, and leave nothing behind if that can be helped."""
    if is_remote():  # Connect cannot delete, so this leaves the empty folder that a run leaves.
        output.clear_staging()
        return "can be written."
    context = output.spark.sparkContext
    place = context._jvm.org.apache.hadoop.fs.Path(folder, f"_rrnorm-{uuid.uuid4().hex}")  # type: ignore[union-attr]
    storage = place.getFileSystem(context._jsc.hadoopConfiguration())
    lineage = [place]
    while (parent := lineage[-1].getParent()) is not None:
        lineage.append(parent)
    made = list(takewhile(lambda each: not storage.exists(each), lineage))
    # Executors write the data, and they may lack rights or disks that the driver has.
    try:
        output.spark.range(0, 1, 1, 1).write.parquet(place.toString())
        is_shared = len(output.spark.read.schema("id long").parquet(place.toString()).inputFiles())
    finally:
        storage.delete(place, True)
        # Some object stores go on listing a deleted folder, so that its parent is not empty.
        with suppress(Exception):
            for each in filter(storage.exists, made[1:]):
                storage.delete(each, False)
    if not is_shared:
        raise RrnormError(f"The driver does not see what executors write in {folder}. Share it.")
    return "can be written."


def _write_locally(folder: Path, setting: str) -> str:
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    try:
        with tempfile.TemporaryDirectory(dir=nearest):
            return f"{folder} can be written."
    except OSError as error:
        raise RrnormError(f"Cannot write in {nearest}: {error.strerror}. Mend {setting}.") from None
