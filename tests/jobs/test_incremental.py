import random
from collections import Counter

import pytest
from warehouse import TEXTS, row, rows_of, without_run_id

import rrnorm_jobs
from llm_server import LlmServer
from rrnorm_core import RrnormError
from rrnorm_jobs.errors import ShrunkError
from rrnorm_jobs.stages import publish


def test_rows_equal_the_normalizers_and_a_second_run_changes_nothing(spark, warehouse, normalizer):
    texts = [*TEXTS, *TEXTS, None, "", " ", "高血压" * 700, "𠀀'\"\\{x}\n肺炎"]
    warehouse.write(rows_of(texts))
    first = rrnorm_jobs.run(warehouse.file(), spark)
    warehouse.assert_coded_as(normalizer, rows_of(texts))
    statuses = {r["text"]: r["status"] for r in warehouse.diagnoses()}
    assert [statuses[text] for text in texts[20:24]] == [*["not_diagnosis"] * 3, "error"]
    assert (first.rows_read, first.rows_coded, first.new_texts) == (25, 25, 15)

    version = warehouse.table("diagnoses").version()
    second = rrnorm_jobs.run(warehouse.config, spark)
    assert warehouse.table("diagnoses").version() == version
    assert (second.new_texts, second.results_written, second.rows_coded) == (0, 0, 25)
    recorded = warehouse.runs()
    assert [(r["run_id"], r["status"]) for r in recorded] == [
        (first.run_id, "succeeded"),
        (second.run_id, "succeeded"),
    ]
    assert sum(dict(recorded[1]["status_counts"]).values()) == len(warehouse.diagnoses())
    assert "normalize" in dict(recorded[0]["stage_seconds"])
    assert {r["bundle_id"] for r in warehouse.diagnoses()} == {normalizer.bundle_id}

    (warehouse.folder / "other.parquet").write_bytes(warehouse.source.read_bytes())
    with pytest.raises(RrnormError, match="another source"):
        rrnorm_jobs.run(warehouse.with_source(path=warehouse.folder / "other.parquet"), spark)


def test_a_random_series_of_changes_ends_equal_to_a_fresh_run(spark, warehouse, normalizer):
    chance = random.Random(5)
    warehouse.config["source"] |= {"carry": ["ward"], "where": "NOT cancelled"}

    def new_row(number):
        text = "，".join(chance.sample(TEXTS, chance.randint(1, 2)))
        hospital, ward = chance.choice(["H1", "H2"]), chance.choice(["内科", "外科", None])
        return row(number, text, hospital, ward=ward, cancelled=False)

    rows = [new_row(number) for number in range(60)]
    three_then_two = row(999, "高血压，慢性胃炎，支气管哮喘", ward="内科", cancelled=False)
    seen, before = set(), []
    for night in range(3):
        if night:
            three_then_two["diagnosis_text"] = "高血压，慢性胃炎"
            for at in chance.sample(range(len(rows)), 12):
                column = chance.choice(["diagnosis_text", "ward", "cancelled"])
                rows[at] = {**rows[at], column: {**new_row(0), "cancelled": True}[column]}
            rows = chance.sample(rows, len(rows) - 5) + [new_row(100 * night + n) for n in range(6)]
        live = [r for r in [*rows, three_then_two] if not r["cancelled"]]
        warehouse.write([*rows, three_then_two])
        run = rrnorm_jobs.run(warehouse.config, spark)

        warehouse.assert_coded_as(normalizer, live)
        texts = {r["diagnosis_text"] for r in live}
        assert run.new_texts == len(texts - seen)
        seen |= texts
        after, old = warehouse.diagnoses(), without_run_id(before)
        assert [r["run_id"] == run.run_id for r in after] == [
            r not in old for r in without_run_id(after)
        ]
        before = after

    assert [r["result_index"] for r in before if r["diagnosis_id"] == 999] == [0, 1]
    history = warehouse.table("diagnoses").history()
    assert [commit["operation"] for commit in history][:-1] == ["MERGE", "MERGE"]
    fresh = warehouse.fresh()
    rrnorm_jobs.run(fresh.config, spark)
    assert without_run_id(fresh.diagnoses()) == without_run_id(before)


def test_a_large_table_that_keeps_no_row_is_overwritten(spark, warehouse, normalizer, monkeypatch):
    monkeypatch.setattr(publish, "_MERGED_ROWS", 2)
    table = f"delta.`{warehouse.config['output']['path']}/diagnoses`"

    def night(*texts):
        warehouse.write(rows_of(texts))
        run = rrnorm_jobs.run(warehouse.config, spark)
        warehouse.assert_coded_as(normalizer, rows_of(texts))
        operation = next(iter(warehouse.table("diagnoses").history()))["operation"]
        return operation, run.results_written, run.results_deleted

    night("肺炎", "高血压", "慢性胃炎", "肺炎")
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('steward' = '病案室')")
    assert night("高血压", "肺炎", "肺炎") == ("WRITE", 3, 4)
    assert warehouse.table("diagnoses").metadata().configuration["steward"] == "病案室"
    assert night("高血压", "高血压", "高血压") == ("MERGE", 2, 0)
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')")
    assert night("肺炎", "肺炎", "肺炎") == ("MERGE", 3, 0)


