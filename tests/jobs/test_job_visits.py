import csv
import json
import random
from collections import Counter

import pandas as pd
import pytest
from click.testing import CliRunner
from pyspark.sql import functions as F
from warehouse import KEYS, result_of, row, without_run_id

import rrnorm_jobs
from rrnorm_core import RrnormError
from rrnorm_core.coding.visit.grouping import VISIT_LIMIT
from rrnorm_jobs.cli import main
from rrnorm_jobs.config import JobConfig
from rrnorm_jobs.report.quality import Quality
from rrnorm_jobs.source.layout import RESULT_FIELDS
from rrnorm_jobs.tables.output import Output

TEXTS = [
    *("胆囊结石", "急性胆囊炎", "慢性胆囊炎", "急性胆囊炎？", "2型糖尿病", "糖尿病"),
    *(
        "2型糖尿病性肾病",
        "先兆流产",
        "缺铁性贫血",
        "子宫肌瘤",
        "新生儿黄疸",
        "高血压，胆囊结石",
        None,
    ),
]
VISIT = {"visit": ["hospital_id", "stay"], "sex": "性别", "age": "年龄", "department": "科室"}


def normalized(warehouse, rows):
    """What `rrnorm normalize` makes of the rows."""
    source, output = warehouse.folder / "rows.jsonl", warehouse.folder / "coded.jsonl"
    rows = sorted(rows, key=lambda r: [r[key] for key in KEYS])
    source.write_text("".join(json.dumps(r) + "\n" for r in rows))
    options = {"bundle": warehouse.config["bundle"], "input": source, "output": output}
    columns = ["--visit-column=hospital_id", "--visit-column=stay", "--inpatient-column=type"]
    command = ["normalize", *(f"--{name}={value}" for name, value in options.items()), *columns]
    assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0
    return [r for line in output.read_text().splitlines() for r in json.loads(line)["results"]]


def test_random_nights_with_visits_equal_a_fresh_run_and_the_command(spark, warehouse, monkeypatch):
    chance = random.Random(15)
    warehouse.config["source"] |= VISIT | {"carry": ["ward"], "inpatient": "type"}
    patients = [("女", "28岁"), ("1", "60"), ("F", "3天"), ("?", "很大"), (None, None)]

    def new_row(number):
        stay = chance.randrange(22)
        sex, age = patients[stay % 5] if chance.random() < 0.9 else chance.choice(patients)
        about = {"性别": sex, "年龄": age, "科室": chance.choice(["产科", "内科", "内科", None])}
        about |= {"ward": chance.choice("AB"), "type": chance.choice(["住院", "门诊"])}
        return row(number, chance.choice(TEXTS), stay=str(stay), **about)

    rows, before = [new_row(number) for number in range(90)], []
    for night in range(3):
        for at in chance.sample(range(len(rows)), 10) if night else ():
            column = chance.choice(["diagnosis_text", "stay", "性别"])
            rows[at] = {**rows[at], column: new_row(0)[column]}
        rows = chance.sample(rows, len(rows) - 3) + [
            new_row(100 * night + 100 + n) for n in range(3)
        ]
        warehouse.write(rows)
        run = rrnorm_jobs.run(warehouse.config, spark)
        after, old = warehouse.diagnoses(), without_run_id(before)
        assert list(map(result_of, after)) == normalized(warehouse, rows)
        assert [r["run_id"] == run.run_id for r in after] == [
            r not in old for r in without_run_id(after)
        ]
        assert run.status_counts == Counter(r["status"] for r in after)
        before = after

    assert {"combined", "sex_conflict", "age_conflict"} <= {r["reason"] for r in before}
    assert run.unreadable_values == sum((r["性别"] == "?") + (r["年龄"] == "很大") for r in rows)
    fresh, workloads, of = warehouse.fresh(), [], Quality.of
    monkeypatch.setattr(Quality, "of", lambda *given: workloads.append(given[0]) or of(*given))
    rrnorm_jobs.run(fresh.config | {"report": {}}, spark)
    assert without_run_id(fresh.diagnoses()) == without_run_id(before)

    # A run counts its report's workload from the staged rows, and `report` from the table.
    rrnorm_jobs.latest_report(fresh.config, spark)
    waiting = [r for r in before if r["status"] in ("review", "no_match", "error")]
    stays, open_stays = (
        {(r["hospital_id"], r["stay"]) for r in own if r["stay"] != "0"}  # That is a placeholder.
        for own in (before, waiting)
    )
    totals = Counter(r["科室"] for r in rows)
    left = Counter(ward for ward, _ in {(r["科室"], r["fingerprint"]) for r in waiting})
    expected = {(ward, count, count - left[ward]) for ward, count in totals.items()}
    assert [(set(each.departments), each.visits) for each in workloads] == [
        (expected, (len(stays - open_stays), len(stays)))
    ] * 2


