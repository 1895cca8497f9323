import os
import signal
import subprocess
from pathlib import Path

import pytest
from pyspark.sql import functions as F
from warehouse import CHEAP_SPARK, RRNORM, result_of, rows_of

import rrnorm_jobs
from judges import Judge, garbled, write_exam
from llm_server import LlmServer
from rrnorm_core import Consultant, Normalizer
from rrnorm_core.training.judged import read_judged
from rrnorm_jobs.errors import EndpointError


def ruled(warehouse):
    return {row["text"] for row in warehouse.rows("verdicts") if row["text"]}


def test_nights_with_a_judge(spark, warehouse, demo_bundle, normalizer, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(warehouse.folder / "cache"))
    exam = dict(list(garbled(normalizer.termbase, 1).items())[:70])
    work = dict(list(garbled(normalizer.termbase, 2).items())[-12:])
    common, *_, gone = work
    texts = [*work, common, "高血压", None]
    warehouse.write(rows_of(texts))
    with LlmServer(Judge(exam | work)) as server:
        llm = {"base_url": server.base_url, "model": "test", "requests_per_minute": 600_000}
        llm |= {"judge": True, "decompose": False}
        llm["exam"] = str(write_exam(warehouse.folder / "exam.csv", exam))
        config = {**warehouse.config, "llm": llm | {"chunk_size": 70}}

        planned = rrnorm_jobs.estimate(config, spark)
        assert planned.calls == {"exam": len(exam), "judge": len(work)}
        assert not server.requests and not (warehouse.folder / "out").exists()

        # The credit ends in the middle of the work, after the exam and the commonest text.
        server.faults = lambda number, _: "402" if number > len(exam) else None
        config["llm"] |= {"tasks": 1, "concurrency": 1}
        with pytest.raises(EndpointError):
            rrnorm_jobs.run(config, spark)
        assert ruled(warehouse) == {common}

        # Killed at the second question of its second chunk, it keeps the first chunk.
        fatal = len(server.requests) + 5
        server.faults = lambda n, _: os.killpg(job.pid, signal.SIGKILL) if n == fatal else None
        file = warehouse.file(llm=config["llm"] | {"chunk_size": 4}, spark=CHEAP_SPARK)
        with subprocess.Popen([*RRNORM, "run", "--config", file], start_new_session=True) as job:
            assert job.wait() == -signal.SIGKILL
        unpaid = work.keys() - ruled(warehouse)
        assert len(unpaid) == len(work) - 1 - 4

        unlucky = min(unpaid)
        server.faults = lambda _, question: "junk" if unlucky in question else None
        first = rrnorm_jobs.run(config | {"report": {"enabled": True}}, spark)
        assert (first.llm_calls, first.judged_texts) == (len(unpaid), len(work) - 1)
        assert first.judge_failures == {"bad_answer": 1}
        assert "sure picks can be accepted" in first.summary()
        assert "sure picks can be accepted" in Path(first.report).read_text()

        server.faults = ()
        second = rrnorm_jobs.run(config, spark)
        assert (second.llm_calls, second.judged_texts) == (1, len(work))
        published = sorted(
            warehouse.diagnoses(), key=lambda r: (r["diagnosis_id"], r["result_index"])
        )

        warehouse.write(rows_of(None if text == gone else text for text in texts))
        former_exam = "('of a former bundle', 'test', 'v1', NULL, '{}')"
        spark.sql(f"INSERT INTO delta.`{warehouse.folder}/out/verdicts` VALUES {former_exam}")
        assert rrnorm_jobs.run(config, spark, purge=True).llm_calls == 0
        assert len(warehouse.rows("verdicts")) == len(exam) + len(work) - 1
        assert not warehouse.files_holding(gone)
        assert rrnorm_jobs.run(config, spark).new_texts == 0

        # Another model's later rulings, and this one's earlier ones, are not learnt.
        stored = f"delta.`{warehouse.folder}/out/results`"
        wrong = F.transform("results", lambda result: result.withField("term", F.lit("高血压")))
        for model, days in [("other", 1), ("test", -1)]:
            rulings = spark.table(stored).where("judge = 'test'")
            when = F.col("coded_at") + F.expr(f"INTERVAL {days} DAYS")
            changes = {"recipe": F.lit(2**63 - 1), "results": wrong, "judge": F.lit(model)}
            rulings.withColumns(changes | {"coded_at": when}).writeTo(stored).append()
        gathered = rrnorm_jobs.gather_verdicts(config, warehouse.folder / "judged.jsonl", spark)
        learnt = {row.text: row.labels for row in read_judged(gathered)}
        assert learnt == {text: (name,) for text, name in work.items() if text != gone}

        library = Normalizer.load(demo_bundle)
        Consultant.attach(library, llm)
        expected = [result.to_dict() for results in library.normalize(texts) for result in results]
    assert list(map(result_of, published)) == expected
