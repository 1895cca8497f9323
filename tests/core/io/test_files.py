import csv
import datetime
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.reader import read_table, read_texts
from rrnorm_core.io.writer import replacing, write_results
from rrnorm_core.results import Alternative, Result

TEXTS = ["高血压3级", "肺炎,胃炎", '左肾"囊肿"\n便秘']
ROWS = [["住院号", "出院诊断"], *([f"00{n}", text] for n, text in enumerate(TEXTS))]
RESULT = Result(
    term="高血压",
    code="I10.x00",
    edition="test",
    status="accepted",
    alternatives=(Alternative("高血压3级", "I10.x05", 0.25),),
)


def delimited(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.fixture
def saved(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("above", [[], [["出院诊断"], [], ["导出日期", "2024-05-01"]]])
def test_delimited_files_read_alike(saved, encoding, delimiter, above):
    read = read_texts(saved("in.csv", delimited(above + ROWS, delimiter), encoding))
    assert read.texts == TEXTS
    assert read.table.records()[0] == {"住院号": "000", "出院诊断": "高血压3级"}


def test_a_sheet_loses_its_title_and_blank_rows_and_columns(tmp_path):
    rows = [["病案导出"], [], *([None, *row] for row in ROWS[:2]), [], [None, 7, "上感"]]
    read = read_texts(workbook(tmp_path / "in.xlsx", 说明=[["请勿外传"]], 数据=rows))
    assert read.table.rows == [["000", "高血压3级"], [7, "上感"]]
    assert read.table.lines == [4, 6]


def test_two_fitting_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "in.xlsx", 一月=ROWS, 二月=ROWS[:2])
    with pytest.raises(RrnormError, match="--sheet"):
        read_texts(path)
    assert read_texts(path, sheet="二月").texts == TEXTS[:1]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.jsonl", '{"text": "肺炎"}\n\n{"text": null}\n{"id": 1}\n', ["肺炎", None, None]),
        ("a.jsonl", '{"text": "肺炎"}', ["肺炎"]),
        ("a.json", '{"data": [{"text": "肺炎"}, {"text": ""}]}', ["肺炎", ""]),
        ("a.json", '["肺炎", null, "胃炎"]', ["肺炎", None, "胃炎"]),
        ("a.txt", '肺炎,胃炎\n\n"上感,发热\n', ["肺炎,胃炎", None, '"上感,发热']),
        ("a.csv", 'text\n肺炎,胃炎\n""\n 上感\n\n', ["肺炎,胃炎", "", " 上感"]),
        ("a.csv", "肺炎\n胃炎\n", ["肺炎", "胃炎"]),
        ("a.csv", 'id, text\n1, "肺炎,胃炎"\n', ["肺炎,胃炎"]),
        ("a.csv", "text,context\n,\n肺炎,咳嗽\n", ["", "肺炎"]),
        ("a.tsv", 'id\ttext\n1\t"肺炎\n2\t胃炎\n', ['"肺炎', "胃炎"]),
        ("a.csv", "id,text\n1," + "炎" * 200_000, ["炎" * 200_000]),
        ("a.csv", "", []),
    ],
    ids=range(12),
)
def test_every_row_is_kept_in_order(saved, name, content, texts):
    assert read_texts(saved(name, content)).texts == texts


def test_options_name_columns_by_header_or_number(saved):
    path = saved("in.csv", "入院诊断,出院诊断,病史\n发热,肺炎,咳嗽三天\n")
    with pytest.raises(RrnormError, match="--text-column"):
        read_texts(path)
    read = read_texts(path, "出院诊断", "病史")
    assert (read.texts, read.contexts) == (["肺炎"], ["咳嗽三天"])
    assert read_texts(path, "1").texts == ["发热"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "1,梅毒\n2,梅毒\n", "no column 'text'"),
        ("a.csv", "note\n梅毒\n", "no column 'text'"),
        ("a.csv", "id,text\n1,梅毒,淋病\n", "line 2 has 3 cells"),
        ("a.csv", 'id,text\n1,"梅毒\n2,淋病\n', "line 2 has an unbalanced quote"),
        ("a.jsonl", '{"text": "梅毒"}\n{"text": 梅毒}\n', "JSON at line 2"),
        ("a.jsonl", '{"text": ["梅毒"]}\n', "row 1 is not a string"),
        ("a.xlsx", "PK\x03\x04梅毒", "not a readable workbook"),
        ("a.parquet", "梅毒", "not a readable Parquet"),
    ],
)
def test_a_refusal_names_the_cause_and_quotes_no_text(saved, name, content, cause):
    with pytest.raises(RrnormError, match=cause) as caught:
        read_texts(saved(name, content))
    assert "梅毒" not in str(caught.value)
    assert caught.value.__context__ is None or caught.value.__suppress_context__