def test_a_scope_recodes_whole_visits_and_placeholders_join_no_one(spark, warehouse):
    warehouse.config["source"] |= {"visit": "stay", "carry": "ward"}
    crowd = [row(100 + n, TEXTS[n % 2], stay="12345", ward="C") for n in range(VISIT_LIMIT + 1)] + [
        row(1000 + n, TEXTS[n], stay="0", ward="C") for n in range(2)
    ]
    stone, other, far = (row(n, "胆囊结石", stay=s, ward="A") for n, s in enumerate("abc"))
    inflamed = row(3, "急性胆囊炎", stay="a", ward="B")
    rejected = [row(9, text, stay="c", ward="A") for text in ("急性胆囊炎", "肺炎")]

    def codes():
        return [(r["code"], r["status"]) for r in warehouse.diagnoses() if r["diagnosis_id"] < 99]

    warehouse.write([stone, other, far, inflamed, *rejected, *crowd])
    assert rrnorm_jobs.run(warehouse.config, spark).rows_over_limit == VISIT_LIMIT + 1
    alone, joined, covered = ("K80.2", "accepted"), ("K80.0", "accepted"), ("K81.0", "excluded")
    assert codes() == [joined, alone, alone, covered]
    assert not any(r["by_visit"] for r in warehouse.diagnoses() if r["ward"] == "C")

    # The scope's one row moves to another visit. Visit c changes too, but is not the run's.
    warehouse.write([stone, other, {**far, "diagnosis_text": "肺炎"}, {**inflamed, "stay": "b"}])
    run = rrnorm_jobs.run(warehouse.config, spark, scope="ward = 'B'")
    assert codes() == [alone, joined, alone, covered]
    assert (run.results_written, run.results_deleted) == (3, 0)


def test_a_front_page_is_checked_and_its_flagged_rows_exported(spark, warehouse, normalizer):
    listed = warehouse.folder / "not-principal.csv"
    listed.write_text("code,name\nI10,高血压\n", encoding="utf-8")
    names = ["主要诊断", "主要诊断编码", "其他诊断1", "其他诊断2", "生日", "入院"]
    adult = ["1960-01-02", "2026年3月5日"]
    pages = [
        ["胆囊结石", "K80.200", " ", "急性胆囊炎", *adult],
        ["高血压", "I10.x00", "新生儿黄疸", None, *adult],
        [None, None, "新生儿黄疸", "左膝退变伴游离体", "20260301", "2026/3/5 8:00"],
    ]
    warehouse.write([row(n, None, **dict(zip(names, p, strict=True))) for n, p in enumerate(pages)])
    warehouse.config["source"] |= {
        "text": ["主要诊断", "其他诊断1", "其他诊断2"],
        "doctor_code": ["主要诊断编码", None, None],
        "birth_date": "生日",
        "admission_date": "入院",
        "not_principal": str(listed),
    }
    rrnorm_jobs.run(warehouse.config, spark)
    shown = ("diagnosis_id", "text_column", "code", "reason", "doctor_code_disagrees")
    published = {(*map(r.get, shown), r["principal_flag"]) for r in warehouse.diagnoses()}
    assert {each for each in published if each[:2] != (2, "其他诊断2")} == {
        (0, "主要诊断", "K80.0", None, True, None),
        (0, "其他诊断2", "K81.0", "combined", None, None),
        (1, "主要诊断", "I10", None, False, "not_principal"),
        (1, "其他诊断1", "P59.9", "age_conflict", None, None),
        (2, "主要诊断", None, "placeholder", None, "missing"),
        (2, "其他诊断1", "P59.9", None, None, None),
    }

    worklist = warehouse.folder / "worklist.csv"
    assert rrnorm_jobs.export_worklist(warehouse.config, worklist, spark) == 4
    with worklist.open(encoding="utf-8-sig") as file:
        assert [(r["diagnosis_id"], r["checks"]) for r in csv.DictReader(file)] == [
            ("0", "doctor_code"),
            ("1", "principal: not_principal"),
            ("1", "visit"),
            ("2", "principal: missing"),
        ]


