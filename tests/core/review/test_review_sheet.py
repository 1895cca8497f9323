import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coder import ASSERTION, CODER, ENTRY, EVIDENCE, NOTE, RECORD, SUGGESTION, TEXT, Sheet
from rrnorm_core import Result, RrnormError
from rrnorm_core.results import Alternative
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
        write_sheet(tmp_path / "review.xlsx", items, normalizer.coder, language)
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
        "E2:E4",
        "F2:F4",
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
    cells = [*(f"待审核!{cell}" for cell in ("E3", "E4", "F5", "D6", "B7", "I8")), "抽查!E2"]
    assert [line.split(":")[0].strip() for line in lines] == cells
    assert not {"胃", "酸", "嗳"} & set(str(caught.value))


def test_a_rearranged_sheet_reads_the_same(export, normalizer):
    sheet = export().enter({"胃不好": "K30", "胃疼": "确认"})
    sheet.review.move_range("A2:Y2", rows=5)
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
    sheet.review.append([None, "肺结核待排", None, None, "A15.0"])
    [decision] = read_sheet(sheet.save(), normalizer, "me")
    assert [(c.code, c.assertion) for c in decision.codes] == [("A15.0", "uncertain")]
    sheet.review.append([None, "肺结核待排", None, None, "A16.2"])
    with pytest.raises(RrnormError, match="E6: 待审核!E5 decides the same text differently"):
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
    write_sheet(path, [item(text) for text in texts], normalizer.coder)
    sheet = Sheet(path)
    for row in sheet.review.iter_rows(min_row=2):
        assert row[TEXT].data_type == "s"
        row[ENTRY].value = "确认"
    assert list(decided(sheet.save(), normalizer)) == texts


def test_an_added_row_belongs_to_its_sheet_and_a_bare_note_is_noticed(export, normalizer):
    sheet = export()
    sheet.review.append([None, "肺结核待排", None, None, "A15.0"])
    sheet.save()
    [added] = read_sheet(sheet.path, normalizer, "me")
    assert {added.sheet_id} == sheet_ids(sheet.path)
    assert not has_bare_notes(sheet.path)
    sheet.row("胃疼")[NOTE].value = "问医生"
    sheet.save()
    assert has_bare_notes(sheet.path)