def test_bytes_in_no_known_encoding_are_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"text\n\xff\xff\x81\n")
    with pytest.raises(RrnormError, match="Save it as UTF-8"):
        read_texts(tmp_path / "a.csv")


def test_json_lines_keep_the_other_columns(saved, tmp_path):
    read = read_texts(
        saved("in.jsonl", '{"text": "高血压\\ud800\\u2028", "results": 1, "id": "01"}')
    )
    write_results(tmp_path / "out.jsonl", read, [[RESULT]])
    [line] = (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()
    assert json.loads(line) == {
        "text": "高血压\ud800\u2028",
        "results": [RESULT.to_dict()],
        "input_results": 1,
        "id": "01",
    }


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_tables_have_a_row_for_each_result(saved, tmp_path, suffix):
    read = read_texts(saved("in.csv", "id,text,code\n007,高血压,I10\n"))
    write_results(tmp_path / f"out{suffix}", read, [[RESULT, RESULT]])
    rows = read_table(tmp_path / f"out{suffix}").records()
    assert [str(row["result_index"]) for row in rows] == ["0", "1"]
    assert [rows[1][name] for name in ("id", "input_code", "code")] == ["007", "I10", "I10.x00"]


def test_parquet_columns_keep_their_values(tmp_path):
    day = datetime.date(2024, 5, 1)
    pq.write_table(pa.table({"text": [None], "day": [day], "id": [2**60]}), tmp_path / "a.parquet")
    read = read_texts(tmp_path / "a.parquet")
    write_results(tmp_path / "b.parquet", read, [[RESULT]])
    write_results(tmp_path / "b.xlsx", read, [[RESULT]])
    assert read_table(tmp_path / "b.parquet").rows[0][:3] == [day, 2**60, None]
    assert read_table(tmp_path / "b.xlsx").rows[0][:3] == [day, str(2**60), None]


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+高血压", "-2+3"])
def test_a_formula_stays_text(saved, tmp_path, text):
    read = read_texts(saved("in.json", json.dumps([text])))
    write_results(tmp_path / "out.xlsx", read, [[RESULT]])
    write_results(tmp_path / "out.csv", read, [[RESULT]])
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == (text, "s")
    assert read_texts(tmp_path / "out.csv").texts == [f"'{text}"]


def test_a_failed_write_leaves_the_old_file(saved, tmp_path):
    path = saved("out.csv", "old")
    with pytest.raises(RrnormError, match="No space"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    texts=st.lists(st.text('肺炎癌2a ,;|"\t\n', max_size=8), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-16", "gb18030"]),
)
def test_any_texts_survive_a_delimited_file(tmp_path_factory, texts, delimiter, encoding):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(delimited([["序号", "诊断"], *enumerate(texts)], delimiter).encode(encoding))
    assert read_texts(path).texts == texts


def test_a_title_is_not_taken_for_the_header(tmp_path):
    path = workbook(tmp_path / "in.xlsx", 数据=[["出院诊断"], ["甲", "乙"], [1, "肺炎"]])
    with pytest.raises(RrnormError, match="no column 'text'"):
        read_texts(path)


def test_a_column_number_that_the_file_lacks_is_refused(tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n1,高血压\n", encoding="utf-8")
    with pytest.raises(RrnormError, match="9"):
        read_texts(tmp_path / "in.csv", "9")