def test_add_codes_reads_visits_alike_on_pandas_and_spark(spark, demo_bundle):
    cells = [
        (0, "a", "男", "住院", "急性胆囊炎"),
        (1, "b", "男", "住院", "肺结核待排"),
        (2, "a", None, "住院", "胆囊结石"),
        (3, None, "男", "门诊", "子宫肌瘤"),
        (4, "b", "男", "门诊", "肺结核待排"),
    ]
    frame = pd.DataFrame(cells, columns=["id", "visit", "sex", "type", "text"])
    names = {"visit": "visit", "sex": "sex", "inpatient": "type"}
    local = rrnorm_jobs.add_codes(frame, demo_bundle, **names)
    assert list(local["reason"]) == ["combined", None, None, "sex_conflict", "uncertain"]
    coded = rrnorm_jobs.add_codes(spark.createDataFrame(frame), demo_bundle, **names, tasks=1)
    assert coded.columns == list(local.columns)
    assert [
        [r[name] for name in ("code", "status", "rule")] for r in coded.sort("id").collect()
    ] == (local[["code", "status", "rule"]].to_numpy().tolist())
    with pytest.raises(RrnormError, match="no column named '年龄'"):
        rrnorm_jobs.add_codes(frame, demo_bundle, age="年龄")


def test_a_scoped_run_adds_new_result_fields_to_older_tables(spark, warehouse, normalizer):
    rows = [row(0, "高血压"), row(0, "肺炎", "H2")]
    warehouse.write(rows)
    rrnorm_jobs.run(warehouse.config, spark)
    columns = warehouse.table("diagnoses").schema().fields
    stamp = {
        "rrnorm.source": warehouse.table("diagnoses").metadata().configuration["rrnorm.source"]
    }
    output = Output(spark, JobConfig.of(warehouse.config).output)
    output.inspect("diagnoses", "results", "runs")
    output.replace("diagnoses", output.read("diagnoses").drop("method", "rule", "chapter"), stamp)
    older = F.transform("results", lambda result: result.dropFields("method", "rule", "chapter"))
    stored = output.read("results").withColumns({"results": older, "recipe": F.lit(1).cast("long")})
    output.replace("results", stored)
    output.replace("runs", output.read("runs").drop("unreadable_values", "rows_over_limit"))
    assert "高血压" in rrnorm_jobs.latest_report(warehouse.config, spark).html

    rows[0] = row(0, "慢性胃炎")
    warehouse.write(rows[:1])
    rrnorm_jobs.run(warehouse.config, spark, scope="hospital_id = 'H1'")
    ours, theirs = warehouse.diagnoses()
    assert result_of(ours) == normalizer.normalize(["慢性胃炎"])[0][0].to_dict()
    assert (theirs["code"], theirs["chapter"]) == ("J18.9", None)
    assert list(theirs) == [field.name for field in columns]
    assert list(warehouse.rows("results")[0]["results"][0]) == list(RESULT_FIELDS)
