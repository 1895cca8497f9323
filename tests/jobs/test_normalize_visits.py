import csv
import json

import pytest
from click.testing import CliRunner

from rrnorm_jobs.cli import main

PAGES = """\
病案号,性别,门急诊诊断,主要诊断,主要诊断编码,其他诊断1,其他诊断编码1,其他诊断2
01,男,腹痛,胆囊结石,K80.2,子宫肌瘤,D25.9,急性胆囊炎
02,x,腹痛,,,急性胆囊炎,,
"""


@pytest.fixture
def normalize(demo_bundle, tmp_path):
    def run(table, *options, output="out.jsonl"):
        source, output = tmp_path / "in.csv", tmp_path / output
        source.write_text(table, encoding="utf-8")
        files = ["--bundle", demo_bundle, "--input", source, "--output", output]
        done = CliRunner().invoke(main, ["normalize", *map(str, files), *options])
        assert done.exit_code == 0, done.output
        lines = output.read_text(encoding="utf-8-sig").splitlines()
        rows = map(json.loads, lines) if output.suffix == ".jsonl" else csv.DictReader(lines)
        return list(rows), done.output

    return run


def test_rows_of_a_visit_need_not_be_neighbours_or_in_one_batch(normalize):
    between = "".join(f"高血压,{n}\n" for n in range(10_500))
    lines, _ = normalize(f"text,visit\n胆囊结石,a\n胆囊结石,b\n{between}急性胆囊炎,a\n")
    ends = [line["results"][0] for line in (*lines[:2], lines[-1])]
    assert [(r["code"], r["reason"]) for r in ends] == [
        ("K80.0", None),
        ("K80.2", None),
        ("K81.0", "combined"),
    ]


def test_every_diagnosis_column_of_a_front_page_is_coded(normalize):
    (first, second), said = normalize(PAGES)
    shown = ("text_column", "code", "reason", "doctor_code_disagrees", "principal_flag")
    assert [tuple(map(r.get, shown)) for r in first["results"] + second["results"]] == [
        ("主要诊断", "K80.0", None, True, None),
        ("其他诊断1", "D25.9", "sex_conflict", False, None),
        ("其他诊断2", "K81.0", "combined", None, None),
        ("主要诊断", None, "placeholder", None, "missing"),
        ("其他诊断1", "K81.0", None, None, None),
    ]
    assert "counted as unknown: 1." in said
    rows, _ = normalize(PAGES, output="out.csv")
    assert [(r["row"], r["text"], r["chapter"]) for r in rows][1] == ("1", "子宫肌瘤", "C00-D48")


def test_a_plain_code_column_belongs_to_the_diagnosis_before_it(normalize):
    [line], _ = normalize("主要诊断,疾病编码,其他诊断1,疾病编码1\n高血压,I10,肺炎,J45\n")
    assert [r["doctor_code_disagrees"] for r in line["results"]] == [False, True]


def test_columns_that_are_left_out_are_named(normalize):
    lines, said = normalize(PAGES, "--text-column", "主要诊断")
    assert [r["code"] for r in lines[0]["results"]] == ["K80.2"]
    assert "Not coded: 其他诊断1, 其他诊断2." in said