@pytest.mark.parametrize("key", [lambda n: n - 30, lambda n: f"D{n}"], ids=["serial", "text"])
def test_a_night_finds_each_change_whatever_the_key(spark, warehouse, normalizer, key):
    texts = {number: TEXTS[number % 3] for number in range(60)}
    for changes in ({}, {0: TEXTS[1], 31: TEXTS[0], 60: TEXTS[2], 59: None}):
        texts |= changes
        rows = [row(key(number), text) for number, text in texts.items() if text]
        warehouse.write(rows)
        run = rrnorm_jobs.run(warehouse.config, spark)
    warehouse.assert_coded_as(normalizer, rows)
    assert (run.results_written, run.results_deleted) == (5, 3)


def test_a_shrunken_source_stops_the_run_until_confirmed(spark, warehouse, normalizer):
    warehouse.config["source"]["group"] = "hospital_id"
    large = [row(number, "高血压") for number in range(50)]
    small = [row(number, "慢性胃炎", "H2") for number in range(8)]
    warehouse.write(large + small)
    rrnorm_jobs.run(warehouse.config, spark)

    with LlmServer() as server, pytest.raises(ShrunkError, match="the source has 1 usable rows"):
        llm = {"llm": {"base_url": server.base_url, "model": "test"}}
        rrnorm_jobs.run(warehouse.with_source(where="diagnosis_id = 49") | llm, spark)
    assert not server.requests
    with pytest.raises(ShrunkError, match="the source has 0 usable rows where 58"):
        rrnorm_jobs.run(warehouse.with_source(where="false"), spark)
    # A join that fans out makes every key of a hospital conflict.
    warehouse.write(large + small + [{**r, "diagnosis_text": "高血压"} for r in small])
    with pytest.raises(ShrunkError, match="hospital_id H2 has 0"):
        rrnorm_jobs.run(warehouse.config, spark)
    warehouse.write(large + small[:2])
    with pytest.raises(ShrunkError, match=r"hospital_id H2 has 2 .* --allow-shrink"):
        rrnorm_jobs.run(warehouse.config, spark)
    warehouse.assert_coded_as(normalizer, large + small)

    rrnorm_jobs.run(warehouse.config, spark, allow_shrink=True)
    warehouse.assert_coded_as(normalizer, large + small[:2])
    assert [run["exit_code"] for run in warehouse.runs()] == [0, 4, 4, 4, 4, 0]
    assert [run["results_deleted"] for run in warehouse.runs()] == [0, 0, 0, 0, 0, 6]


def test_bad_keys_are_rejected_and_a_scope_bounds_both_sides(spark, warehouse, normalizer):
    warehouse.config["source"]["carry"] = ["ward"]
    inner = [row(number, TEXTS[number], ward="内科") for number in range(4)]
    outer = [row(number, TEXTS[number], ward="外科") for number in range(4, 8)]
    bad = [
        row(None, "肺炎", ward="外科"),
        row(20, "肺炎", ward="内科"),
        row(20, "高血压", ward="内科"),
        inner[0],
    ]
    warehouse.write(inner + outer + bad)
    run = rrnorm_jobs.run(warehouse.config, spark)
    warehouse.assert_coded_as(normalizer, inner + outer)
    assert (run.rows_read, run.rows_coded, run.rows_rejected) == (12, 8, 4)
    assert run.status_counts == Counter(r["status"] for r in warehouse.diagnoses())
    assert sorted((r["reason"], r["diagnosis_id"]) for r in warehouse.rows("rejects")) == [
        ("conflicting_key", 20),
        ("conflicting_key", 20),
        ("null_key", None),
        ("repeated_row", 0),
    ]

    moved_in, edited = {**outer[0], "ward": "内科"}, {**outer[1], "diagnosis_text": "肺炎"}
    warehouse.write([*inner[1:], moved_in, edited, bad[1]])
    run = rrnorm_jobs.run(warehouse.config, spark, scope="ward = '内科'")
    warehouse.assert_coded_as(normalizer, [*inner[1:], *outer, bad[1]])
    assert {r["ward"] for r in warehouse.diagnoses() if r["diagnosis_id"] == 4} == {"内科"}
    assert (run.rows_read, run.rows_coded, run.rows_rejected) == (5, 5, 0)
    assert [r["reason"] for r in warehouse.rows("rejects")] == ["null_key"]


def test_row_flags_apply_to_their_row_alone(spark, warehouse):
    warehouse.config["source"] |= {"suspected": "doubt", "doctor_code": "code", "context": "note"}
    cases = [
        ("2型糖尿病", "是", "e11.900"),
        ("2型糖尿病", "否", "E10.9"),
        ("2型糖尿病", None, " "),
        ("否认高血压", "1", "I10.x00"),
        ("高血压", "0", "J18.9; I10.x00x002"),
        (None, "1", "I10"),
    ]
    warehouse.write(
        [
            row(number, text, doubt=doubt, code=code, note="门诊" if number == 0 else None)
            for number, (text, doubt, code) in enumerate(cases)
        ]
    )

    def published(*names):
        return [tuple(r[name] for name in names) for r in warehouse.diagnoses()]

    run = rrnorm_jobs.run(warehouse.config, spark)
    assert run.new_texts == 5
    assert run.status_counts == Counter(r["status"] for r in warehouse.diagnoses())
    assert published("assertion", "status", "doctor_code_disagrees") == [
        ("uncertain", "excluded", None),
        ("present", "accepted", True),
        ("present", "accepted", None),
        ("negated", "excluded", None),
        ("present", "accepted", False),
        ("present", "not_diagnosis", None),
    ]
    assert published("code", "doctor_code")[1] == ("E11.9", "E10.9")

    # A further carried column changes the table's shape.
    rrnorm_jobs.run({**warehouse.with_source(carry="doubt"), "suspected": "inpatient"}, spark)
    assert published("assertion", "status", "doubt")[0] == ("uncertain", "accepted", "是")
