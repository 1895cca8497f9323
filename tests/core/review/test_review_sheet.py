import csv
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coder import (
    ASSERTION,
    CODER,
    CONTEXT,
    ENTRY,
    EVIDENCE,
    MORE,
    NOTE,
    REACH,
    RECORD,
    SUGGESTION,
    TEXT,
    Sheet,
)
from rrnorm_core import Result, RrnormError
from rrnorm_core.results import Alternative
from rrnorm_core.review.decisions import Sample
from rrnorm_core.review.items import Item
from rrnorm_core.review.reading import has_bare_notes, read_sheet, sheet_ids
from rrnorm_core.review.writing import write_sheet


def item(text, code="K29.5", term="慢性胃炎", audit=False):
    result = Result(
        term=term,
        code=code,
        edition="demo",
        status="accepted" if audit else "review",
        confidence=0.61,
        end=len(text),
        reason=None if audit else "low_confidence",
        alternatives=(Alternative("胃溃疡", "K25.9", 0.2),),
    )
    return Item(text, [result], 7, audit)


ITEMS = [item("胃不好"), item("老胃病"), item("胃疼"), item("高血压", "I10", "高血压", audit=True)]


@pytest.fixture
def export(tmp_path, normalizer):
    def exported(items=ITEMS, language="zh"):
        write_sheet(tmp_path / "review.xlsx", items, normalizer, language)
        return Sheet(tmp_path / "review.xlsx")

    return exported


def decided(path, normalizer):
    return {d.text: [c.code for c in d.codes] for d in read_sheet(path, normalizer, "me")}


@pytest.mark.parametrize(
    ("language", "header", "evidence", "options"),
    [
        ("zh", "审核结果", "“胃不好” 置信度低 61%", ["确认", "K25.9 胃溃疡", "无编码"]),
        ("en", "Decision", "“胃不好” low confidence 61%", ["confirm", "K25.9 胃溃疡", "no code"]),
    ],
)
def test_a_coder_confirms_picks_types_or_says_no_code(
    export, normalizer, language, header, evidence, options
):
    sheet = export(language=language)
    assert sheet.review[1][ENTRY].value == header
    assert sheet.row("胃不好")[EVIDENCE].value == evidence
    assert sheet.options("胃不好") == options
    assert {str(rule.sqref) for rule in sheet.review.data_validations.dataValidation} == {
        f"{column}2:{column}4" for column in "FGHI"
    }
    assert decided(sheet.path, normalizer) == {}

    sheet.enter(dict(zip(["胃不好", "老胃病", "胃疼"], options, strict=True)))
    sheet.enter({"高血压": "i15.9 E11.9"}).enter({"高血压": "李"}, CODER).enter(
        {"胃疼": "症状"}, NOTE
    )
    assert [
        ([c.code for c in d.codes], d.confirmed, d.audit, d.decided_by, d.note)
        for d in read_sheet(sheet.save(), normalizer, "me")
    ] == [
        (["K29.5"], True, False, "me", None),
        (["K25.9"], False, False, "me", None),
        ([], False, False, "me", "症状"),
        (["I15.9", "E11.9"], False, True, "李", None),
    ]


def test_every_bad_cell_is_named_and_no_text_is_quoted(export, normalizer):
    sheet = export([*ITEMS, item("胃胀"), item("胃酸"), item("反酸"), item("烧心")])
    sheet.enter(
        {"胃不好": "确认", "老胃病": "K99.99", "高血压": 47.01, "胃胀": "确认", "反酸": "确认"}
    )
    sheet.enter({"胃疼": "疑似", "胃胀": "大概"}, ASSERTION).enter({"胃酸": "K30"}, SUGGESTION)
    sheet.enter({"烧心": "确认"}).enter({"烧心": "rrnorm1:AAAA"}, RECORD)
    sheet.enter({"反酸": "嗳气"}, TEXT)
    with pytest.raises(RrnormError) as caught:
        read_sheet(sheet.save(), normalizer, "me")
    lines = str(caught.value).splitlines()[1:]
    cells = [*(f"待审核!{cell}" for cell in ("F3", "F4", "H5", "E6", "B7", "L8")), "抽查!F2"]
    assert [line.split(":")[0].strip() for line in lines] == cells
    assert not {"胃", "酸", "嗳"} & set(str(caught.value))


