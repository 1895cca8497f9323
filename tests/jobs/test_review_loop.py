from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from warehouse import row

import rrnorm_jobs
from coder import ENTRY, ROWS, SUGGESTION, Sheet
from revised import revised_bundle  # noqa: F401
from rrnorm_core import Normalizer, RrnormError
from rrnorm_core.termbase.labels import read_labels
from rrnorm_jobs.cli import main

KNEE, STOMACH, MARKUP = "左膝老化伴游离体", "吃饭不香 \r\n", "=<script>alert(1)</script>"
DOUBTED, UNTOUCHED = "肺结核待排", "右膝游离体,天气不好"
TEXTS = [*[KNEE] * 4, *[STOMACH] * 3, *[MARKUP + "蚊咬"] * 2, UNTOUCHED, DOUBTED, "高血压", None]


def rrnorm(*arguments, exit_code=0):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome.output


def published(warehouse, number):
    rows = [r for r in warehouse.diagnoses() if r["diagnosis_id"] == number]
    return [(r["code"], r["status"]) for r in rows]


def test_decisions_settle_rows_outlast_a_bundle_and_can_be_undone(
    spark,
    warehouse,
    revised_bundle,  # noqa: F811
):
    # One row of KNEE is flagged as suspected, and so is the only row of UNTOUCHED.
    source = [row(n, text, f"H{n % 2}", doubt=n in (0, 9)) for n, text in enumerate(TEXTS)]
    warehouse.write(source)
    warehouse.config = warehouse.with_source(group="hospital_id", suspected="doubt") | {
        "report": {}
    }
    config, path = warehouse.file(), warehouse.folder / "review.xlsx"
    export, take = (("review", step, "--config", config, path) for step in ("export", "import"))
    assert "Run the job first" in rrnorm(*export, exit_code=2)

    page = BeautifulSoup(Path(rrnorm_jobs.run(config, spark).report).read_bytes(), "html.parser")
    assert not page.select("[src], [href], script")
    assert all(shown in page.get_text() for shown in (MARKUP, "H0", "H1", "Circulatory system"))
    before = warehouse.diagnoses()

    assert "4 of 4 unsettled texts" in rrnorm(*export)
    sheet = Sheet(path)
    counts = [cells[ROWS].value for cells in sheet.review.iter_rows(min_row=2)]
    assert counts[1:] == [3, 2, 1]
    assert sheet.texts(sheet.audit) == ["高血压"]
    for text in (KNEE, UNTOUCHED):
        assert "M23.4" in sheet.row(text)[SUGGESTION].value
        assert "疑似" not in sheet.row(text)[SUGGESTION].value
    [stomach] = [text for text in sheet.texts(sheet.review) if text.startswith("吃饭")]
    sheet.enter(
        {KNEE: "M17.9；M23.4", stomach: "K30", MARKUP + "蚊咬": "无编码", "高血压": "I99.99"}
    )
    sheet.review.append([None, DOUBTED, None, None, "A15.0"])
    sheet.save()
    assert "抽查!E2: I99.99 is not a code of demo" in rrnorm(*take, exit_code=2)
    assert not (warehouse.folder / "out" / "decisions").exists()
    sheet.enter({"高血压": "确认"}).save()
    assert "has not been imported" in rrnorm(*export, exit_code=2)

    assert "Audit: 1 of 1" in rrnorm(*take, "--by", "王")
    assert "already recorded" in rrnorm(*take)
    assert warehouse.table("decisions").version() == 0
    decisions = warehouse.rows("decisions")
    assert [(d["decided_by"], d["edition"]) for d in decisions] == [("王", "demo")] * 5
    assert abs(datetime.now(UTC) - decisions[0]["decided_at"]).total_seconds() < 600

    run = rrnorm_jobs.run(config, spark)
    assert run.new_texts == 0
    assert published(warehouse, 1) == [("M17.9", "accepted"), ("M23.4", "accepted")]
    assert published(warehouse, 0) == [("M17.9", "excluded"), ("M23.4", "excluded")]
    assert published(warehouse, 4) == [("K30", "accepted")]
    assert published(warehouse, 7) == [(None, "not_diagnosis")]
    assert published(warehouse, 10) == [("A15.0", "excluded")]
    untouched = [r for r in before if r["text"] == UNTOUCHED]
    assert [r for r in warehouse.diagnoses() if r["text"] == UNTOUCHED] == untouched

    changes = {d.text: d for d in rrnorm_jobs.compare(config, revised_bundle, tasks=1).differences}
    assert changes[STOMACH][:2] == (3, "unaccepted")
    assert KNEE not in changes

    rrnorm("review", "undo", "--config", config, "--text", DOUBTED)
    assert [(b["action"], b["in force"]) for b in rrnorm_jobs.history(config)] == [
        ("decide", 4),
        ("undo", 0),
    ]
    warehouse.file(bundle=str(revised_bundle))
    warehouse.write([r for r in source if r["diagnosis_id"] not in (7, 8)])
    rrnorm_jobs.run(config, spark, purge=True)
    assert published(warehouse, 1) == [("M17.9", "accepted"), ("M23.4", "accepted")]
    assert published(warehouse, 4) == [("K30.1", "review")]
    assert published(warehouse, 10) == [("A16.2", "excluded")]
    # Every file, whichever version of the table it belongs to.
    on_disk = pq.read_table(warehouse.folder / "out" / "decisions")["text"].to_pylist()
    assert set(on_disk) == {KNEE, STOMACH, DOUBTED, "高血压"}

    path.unlink()
    rrnorm(*export, "--limit", 1, "--language", "en")
    sheet = Sheet(path)
    assert sheet.texts(sheet.review) == [stomach]
    assert sheet.row(stomach)[SUGGESTION].value == "K30.1 消化不良"
    assert sheet.row(stomach)[ENTRY].value is None
    assert sheet.texts(sheet.audit) == []

    assert_a_build_learns(spark, warehouse, config)


