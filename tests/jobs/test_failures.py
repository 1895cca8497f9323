import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from warehouse import CHEAP_SPARK, RRNORM, TEXTS, environment, row, rows_of, without_run_id

import rrnorm_jobs
from llm_server import LlmServer
from rrnorm_jobs.errors import BusyError

ENTRY_FILE = Path(__file__).parents[2] / "jobs" / "normalize.py"
OPEN_TEXT = "吃饭不香"
"""No sure level reads it, so the LLM is asked."""


def test_a_second_job_is_busy_and_a_job_that_lost_its_lease_publishes_nothing(spark, warehouse):
    asked, answer = Event(), Event()

    def hold(*_):
        asked.set()
        answer.wait(300)

    warehouse.write(rows_of(["肺炎"]))
    rrnorm_jobs.run(warehouse.config, spark)
    warehouse.write(rows_of([OPEN_TEXT]))
    with LlmServer(faults=hold) as server, ThreadPoolExecutor() as pool:
        llm = {"base_url": server.base_url, "model": "test", "timeout_seconds": 300}
        slow = pool.submit(rrnorm_jobs.run, {**warehouse.config, "llm": llm}, spark)
        try:
            assert asked.wait(300)
            with pytest.raises(BusyError, match="busy") as refusal:
                rrnorm_jobs.run(warehouse.config, spark)
            assert (refusal.value.exit_code, len(warehouse.runs())) == (3, 2)
            with pytest.raises(BusyError, match="busy"):
                rrnorm_jobs.undo(warehouse.config, spark, batch=1)
            warehouse.table("runs").update({"lease_expires_at": "started_at"})
            successor = rrnorm_jobs.run(warehouse.config, spark)
        finally:
            answer.set()
        with pytest.raises(BusyError, match="published nothing"):
            slow.result()
    assert {r["run_id"] for r in warehouse.diagnoses()} == {successor.run_id}


def test_a_running_job_renews_its_lease(spark, warehouse):
    warehouse.write(rows_of([OPEN_TEXT]))
    warehouse.config["output"]["lease_seconds"] = 6
    with LlmServer(delay=3) as server:
        llm = {"base_url": server.base_url, "model": "test"}
        rrnorm_jobs.run({**warehouse.config, "llm": llm}, spark)
    [run] = warehouse.runs()
    assert (run["lease_expires_at"] - run["started_at"]).total_seconds() >= 8
    assert "UPDATE" in [commit["operation"] for commit in warehouse.table("runs").history()]


def test_killed_in_each_stage_it_ends_the_same_and_repeats_at_most_one_chunk(spark, warehouse):
    """A first run, and then a later one while it publishes. The judge's test kills its stage."""

    def kill_in_second_chunk(number, _):
        if number == 5:
            os.killpg(jobs[-1].pid, signal.SIGKILL)

    def kill_in(stage):
        command = [*RRNORM, "run", "--config", warehouse.file(spark=CHEAP_SPARK)]
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen(command, **options) as job:
            jobs.append(job)
            assert f"Stage: {stage}\n" in job.stderr
            if stage != "decompose":
                with pytest.raises(subprocess.TimeoutExpired):
                    job.wait(0.5 if stage == "publish" else 0.1)
                os.killpg(job.pid, signal.SIGKILL)
            assert job.wait() == -signal.SIGKILL

    jobs, texts = [], [f"吃饭不香{mark}" for mark in "甲乙丙丁戊己庚辛壬癸"]
    rows = [row(number, text, sex="男") for number, text in enumerate([*texts, *TEXTS[:3]])]
    warehouse.write(rows)
    warehouse.config = warehouse.with_source(sex="sex")
    stages = ("read", "decompose", "normalize", "visit", "compare", "publish")
    with LlmServer(faults=kill_in_second_chunk) as server:
        warehouse.config["llm"] = {"base_url": server.base_url, "model": "test", "chunk_size": 4}
        for stage in stages:
            assert not list(warehouse.folder.glob("out/diagnoses/_delta_log/*.json"))
            kill_in(stage)
        rrnorm_jobs.run(warehouse.config, spark)
        assert len(texts) < len(server.requests) <= len(texts) + 4

        before = without_run_id(warehouse.diagnoses())
        warehouse.write([row(0, "肺炎", sex="女"), *rows[2:]])
        kill_in("publish")
        killed = without_run_id(warehouse.diagnoses())
        rrnorm_jobs.run(warehouse.config, spark)
        fresh = warehouse.fresh()
        rrnorm_jobs.run(fresh.config, spark)
    after = without_run_id(warehouse.diagnoses())
    assert after == without_run_id(fresh.diagnoses()) != before
    assert killed in (before, after)
    statuses = [*["killed"] * len(stages), "succeeded", "killed", "succeeded"]
    assert [run["status"] for run in warehouse.runs()] == statuses


def test_two_executors_survive_a_faulty_endpoint_within_its_rate(warehouse):
    texts = [f"{text}，{OPEN_TEXT}{days}天" for text in TEXTS for days in range(1, 5)]
    warehouse.write(rows_of(texts))
    events = warehouse.folder / "events"
    events.mkdir()
    faults = [None, None, "429", "500", "stall", "cut", "think", "think_end"] * 3
    with LlmServer(faults=faults, api_key="sk-very-secret", retry_after="0.3") as server:
        llm = {
            "base_url": server.base_url,
            "model": "test",
            "api_key_env": "LLM_KEY",
            "requests_per_minute": 360,
            "timeout_seconds": 2,
            "chunk_size": 20,
        }
        logs = {
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.dir": str(events),
        }
        config = warehouse.file(llm=llm, spark=CHEAP_SPARK | logs)
        submit = ["spark-submit", "--master", "local-cluster[2,1,1024]", "--driver-java-options"]
        options = [CHEAP_SPARK["spark.driver.extraJavaOptions"], ENTRY_FILE, "--config", config]
        job = subprocess.run(
            [*submit, *options],
            env=environment(LLM_KEY="sk-very-secret"),
            capture_output=True,
            text=True,
        )
    assert job.returncode == 0, job.stdout + job.stderr
    published = warehouse.diagnoses()
    assert {r["text"] for r in published} == set(texts)
    assert all(r["status"] != "error" for r in published)
    [run] = warehouse.runs()
    assert run["llm_calls"] == len(server.requests) > len(texts)
    assert run["fallbacks"] <= 3
    # Six a second, and one more for each task that the period's edges may catch.
    assert server.busiest(3) <= 18 + 2
    logged = "".join(path.read_text() for path in events.rglob("[!.]*") if path.is_file())
    assert logged.count('"Event":"SparkListenerExecutorAdded"') == 2
    for secret in ("sk-very-secret", TEXTS[0]):
        assert secret not in logged + job.stdout + job.stderr
