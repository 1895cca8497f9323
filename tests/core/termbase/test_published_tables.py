"""Code tables and labels as their publishers and spreadsheets lay them out."""

import json

import openpyxl
import pytest

from rrnorm_core.termbase.hierarchy import Hierarchy
from rrnorm_core.termbase.labels import read_labels
from rrnorm_core.termbase.local import add_local
from rrnorm_core.termbase.reading import read_termbase
from rrnorm_core.termbase.termbase import Termbase

PLAIN = "编码,名称\nI10.x00,高血压\nE10.201+N08.3*,糖尿病肾病\nN08.3*,肾小球病\nM81400/3,腺癌\n"
CMS = "".join(
    f"{number:05} {code:7} {valid} {name[:60]:60} {name}\r\n"
    for number, (code, valid, name) in enumerate(
        [("X10", 0, "Heading"), ("X100", 1, "Leaf, " + "long " * 14 + "name"), ("X11", 0, "Cut")]
    )
)
WHO = (
    "3;N;X;01;X10;X10.-;X10;X10;Heading;Heading;;;001\n"
    "4;T;X;01;X10;X10.0;X10.0;X100;Leaf, first;Heading;Leaf, first;;001\n"
    "3;N;X;07;X30;X32.-*;X32;X32;Starred heading;Starred heading;;;139\n"
    "4;T;X;07;X30;X36.0*;X36.0;X360;Starred;Other;Starred;;139\n"
)


def save(folder, text, name="table.txt"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def sheet(folder, rows, *merges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


def choices(folder, termbase):
    """Each term's code and fault, after a trip through a bundle's file."""
    termbase.save(folder / "termbase.json")
    hierarchy = Hierarchy(Termbase.load(folder / "termbase.json"))
    chosen = (hierarchy.choices(term)[0] for term in range(len(termbase)))
    return {name: (c.code, c.fault) for name, c in zip(termbase.names, chosen, strict=True)}


def test_the_order_file_of_cms_has_fixed_columns_and_marks_headings(tmp_path):
    assert choices(tmp_path, read_termbase(save(tmp_path, CMS), "x")) == {
        "Heading": ("X10", "heading"),
        "Leaf, " + "long " * 14 + "name": ("X100", None),
        "Cut": ("X11", "heading"),
    }


@pytest.mark.parametrize("columns", [{}, {"code_column": "7", "name_column": "9"}])
def test_the_metadata_of_who_marks_headings_and_asterisks(tmp_path, columns):
    assert choices(tmp_path, read_termbase(save(tmp_path, WHO), "x", **columns)) == {
        "Heading": ("X10", "heading"),
        "Leaf, first": ("X10.0", None),
        "Starred heading": ("X32*", "lone_asterisk"),
        "Starred": ("X36.0*", "lone_asterisk"),
    }


@pytest.mark.parametrize(
    ("header", "marked", "unmarked", "fault"),
    [
        ("IsValidCode", "否", "是", "heading"),
        ("是否有效码", "N", "Y", "heading"),
        ("billable", "0", "1", "heading"),
        ("isLeaf", "False", "True", "heading"),
        ("是否类目", "是", "", "heading"),
        ("星号标识", "*", "", "lone_asterisk"),
    ],
)
def test_a_column_may_mark_what_is_never_accepted_alone(tmp_path, header, marked, unmarked, fault):
    text = f"ChapterOrCode,ChineseName,{header}\nL1-1A0,肠炎,{marked}\n1A00,霍乱,{unmarked}\n"
    termbase = read_termbase(save(tmp_path, text), "x")
    termbase = add_local(termbase, save(tmp_path, "code,name\n1A09,本院肠炎\n"))
    assert [each for _, each in choices(tmp_path, termbase).values()] == [fault, None, None]


def test_a_termbase_of_the_released_format_loads(tmp_path):
    old = {"edition": "x", "names": ["肺炎"], "codes": [["J18.9"]], "aliases": {}, "shared": {}}
    assert Termbase.load(save(tmp_path, json.dumps(old))) == Termbase("x", ["肺炎"], [["J18.9"]])


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("+", "†").replace("*", "∗"),
        PLAIN.translate({point: point + 0xFEE0 for point in range(0x21, 0x7F) if point != 44}),
        PLAIN + ",合计：4条\n,审核 李四\n2024-05-01,病案室\nTotal,4\n",
        PLAIN.replace("N08.3*,肾小", ",小计：2条\nN08.3*,肾小"),
    ],
    ids=["signs", "full-width", "footer", "subtotal"],
)
def test_signs_and_footers_change_no_term(tmp_path, text):
    plain = read_termbase(save(tmp_path, PLAIN), "x")
    assert read_termbase(save(tmp_path, text), "x") == plain


def test_a_header_of_two_rows_and_a_merged_code(tmp_path):
    rows = [
        ["编码", None, "名称"],
        ["主要编码", "附加编码"],
        ["E10.201+", "N08.3*", "糖尿病肾病"],
        ["I10.x00", None, "高血压"],
        [None, None, "高血压病"],
    ]
    termbase = read_termbase(sheet(tmp_path, rows, "A1:B1", "C1:C2", "A4:A5"), "x")
    assert termbase.codes == [["E10.201+N08.3*"], ["I10.x00"], ["I10.x00"]]


def test_a_merged_text_has_the_labels_of_all_its_rows(tmp_path):
    rows = [
        ["原始词", "诊断编码"],
        ["高血压伴肺炎", "I10"],
        [None, "J18"],
        ["胃炎", "K29"],
        ["胃病"],
    ]
    read = read_labels(sheet(tmp_path, rows, "A2:A3", "B4:B5"))
    assert [(row.text, row.labels) for row in read] == [
        ("高血压伴肺炎", ("I10", "J18")),
        ("胃炎", ("K29",)),
        ("胃病", ("K29",)),
    ]


def test_half_a_surrogate_pair_in_a_name_is_dropped(tmp_path):
    path = save(tmp_path, '[{"code": "J18.9", "name": "肺炎\\ud800"}]')
    assert choices(tmp_path, read_termbase(path, "x")) == {"肺炎": ("J18.9", None)}