def assert_a_build_learns(spark, warehouse, config):
    pairs = [(n, "肚子疼", "R10.4") for n in (1, 2)] + [(3, "肚子疼", "K30"), (4, KNEE, "I10")]
    pairs += [(5, "又咳又烧", "R05"), (5, "又咳又烧", "R50.9"), (6, "没编码", None)]
    table, gathered = str(warehouse.folder / "pairs"), warehouse.folder / "labels.jsonl"
    spark.createDataFrame(pairs, "visit int, `出院诊断` string, `疾病编码` string").write.save(
        table, "delta"
    )
    rrnorm_jobs.gather_labels(gathered, spark, table=table, keys=["visit"], decisions=config)
    assert {each.text: each.labels for each in read_labels(gathered)} == {
        "肚子疼": ("R10.4",),
        "又咳又烧": ("R05", "R50.9"),
        KNEE: ("膝骨关节病", "膝关节游离体"),
        STOMACH: ("消化不良",),
        "高血压": ("高血压",),
    }
    with pytest.raises(RrnormError, match="neither a catalog table nor a Delta folder"):
        rrnorm_jobs.gather_labels(gathered, spark, table="no_such_table")

    termbase, out = warehouse.folder / "termbase.tsv", warehouse.folder / "learnt"
    termbase.write_text(
        "K30\t消化不良\nR10.4\t腹痛\nI10\t高血压\nR05\t咳嗽\nR50.9\t发热\n", "utf-8"
    )
    sources = ["--decisions", config, "--labels-table", table, "--text-column", "出院诊断"]
    rrnorm("build", "--termbase", termbase, "--edition", "small", "--out", out, *sources)
    assert Normalizer.load(out).manifest.summary["labelled_rows"] == 5


def test_one_call_adds_codes_to_a_spark_frame(spark, demo_bundle, normalizer, tmp_path):
    texts = ["高血压,2型糖尿病", None, KNEE, KNEE]
    frame = spark.createDataFrame(list(enumerate(texts)), "code int, `诊断.名称` string")
    coded = rrnorm_jobs.add_codes(frame, demo_bundle, "诊断.名称", prefix="icd_", tasks=1)
    assert [
        list(r.asDict(True).values()) for r in coded.orderBy("code", "icd_result_index").collect()
    ] == [
        [number, texts[number], index, *result.to_dict().values()]
        for number, results in enumerate(normalizer.normalize(texts))
        for index, result in enumerate(results)
    ]

    frame.toDF("visit", "text").coalesce(1).write.parquet(str(tmp_path / "visits"))
    stream = spark.readStream.schema("visit int, text string").parquet(str(tmp_path / "visits"))
    writer = rrnorm_jobs.add_codes(stream, demo_bundle).writeStream.trigger(availableNow=True)
    writer.start(format="memory", queryName="streamed").awaitTermination()
    assert spark.table("streamed").where("visit = 0").select("code").collect() == [
        ("I10",),
        ("E11.9",),
    ]
    spark.catalog.dropTempView("streamed")
