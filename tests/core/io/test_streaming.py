import json
import tracemalloc

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rrnorm_core.errors import RrnormError
from rrnorm_core.io import formats, sinks
from rrnorm_core.io.reader import InputFile, read_table, read_texts
from rrnorm_core.io.writer import write_batches
from rrnorm_core.results import Result
from volume import volume

RESULT = Result(edition="test", status="no_match")
OUTPUTS = [".jsonl", ".csv", ".xlsx", ".parquet"]


@pytest.fixture(autouse=True)
def small_groups(monkeypatch):
    monkeypatch.setattr(sinks, "_ROW_GROUP", 50)
    monkeypatch.setattr(formats, "_PARQUET_BATCH", 50)


def source(path, records):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".csv":
        rows = [records[0], *(record.values() for record in records)]
        path.write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
    else:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def copy(path, output, size=50):
    batches = InputFile(path).batches(size)
    return write_batches(output, ((each, [[RESULT]] * len(each.texts)) for each in batches))


def numbered(count):
    return [{"id": f"A{n}", "text": f"肺炎{n}", "note": "x" * 200} for n in range(count)]


@pytest.mark.parametrize(
    ("given", "made"),
    [(".csv", ".jsonl"), (".jsonl", ".parquet"), (".parquet", ".csv"), (".csv", ".xlsx")],
)
def test_more_rows_take_no_more_memory(tmp_path, given, made):
    peaks = []
    for count in (60, 2100, 4100):
        path = source(tmp_path / f"in{given}", numbered(count))
        tracemalloc.start()
        assert copy(path, tmp_path / f"out{made}") == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 2000 < 100  # A row that was kept would take over 400 bytes.
    assert read_texts(tmp_path / f"out{made}").texts == [f"肺炎{n}" for n in range(count)]


@pytest.mark.parametrize("suffix", OUTPUTS)
def test_a_fault_in_a_late_batch_leaves_the_old_output(tmp_path, suffix):
    path = source(tmp_path / "in.jsonl", [*numbered(120), {"text": ["肺炎"]}])
    (output := tmp_path / f"out{suffix}").write_text("old")
    with pytest.raises(RrnormError, match="row 121"):
        copy(path, output)
    assert output.read_text() == "old"
    assert set(tmp_path.iterdir()) == {path, output}


@pytest.mark.parametrize("suffix", OUTPUTS)
def test_output_needs_no_appends_or_seeks(tmp_path, monkeypatch, suffix):
    path = source(tmp_path / "in.jsonl", [{"text": "肺炎", "a\ud800": 1}])
    output = volume(tmp_path / "volume", monkeypatch) / f"out{suffix}"
    copy(path, output)
    [record] = read_table(output).records()
    assert (record["text"], str(record["a?"])) == ("肺炎", "1")


def test_a_parquet_column_has_a_type_that_fits_every_batch(tmp_path):
    early = {"text": "肺炎", "late": None, "wider": 1, "mixed": 1, "big": 2**60 + 1, "empty": {}}
    late = early | {"late": 7, "wider": 2.5, "mixed": "一", "big": 0.5, "new": True}
    copy(source(tmp_path / "in.jsonl", [early] * 50 + [late]), tmp_path / "out.parquet")
    rows = read_table(tmp_path / "out.parquet").rows
    assert rows[0][:6] == [None, 1.0, "1", str(2**60 + 1), "{}", None]
    assert rows[-1][:6] == [7, 2.5, "一", "0.5", "{}", True]


def test_a_parquet_folder_is_read_whole_or_refused(tmp_path):
    folder = tmp_path / "in.parquet"
    pq.write_to_dataset(pa.table({"text": ["肺炎", "胃炎"], "ward": ["a", "b"]}), folder, ["ward"])
    assert read_texts(folder).table.rows == [["肺炎", "a"], ["胃炎", "b"]]
    pq.write_table(pa.table({"dx": ["痛风"]}), folder / "ward=b" / "z.parquet")
    with pytest.raises(RrnormError, match="same columns"):
        read_texts(folder)


@pytest.mark.parametrize("note", ["病" * 32_767, "<r>a&b</r>"], ids=["longest", "xml"])
def test_a_sheet_holds_a_cell_whole(tmp_path, note):
    copy(source(tmp_path / "in.jsonl", [{"text": "肺炎", "note": note}]), tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == note


def test_a_cell_too_long_for_a_sheet_is_refused(tmp_path):
    path = source(tmp_path / "in.jsonl", [{"text": "肺炎", "note": "病" * 32_768}])
    with pytest.raises(RrnormError, match=r"Column 1 of input row 1 .* 32,767"):
        copy(path, tmp_path / "out.xlsx")
    assert not (tmp_path / "out.xlsx").exists()
