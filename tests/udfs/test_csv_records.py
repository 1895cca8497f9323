import csv
import io
import random
from collections import Counter
from dataclasses import replace

import pytest

from damaged_csv import HEADER, damaged
from rrnorm_core import RrnormError
from rrnorm_udfs.csv_records import CsvFile, CsvFormat

FORM = CsvFormat(names=["id", "text"], keys=[0])


def records(content, form=FORM, lines_in_chunk=2):
    content = content.encode() if isinstance(content, str) else content
    lines = content.removesuffix(b"\n").split(b"\n")
    starts = range(0, len(lines), lines_in_chunk)
    chunks = [b"\n".join([*lines[at : at + lines_in_chunk], b""]) for at in starts]
    return list(CsvFile("emr.csv", form).records(chunks))


def test_no_damage_loses_a_row_or_gives_it_another_rows_text():
    outcomes = Counter()
    for seed in range(3000):
        chance = random.Random(seed)
        texts, content, encoding, damages = damaged(chance)
        form = CsvFormat(names=HEADER, keys=[0, 1], encoding=encoding)
        try:
            found = records(content, form, chance.randint(1, 9))
        except RrnormError as error:
            assert damages - {"line ends"}, seed
            assert "emr.csv" in str(error)
            outcomes["refused"] += 1
            continue
        rows = [next(csv.reader(io.StringIO(record, newline=""))) for record in found]
        for number, text in texts.items():
            [row] = [row for row in rows if row[1:2] == [str(number)]]
            if len(row) == len(HEADER):
                assert row[2].replace('"', "") == text.replace('"', ""), seed
            else:
                assert damages - {"line ends"}, seed
        outcomes["read"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 500


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,text\n95,肺炎\n96,"三高\n97,糖尿病\n', "Line 3 of emr.csv has a quote that is not"),
        ('id,text\n1,"a\nb"\n96,"三高\n97,"糖尿病"\n', "Line 4 of emr.csv has a quote that is not"),
        ('id,text\n"96,三高\n97",糖尿病\n', "Line 2 of emr.csv has a quote that is not"),
        ('id,text\n96,"三高\n97,糖尿病"\n', "Line 2 of emr.csv .* looks like another row"),
        ("id,text\n1,a\n2,否认COPD\n".encode("gb18030"), "Line 3 of emr.csv is not valid UTF-8"),
        ("text,id\n三高,96\n", "same header: see emr.csv"),
    ],
)
def test_a_refusal_names_the_place_and_no_cell(content, message):
    with pytest.raises(RrnormError, match=message) as refusal:
        records(content)
    assert "三高" not in str(refusal.value)


def test_utf_8_is_not_taken_for_gb18030_though_it_is_valid_as_that():
    content = "id,text\n1,否认COPD\n".encode()
    assert content.decode("gb18030")
    with pytest.raises(RrnormError, match=r"Line 2 of emr\.csv is not valid GB18030"):
        records(content, replace(FORM, encoding="GB18030"))


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ("\ufeffID,text\r\n1,a\n2,b\r3,c\r\n\r\n4,d", {}, ["1,a", "2,b", "3,c", "4,d"]),
        ('id,text\n1,"高血压\r\n\n2型糖尿病,冠心病"\n', {}, ['1,"高血压\n\n2型糖尿病,冠心病"']),
        ('id,text\n1,"三高"症\n2,5"肿块\n', {}, ['1,"三高"症', '2,5"肿块']),
        ("id,text\r\n1,肺癌\n待排\r\n2,b\r\n", {}, ["1,肺癌,,", "待排", "2,b"]),
        ('id,text\n1,"a\n2,b"\n', {"trusts_quotes": True}, ['1,"a\n2,b"']),
        ('id,text\n1,"a\n2,b\n', {"quote": ""}, ['1,"a', "2,b"]),
        ('#"x\nid||text\n1||"a\\"\nb"', {"separator": "||", "escape": "\\", "comment": "#"}, None),
        ("id,text\r\n1,上\r\n2,b\r\n".encode("utf-16"), {"encoding": "UTF-16"}, ["1,上", "2,b"]),
        ("1,a\n2,b\n", {"has_header": False}, ["1,a", "2,b"]),
    ],
)
def test_files_as_people_save_them(content, settings, expected):
    assert records(content, replace(FORM, **settings)) == (expected or ['1||"a\\"\nb"'])