def test_a_rearranged_sheet_reads_the_same(export, normalizer):
    sheet = export().enter({"胃不好": "K30", "胃疼": "确认"})
    sheet.review.move_range("A2:AB2", rows=5)
    sheet.review.insert_cols(1)
    sheet.review.insert_rows(1, 2)
    sheet.review["A1"] = "三月第一周"
    sheet.review.title = "一组"
    sheet.book.create_sheet("草稿").append(["K30", "消化不良"])
    assert decided(sheet.save(), normalizer) == {"胃疼": ["K29.5"], "胃不好": ["K30"]}


def test_a_page_saved_as_chinese_csv_is_read(export, normalizer, tmp_path):
    sheet = export().enter({"胃不好": "K30"})
    with (tmp_path / "review.csv").open("w", encoding="gb18030", newline="") as file:
        csv.writer(file).writerows(sheet.review.values)
    assert decided(tmp_path / "review.csv", normalizer) == {"胃不好": ["K30"]}


def test_a_coder_may_add_a_row_but_not_decide_a_text_in_two_ways(export, normalizer):
    sheet = export()
    sheet.add("肺结核待排", "A15.0")
    [decision] = read_sheet(sheet.save(), normalizer, "me")
    assert [(c.code, c.assertion) for c in decision.codes] == [("A15.0", "uncertain")]
    sheet.add("肺结核待排", "A16.2")
    with pytest.raises(RrnormError, match="F6: 待审核!F5 decides the same text differently"):
        read_sheet(sheet.save(), normalizer, "me")


def test_a_page_without_its_hidden_column_is_refused_not_skipped(export, normalizer):
    sheet = export().enter({"胃不好": "K30"})
    sheet.review.delete_cols(RECORD + 1)
    with pytest.raises(RrnormError, match="待审核 has lost"):
        read_sheet(sheet.save(), normalizer, "me")


def test_another_file_is_refused(demo_termbase, normalizer):
    with pytest.raises(RrnormError, match="not a review sheet"):
        read_sheet(demo_termbase, normalizer, "me")


AWKWARD = [
    "=1+1",
    "<r>",
    "</r>",
    "_x000D_",
    "\r\n",
    "\x00",
    " ",
    "007",
    "http://a",
    "胃炎",
    "𠮷",
    "\ufffe",
]


@settings(max_examples=15)
@given(
    st.lists(st.lists(st.sampled_from(AWKWARD), min_size=1).map("".join), min_size=1, unique=True)
)
def test_any_text_stays_text_and_comes_back_exactly(tmp_path_factory, normalizer, texts):
    texts = list(dict.fromkeys([*texts, "<r>胃炎</r>", "=胃炎", "胃炎" * 999]))
    path = tmp_path_factory.mktemp("sheets") / "review.xlsx"
    write_sheet(path, [replace(item(text), examples=(text, "=1")) for text in texts], normalizer)
    sheet = Sheet(path)
    for row in sheet.review.iter_rows(min_row=2):
        assert row[TEXT].data_type == row[CONTEXT].data_type == "s"
        row[ENTRY].value = "确认"
    assert list(decided(sheet.save(), normalizer)) == texts


def test_an_added_row_belongs_to_its_sheet_and_a_bare_note_is_noticed(export, normalizer):
    sheet = export()
    sheet.add("肺结核待排", "A15.0")
    sheet.save()
    [added] = read_sheet(sheet.path, normalizer, "me")
    assert {added.sheet_id} == sheet_ids(sheet.path)
    assert not has_bare_notes(sheet.path)
    sheet.row("胃疼")[NOTE].value = "问医生"
    sheet.save()
    assert has_bare_notes(sheet.path)


