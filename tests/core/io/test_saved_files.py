"""Files as hospitals' systems save them, and as accidents leave them."""

import json
import random
import re

import openpyxl
import pytest

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.reader import read_texts

TABLE = [["1001", "高血压"], ["1001", "否认糖尿病\n肺炎 <3天"]]
HTML = """<!DOCTYPE html><style>td {color: red}</style><table>
<tr><th colspan=2>出院诊断<tr><th>住院号<th>诊断
<tr><td rowspan="2">1001</td><td>
  <b>高血压</b>&nbsp;<!-- 待查 --></td></tr><tr><td>否认糖尿病<br>肺炎 &lt;3天</table>"""
XML = """<?xml version="1.0"?><ss:Workbook><ss:Worksheet ss:Name="一月"><ss:Table>
<ss:Row><ss:Cell><ss:Data>住院号</ss:Data></ss:Cell><ss:Cell><ss:Data>诊断</ss:Data></ss:Cell></ss:Row>
<ss:Row><ss:Cell ss:MergeDown="1"><ss:Data>1001</ss:Data></ss:Cell>
<ss:Cell><ss:Data>高血压</ss:Data><Comment><ss:Data>待查</ss:Data></Comment></ss:Cell></ss:Row>
<ss:Row><ss:Cell ss:Index="2"><ss:Data>否认糖尿病&#10;肺炎 &lt;3天</ss:Data></ss:Cell></ss:Row>
</ss:Table></ss:Worksheet></ss:Workbook>"""
FENCED = '\n```csv\n住院号,诊断\n1001,高血压\n1001,"否认糖尿病\n肺炎 <3天"\n```\n'


def save(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def sheet(folder, rows, merges=(), formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    for cell, form in (formats or {}).items():
        book.active[cell].number_format = form
    book.save(folder / "in.xlsx")
    return folder / "in.xlsx"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030"])
@pytest.mark.parametrize("name", ["in.xls", "in.csv", "in.txt"])
@pytest.mark.parametrize("content", [HTML, XML, FENCED], ids=["html", "xml", "fence"])
def test_a_table_in_markup_is_read_as_a_table(tmp_path, content, name, encoding):
    table = read_texts(save(tmp_path, name, content, encoding)).table
    assert (table.columns, table.rows) == (["住院号", "诊断"], TABLE)


@pytest.mark.parametrize(
    "content",
    [
        "| id | text |\n|---|:--|\n| 1 | 肺炎,胃炎 |\n",
        " id | text\n----+-----\n  1 | 肺炎,胃炎\n(1 row)\n",
        '```json\n[{"id": "1", "text": "肺炎,胃炎"}]\n```',
    ],
)
def test_so_is_one_pasted_from_a_terminal_or_a_chat(tmp_path, content):
    assert read_texts(save(tmp_path, "in.txt", content)).table.rows == [["1", "肺炎,胃炎"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html><body><p>梅毒</p></body></html>", "no table"),
        ('<?xml version="1.0"?><rows><dx>梅毒</dx></rows>', "no table"),
        ("<table><tr><td>诊断<tr><td>梅毒", "cut short"),
        ("{\\rtf1 梅毒}", "RTF"),
        ("如下：\n```\n梅毒\n```\n", "outside its Markdown"),
        ("```\n梅毒\n```\n淋病\n", "outside its Markdown"),
        ('{"text": "梅毒", "a": ' + "[" * 100_000, "nested over 100"),
        ('{"text": "梅毒"}\n{"a": ' + "[" * 500 + "]" * 500 + "}", "line 2 is nested"),
    ],
    ids=range(8),
)
def test_other_markup_is_refused(tmp_path, content, cause):
    with pytest.raises(RrnormError, match=cause) as caught:
        read_texts(save(tmp_path, "in.txt", content))
    assert "梅毒" not in str(caught.value)


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    rows = [["出院诊断"], ["住院号", "诊断"], [1, "高血压"], [None, "肺炎"], [2, "胃炎"], [3]]
    read = read_texts(sheet(tmp_path, rows, ["A1:B1", "A3:A4", "B5:B6"]))
    assert read.table.rows == [[1, "高血压"], [1, "肺炎"], [2, "胃炎"], [3, "胃炎"]]


@pytest.mark.parametrize("column", [None, "名称", "出院诊断/名称", "3"])
def test_a_header_of_two_rows(tmp_path, column):
    rows = [["住院号", "出院诊断", ""], ["", "编码", "名称"], ["1", "I10", "高血压"]]
    text = "\n".join(map(",".join, rows))
    for path in (sheet(tmp_path, rows, ["A1:A2", "B1:C1"]), save(tmp_path, "in.csv", text)):
        read = read_texts(path, column)
        assert read.texts == ["高血压"]
        assert read.table.columns == ["住院号", "出院诊断/编码", "出院诊断/名称"]


@pytest.mark.parametrize(
    ("header", "merges", "columns"),
    [
        ([["姓名", "性别", "诊断"], []], ["A1:A2", "B1:B2", "C1:C2"], "姓名 性别 诊断"),
        ([["患者", None, "诊断"], ["姓名", "性别"]], ["A1:B1", "C1:C2"], "患者/姓名 性别 诊断"),
        ([["患者", None, "诊断"], ["姓名", "性别"], []], ["A2:A3", "C1:C3"], "患者/姓名 性别 诊断"),
    ],
)
def test_no_row_of_a_merged_header_is_data(tmp_path, header, merges, columns):
    table = read_texts(sheet(tmp_path, [*header, ["甲", "男", "痛风"]], merges)).table
    assert (table.columns, table.rows) == (columns.split(), [["甲", "男", "痛风"]])


@pytest.mark.parametrize(
    ("form", "shown"),
    [("0000000", "0000123"), ('"ZY"00000', "ZY00123"), ("00\\-000", "00-123"), ("0.00", 123)],
)
def test_a_record_number_keeps_the_zeros_that_excel_shows(tmp_path, form, shown):
    path = sheet(tmp_path, [["病案号", "诊断"], [123, "痛风"], [45, "肺炎"]], formats={"A2": form})
    assert read_texts(path).table.rows == [[shown, "痛风"], [45, "肺炎"]]


def test_a_huge_number_keeps_its_digits(tmp_path):
    path = save(tmp_path, "in.jsonl", '{"text": "肺炎", "n": ' + "9" * 5000 + "}")
    assert read_texts(path).table.rows == [["肺炎", "9" * 5000]]
    with pytest.raises(RrnormError, match="no column"):
        read_texts(path, "9" * 5000)


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n96,"三高\n97,肺炎\n98,胃炎"\n99,痛风\n',
        'text,id\n"三高,A96\r\n胃炎",A98\n',
        '姓名,诊断\n甲,"三高\n乙,胃炎"\n',
    ],
)
def test_two_stray_quotes_do_not_make_one_row_of_several(tmp_path, content):
    with pytest.raises(RrnormError, match="line 2 has an unbalanced quote"):
        read_texts(save(tmp_path, "in.csv", content))


