from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from warehouse import row

import rrnorm_jobs
from coder import CONTEXT, ENTRY, ROWS, SUGGESTION, Sheet
from revised import revised_bundle  # noqa: F401
from rrnorm_core import Normalizer, RrnormError
from rrnorm_core.termbase.labels import read_labels
from rrnorm_jobs.cli import main

KNEE, STOMACH, MARKUP = "左膝老化伴游离体", "吃饭不香 \r\n", "=<script>alert(1)</script>"
DOUBTED, UNTOUCHED = "肺结核待排", "右膝老了长骨刺"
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

    assert "4 decisions, which would finish 9 of 9" in rrnorm(*export)
    sheet = Sheet(path)
    counts = [cells[ROWS].value for cells in sheet.review.iter_rows(min_row=2)]
    assert counts[1:] == [3, 2, 1]
    assert sheet.texts(sheet.audit) == ["高血压"]
    assert "M23.4" in sheet.row(KNEE)[SUGGESTION].value
    assert "疑似" not in sheet.row(KNEE)[SUGGESTION].value
    stomach = STOMACH.strip()
    [bite] = [text for text in sheet.texts(sheet.review) if text.endswith("</script>蚊咬")]
    sheet.enter({KNEE: "M17.9；M23.4", stomach: "K30", bite: "无编码", "高血压": "I99.99"})
    sheet.add(DOUBTED, "A15.0")
    sheet.save()
    assert "抽查!F2: I99.99 is not a code of demo" in rrnorm(*take, exit_code=2)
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
    assert run.new_texts == 4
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
    assert set(on_disk) == {KNEE, STOMACH.strip(), DOUBTED, "高血压"}

    path.unlink()
    rrnorm(*export, "--limit", 1, "--language", "en")
    sheet = Sheet(path)
    assert sheet.texts(sheet.review) == [stomach]
    assert sheet.row(stomach)[SUGGESTION].value == "K30.1 消化不良"
    assert sheet.row(stomach)[ENTRY].value is None

    assert_a_build_learns(spark, warehouse, config)


def test_a_phrase_is_decided_once_and_a_patient_by_themselves(spark, warehouse):
    visits = [
        ("2", "3天", "新生儿科", ["肺炎"]),
        ("1", "78", "呼吸科", ["肺炎", "高血压", "1.HBX。"]),
        ("1", "66", "呼吸科", ["子宫肌瘤", "否认hbx", "下面长包"]),
        ("2", "40", "妇科", ["下面长包", "重度HBX", "高血压"]),
    ]
    cells = [
        (text, {"visit": n + 1, "sex": sex, "age": age, "科室": ward, "icd": "X59"})
        for n, (sex, age, ward, texts) in enumerate(visits)
        for text in texts
    ]
    warehouse.write([row(n, text, **about) for n, (text, about) in enumerate(cells)])
    columns = {"visit": "visit", "sex": "sex", "age": "age", "department": "科室"}
    config = warehouse.with_source(**columns, doctor_code="icd")
    path = warehouse.folder / "review.xlsx"
    rrnorm_jobs.run(config, spark)

    rrnorm_jobs.export_sheet(config, path, spark)
    sheet = Sheet(path)
    assert sheet.row("子宫肌瘤")[CONTEXT].value.splitlines() == [
        "性别：男",
        "年龄：66",
        "科室：呼吸科",
        "其他诊断：下面长包；否认hbx",
        "医生编码：X59",
        "记录：H1 / 4",
    ]
    assert sheet.texts(sheet.audit).count("高血压") == 2
    sheet.enter({"HBX": "J45.9", "下面长包": "D25.9", "子宫肌瘤": "确认", ("肺炎", "78"): "J18.0"})
    sheet.enter({("高血压", "78"): "确认", ("高血压", "40"): "确认"}).save()
    rrnorm_jobs.import_sheet(config, path, spark, by="张")
    copy = sheet.enter({"HBX": "J44.9"}).save(warehouse.folder / "copy.xlsx")
    told = rrnorm_jobs.import_sheet(config, copy, spark, by="李").summary()
    assert "disagree on 1" in told
    assert "hbx: 张 (batch 1) J45.9; 李 (batch 2) J44.9" in told
    rrnorm_jobs.undo(config, spark, sheet=copy)

    assert rrnorm_jobs.run(config, spark, purge=True).new_texts == 4
    assert [published(warehouse, n) for n in range(1, 8)] == [
        [("J18.0", "accepted")],
        [("I10", "accepted")],
        [("J45.9", "accepted")],
        [("D25.9", "accepted")],
        [("J45.9", "excluded")],
        [("D25.9", "review")],
        [("D25.9", "accepted")],
    ]
    assert published(warehouse, 0)[0][0] != "J18.0"
    assert {d["kind"] for d in warehouse.rows("decisions")} == {"phrase", "row"}

    page = BeautifulSoup(
        rrnorm_jobs.latest_report(config, spark, language="zh").html, "html.parser"
    )
    tiles = {tile.contents[0]: tile.get_text(" ") for tile in page.select(".tile")}
    assert "66.7% 95% 置信区间 20.8%–93.9%" in tiles["抽查准确率"]
    assert "2 / 4" in tiles["无需人工的就诊"]
    assert "+20.0%" in tiles["再作 100 个决定"]
    [ward] = [tr.get_text(" ") for tr in page.select("tr") if "呼吸科" in tr.get_text()]
    assert "1 / 2" in ward
    assert not {"各医院", "大模型用量"} & {heading.get_text() for heading in page.select("h2")}

    rrnorm_jobs.export_sheet(config, path, spark, scope="visit = 2", by_row=True)
    sheet = Sheet(path)
    assert sheet.texts(sheet.review) == ["肺炎", "高血压", "1.HBX。"]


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
        STOMACH.strip(): ("消化不良",),
    }
    with pytest.raises(RrnormError, match="neither a catalog table nor a Delta folder"):
        rrnorm_jobs.gather_labels(gathered, spark, table="no_such_table")

    termbase, out = warehouse.folder / "termbase.tsv", warehouse.folder / "learnt"
    termbase.write_text(
        "K30\t消化不良\nR10.4\t腹痛\nI10\t高血压\nR05\t咳嗽\nR50.9\t发热\n", "utf-8"
    )
    sources = ["--decisions", config, "--labels-table", table, "--text-column", "出院诊断"]
    rrnorm("build", "--termbase", termbase, "--edition", "small", "--out", out, *sources)
    learnt = Normalizer.load(out)
    assert learnt.manifest.summary["labelled_rows"] == 4
    assert [(r.code, r.status) for [r] in learnt.normalize(["1.吃饭不香。", "否认吃饭不香"])] == [
        ("K30", "accepted"),
        ("K30", "excluded"),
    ]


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
