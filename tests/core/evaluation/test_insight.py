"""Explanations, comparisons, pages and pandas frames."""

import json

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from revised import revised_bundle  # noqa: F401
from rrnorm_core import Result, RrnormError
from rrnorm_core.evaluation.comparison import Comparison
from rrnorm_core.explain import explain
from rrnorm_core.pages.views import results_page
from rrnorm_jobs import add_codes
from rrnorm_jobs.cli import main

MARKUP = "<script>alert(1)</script>胃炎"


def rrnorm(*arguments):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def test_explain_shows_every_step(demo_bundle):
    text = "1.否认高血压 2.左膝老化伴游离体"
    steps = json.loads(rrnorm("explain", "--bundle", demo_bundle, "--json", text))
    denied, knee, *_ = steps["segments"]
    assert (denied["assertion"], knee["outcome"]) == ("negated", "left to the ranker")
    assert {"component": "游离体", "kind": "disease"} in steps["components"]
    assert "左膝游离体" in [row["atom"] for row in steps["atoms"]]
    outcomes = {row["term"]: row["outcome"] for row in steps["candidates"]}
    assert outcomes["膝关节游离体"] == "won"
    assert "lost" in outcomes.values()
    printed = rrnorm("explain", "--bundle", demo_bundle, text)
    assert all(row["why"] in printed for row in steps["candidates"])


WORDS = [
    "左膝",
    "退变",
    "伴",
    "游离体",
    "高血压",
    "否认",
    "胃",
    "炎症",
    "癌",
    "术后",
    ",",
    "?",
    "待查",
]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_the_winners_are_the_rankers_results(normalizer, text):
    steps = explain(normalizer, text, candidates=0).steps
    ranked = {r.term for r in normalizer.normalize([text])[0] if r.method == "ranker" and r.term}
    assert {row["term"] for row in steps["candidates"]} == ranked


def coded(code, status="accepted", confidence=None):
    return [Result(code=code, term="胃炎", edition="e", status=status, confidence=confidence)]


def test_a_comparison_counts_the_rows_of_each_kind_of_change(tmp_path):
    comparison = Comparison.of(
        [
            ("同", 90, coded("K29", confidence=0.9), coded("K29", confidence=0.99)),
            ("升", 1, coded("K29", "review"), coded("K29")),
            ("=换", 4, coded("K29"), coded("K30")),
            ("降", 3, coded("K29"), coded("K29", "review")),
            ("荐", 2, coded("K29", "review"), coded("K30", "review")),
        ]
    )
    changes = [difference.change for difference in comparison.differences]
    assert changes == ["recoded", "unaccepted", "suggestion", "accepted"]
    assert comparison.summary().startswith("4 of 5 texts would change: 10 of 100 rows (10.0%).")
    comparison.save(tmp_path / "changes.xlsx")
    first = pd.read_excel(tmp_path / "changes.xlsx").iloc[0]
    assert list(first[["rows", "text", "old", "code"]]) == [4, "=换", "K29 胃炎 (accepted)", "K30"]


def test_compare_reads_a_file_without_spark(demo_bundle, revised_bundle, tmp_path):  # noqa: F811
    source = tmp_path / "texts.csv"
    source.write_text("text\n高血压\n消化不良\n消化不良\n", encoding="utf-8")
    printed = rrnorm(
        "compare", "--bundle", revised_bundle, "--against", demo_bundle, "--input", source
    )
    assert "1 of 2 texts would change: 2 of 3 rows" in printed
    assert "K30.1 消化不良 (accepted)" in printed


def test_what_notebooks_display_keeps_text_as_text(normalizer):
    [results] = normalizer.normalize([MARKUP])
    views = [
        results_page([MARKUP, None], normalizer.normalize([MARKUP, None])),
        explain(normalizer, MARKUP),
        Comparison.of([(MARKUP, 1, results, coded("K30"))]),
    ]
    for view in views:
        page = BeautifulSoup(view._repr_html_(), "html.parser")
        assert not page.find("script")
        assert MARKUP in page.get_text()


def test_the_evaluation_page_draws_the_curve_and_holds_no_text(demo_bundle, tmp_path):
    labels, path = tmp_path / "labels.csv", tmp_path / "evaluation.html"
    labels.write_text("text,code\n高血压,I10\n左膝退变伴游离体,M17.9 M23.4\n", encoding="utf-8")
    arguments = ["--bundle", demo_bundle, "--labels", labels, "--json", "--report", path]
    figures = json.loads(rrnorm("evaluate", *arguments))
    page = BeautifulSoup(path.read_bytes(), "html.parser")
    assert len(page.polyline["points"].split()) == len(figures["curve"]) > 1
    assert f"{figures['f1']:.2f}" in page.get_text()
    assert "左膝" not in str(page)
    assert not page.select("[src], [href], script")


def test_one_call_adds_codes_to_a_pandas_frame(demo_bundle):
    frame = pd.DataFrame(
        {"诊断": ["高血压,2型糖尿病", pd.NA, "高血压"], "code": [1, 2, 3]}, [7, 7, 3]
    )
    with pytest.raises(RrnormError, match="already has code"):
        add_codes(frame, demo_bundle, "诊断")
    with pytest.raises(RrnormError, match="no column named 'text'"):
        add_codes(frame, demo_bundle)
    found = add_codes(frame, demo_bundle, "诊断", prefix="icd_")
    assert list(found[["code", "icd_result_index", "icd_code", "icd_status"]].itertuples()) == [
        (7, 1, 0, "I10", "accepted"),
        (7, 1, 1, "E11.9", "accepted"),
        (7, 2, 0, None, "not_diagnosis"),
        (3, 3, 0, "I10", "accepted"),
    ]
    assert list(frame) == ["诊断", "code"]
    assert list(add_codes(frame[:0], demo_bundle, "诊断", prefix="icd_")) == list(found)
