import subprocess

import pytest
from warehouse import RRNORM, environment, row, rows_of, without_run_id

import rrnorm_core
import rrnorm_jobs
from llm_server import LlmServer
from rrnorm_jobs.errors import EndpointError, FallbackError

OPEN = [f"{side}{site}鑫淼痛" for side in "左右" for site in "肩肘腕膝踝"]
TEXTS = ["2型糖尿病", "否认高血压", "待查"]
"""The sure levels settle these, so they cost no call."""


def with_llm(warehouse, server, **settings):
    llm = {"base_url": server.base_url, "model": "test", "requests_per_minute": 60_000}
    return {**warehouse.config, "llm": llm | settings}


def marks(warehouse):
    return {r["text"]: r["decomposed_by"] for r in warehouse.diagnoses()}


def test_fallbacks_are_marked_and_retried_and_no_answer_is_paid_for_twice(
    spark, warehouse, demo_termbase
):
    private = "鑫淼肺部炎 电话13812345678"
    warehouse.write(rows_of([*TEXTS, *OPEN, *OPEN, OPEN[0], private, None, "高血压" * 700]))
    with LlmServer(faults=lambda _, text: "junk" if text == OPEN[0] else None) as server:
        capped = with_llm(warehouse, server, chunk_size=4, max_requests=6, max_fallback_share=0.1)
        with pytest.raises(FallbackError, match="Published"):
            rrnorm_jobs.run(capped, spark)
        [first] = warehouse.runs()
        assert (first["llm_calls"], first["llm_tokens"], len(server.requests)) == (6, 600, 6)
        assert dict(first["fallback_reasons"]) == {"bad_answer": 1, "cap": 5}
        assert first["fallbacks"] == list(marks(warehouse).values()).count("fallback") == 6
        assert (len(warehouse.rows("answers")), warehouse.table("answers").version()) == (5, 1)

        server.faults = ()
        second = rrnorm_jobs.run(with_llm(warehouse, server), spark)
        assert (second.llm_calls, second.new_texts, second.fallbacks) == (6, 6, 0)
        assert set(marks(warehouse).values()) == {"llm", "local"}
        assert not any("13812345678" in text for text in server.texts)

        warehouse.config["bundle"] = bundle = warehouse.folder / "next"
        quick = rrnorm_core.BuildConfig(synthetic_examples=300)
        rrnorm_core.build(termbase=demo_termbase, edition="next", out=bundle, config=quick)
        third = rrnorm_jobs.run(with_llm(warehouse, server), spark)
        assert (third.new_texts, len(server.requests)) == (16, 12)
        assert {r["edition"] for r in warehouse.diagnoses()} == {"next"}


def test_a_bad_key_stops_the_run_at_once(spark, warehouse, monkeypatch):
    monkeypatch.setenv("LLM_KEY", "sk-wrong")
    warehouse.write(rows_of(f"鑫淼痛{number}天" for number in range(200)))
    with LlmServer(api_key="sk-right") as server:
        config = with_llm(warehouse, server, api_key_env="LLM_KEY", chunk_size=50)
        config["llm"]["requests_per_minute"] = 600
        with pytest.raises(EndpointError, match="refused the key"):
            rrnorm_jobs.run(config, spark)
    assert 1 <= len(server.requests) <= 4
    assert server.requests[0].headers["authorization"] == "Bearer sk-wrong"
    assert [(run["status"], run["exit_code"]) for run in warehouse.runs()] == [("failed", 5)]
    assert not (warehouse.folder / "out" / "diagnoses").exists()


def test_a_purge_leaves_no_copy_of_a_text_that_left_the_source(spark, warehouse, normalizer):
    warehouse.write([*rows_of(OPEN), row(50, "龋齿梅毒"), row(None, "龋齿梅毒")])
    with LlmServer() as server:
        rrnorm_jobs.run(with_llm(warehouse, server), spark)
        tables = {path.parent.name for path in warehouse.files_holding("龋齿梅毒")}
        assert tables == {"diagnoses", "rejects", "answers", "results"}
        warehouse.write(rows_of(OPEN))
        rrnorm_jobs.run(with_llm(warehouse, server), spark, purge=True)
    assert warehouse.files_holding("龋齿梅毒") == []
    assert len(warehouse.rows("answers")) == len(warehouse.rows("results")) == len(OPEN)
    assert set(marks(warehouse)) == set(OPEN)


def test_spark_connect_gives_the_same_table(spark, connect_port, warehouse):
    if spark.version.startswith("3."):
        pytest.skip("pyspark 3.5 does not include the Connect server")
    remote = environment(SPARK_REMOTE=f"sc://127.0.0.1:{connect_port}")
    with LlmServer() as server:
        warehouse.config = with_llm(warehouse, server)
        for texts in (OPEN[:6], [*OPEN[1:], *TEXTS, None]):
            warehouse.write(rows_of(texts))
            subprocess.run([*RRNORM, "run", "--config", warehouse.file()], env=remote, check=True)
        classic = warehouse.fresh()
        rrnorm_jobs.run(classic.config, spark)
    assert without_run_id(warehouse.diagnoses()) == without_run_id(classic.diagnoses())