@pytest.mark.parametrize("text", ["1,肺炎\n2,胃炎", "肺炎\n高血压,胃炎", "1.肺炎\n2.胃炎,3级"])
def test_a_cell_of_several_lines_is_still_one_text(tmp_path, text):
    assert read_texts(save(tmp_path, "in.csv", f'id,text\n7,"{text}"\n')).texts == [text]


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_damaged_file_is_refused_or_keeps_every_row_apart(tmp_path, delimiter):
    rng, read = random.Random(12), 0
    for _ in range(300):
        texts = {str(n): f"否认{rng.choice(['肺炎', 'COPD'])}{n}" for n in range(90, 98)}
        damaged = {
            key: rng.choices(["{}", '"{}"', '"{}', '{}"'], [12, 2, 1, 1])[0].format(text)
            for key, text in texts.items()
        }
        content = "".join(
            delimiter.join(row) + rng.choice(["\n", "\r\n", "\r", "\r\r\n"])
            for row in [("id", "text"), *damaged.items()]
        )
        path = save(tmp_path, "in.csv", content, rng.choice(["utf-8", "utf-16", "gb18030"]))
        try:
            rows = read_texts(path).table.rows
        except RrnormError as error:
            assert re.search(r"line \d+ has an unbalanced quote", str(error))
        else:
            read += 1
            assert [(k, text.strip('"')) for k, text in rows] == list(texts.items()), json.dumps(
                content
            )
    assert read > 100


def test_chinese_far_below_an_ascii_start_is_decoded(tmp_path):
    path = save(tmp_path, "in.csv", "id,text\n" + "1,COPD\n" * 20_000 + "2,否认COPD\n", "gb18030")
    assert read_texts(path).texts[-1] == "否认COPD"