def test_a_phrase_is_decided_in_canonical_form_or_left_to_its_texts(export, normalizer):
    phrase = replace(item("老GI病"), kind="phrase", phrase="老gi病", examples=("1.老GI病 2.头痛",))
    sheet = export([phrase, replace(item("已排"), kind="phrase", phrase="已排", holds=True)])
    assert sheet.row("老GI病")[CONTEXT].value == "• 1.老GI病 2.头痛"
    assert "逐条审核" in sheet.row("已排")[EVIDENCE].value
    sheet.enter({"老GI病": "确认", "已排": sheet.options("已排")[-1]}).enter(
        {"老GI病": "K30"}, MORE
    )
    sheet.add("1. AECOPD。", "J44.1").add("否认齁病", "J45.9")
    assert [
        (d.kind, d.text, [c.code for c in d.codes], d.by_text)
        for d in read_sheet(sheet.save(), normalizer, "me")
    ] == [
        ("phrase", "老gi病", ["K29.5", "K30"], False),
        ("phrase", "已排", [], True),
        ("phrase", "aecopd", ["J44.1"], False),
        ("text", "否认齁病", ["J45.9"], False),
    ]


def audited(number, text="高血压", **changes):
    drawn = item(text, "I10", "高血压", audit=True)
    return replace(
        drawn,
        results=[replace(drawn.results[0], **changes)],
        kind="row",
        row=f'{{"id": "{number}"}}',
        visit=(("sex", "male"), ("age", f"{number}岁")),
        sample=Sample("bundle", None, "内科"),
    )


def test_an_audit_is_a_verdict_on_one_row_unless_the_coder_widens_it(export, normalizer):
    sheet = export([audited(n) for n in (61, 62, 63, 64)])
    assert sheet.row(("高血压", "61岁"))[CONTEXT].value == "性别：男\n年龄：61岁"
    entries = {61: "确认", 62: "I15.9", 63: "确认; K30", 64: "I15.9"}
    sheet.enter({("高血压", f"{n}岁"): entry for n, entry in entries.items()})
    sheet.enter({("高血压", "64岁"): "相同原文"}, REACH)
    assert [
        (d.kind, d.overrides, d.sample and d.sample.upheld)
        for d in read_sheet(sheet.save(), normalizer, "me")
    ] == [
        ("row", False, True),
        ("row", True, False),
        ("row", True, True),
        ("row", True, False),
        ("phrase", True, None),
    ]


def test_a_code_that_comes_from_a_visit_cannot_be_widened(export, normalizer):
    sheet = export([audited(30, rule="pregnancy: 孕32周")])
    sheet.enter({"高血压": "确认"}).enter({"高血压": "相同原文"}, REACH)
    with pytest.raises(RrnormError, match="抽查!I2: a code here comes from this visit"):
        read_sheet(sheet.save(), normalizer, "me")


def test_the_chinese_sheet_is_all_chinese_and_its_examples_would_import(export, normalizer):
    reasons = ["contradiction_side", "unknown_word: 已排", "unstated_detail", "some_new_reason"]
    items = [item(f"胃{'不' * n}好") for n in range(len(reasons))]
    items = [
        replace(each, results=[replace(each.results[0], reason=reason)])
        for each, reason in zip(items, reasons, strict=True)
    ]
    sheet = export([*items, audited(61)])
    rows = [row[:RECORD] for page in sheet.book.worksheets[:3] for row in page.values]
    assert re.findall("[A-Za-z]{2,}", str([[c or "" for c in row] for row in rows])) == ["demo"]
    [example] = re.findall("以分号分隔，如 (.*?)。", str(rows))
    assert decided(sheet.enter({"胃好": example}).save(), normalizer) == {"胃好": ["I10", "E11.9"]}
    [key] = [row[4] for row in sheet.codes.values if row[0] == "I48"]
    assert {"I48", "心房颤动", "房颤", "xfcd"} <= set(key.split("|"))
