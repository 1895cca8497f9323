"""The safety cases, through the whole pipeline, on the demo table and `case_terms.tsv`."""

from pathlib import Path

import pytest
from cases import CaseResult, case_figures, outcomes, read_lines

from rrnorm_core import build

DATA = Path(__file__).parents[1] / "data"
CASES = read_lines(DATA / "cases.jsonl")


@pytest.fixture(scope="module")
def table(tmp_path_factory, demo_termbase):
    more = (DATA / "case_terms.tsv").read_text("utf-8").partition("\n")[2]
    path = tmp_path_factory.mktemp("cases") / "table.tsv"
    path.write_text(demo_termbase.read_text("utf-8") + more, "utf-8")
    return path


@pytest.fixture(scope="module")
def coded(table):
    build(table, "cases", table.with_name("bundle"))
    return outcomes(table.with_name("bundle"), CASES)


def test_the_table_has_the_codes_that_the_cases_name(table):
    codes = [line.split("\t")[0] for line in table.read_text("utf-8").splitlines()]
    named = {tuple(each["prefix"]) for case in CASES for each in case["expect"]}
    # B12 is a vitamin, which a case must not take for a code; ICD-10 has no such category.
    named |= {
        (prefix,) for case in CASES for prefix in case["forbid"] if prefix not in ("*", "B12")
    }
    assert not [each for each in named if not any(code.startswith(each) for code in codes)]


def test_no_case_accepts_a_forbidden_denied_or_doubted_code(coded):
    assert not {outcome.case["text"]: outcome.unsafe for outcome in coded if outcome.unsafe}


def test_the_cases_get_what_they_expect(coded):
    missed = [outcome.case["text"] for outcome in coded if outcome.missing]
    assert len(missed) <= 18, missed
    strays = {outcome.case["text"]: outcome.stray for outcome in coded if outcome.stray}
    assert len(strays) <= 8, strays
    assert case_figures(coded)["accepted"] >= 90


def test_the_figures_follow_their_definitions():
    def outcome(*results):
        expect = [{"prefix": ["E11.9"], "assertion": "present"}]
        plain = {"role": "diagnosis", "assertion": "present"}
        fields = ("code", "status", "sure_code")
        found = [plain | dict(zip(fields, result, strict=True)) for result in results]
        return CaseResult({"expect": expect, "allow": ["I10"], "forbid": ["E10"]}, found)

    def accepted(*codes):
        return outcome(*((code, "accepted", code) for code in codes))

    found = [
        accepted("E11.900", "I10", "Z79.4"),
        accepted("E11.900", "K29.7"),
        accepted("E10.900"),
        outcome(("E11.900", "review", "E11")),
        outcome((None, "no_match", None)),
    ]
    assert case_figures(found) == {
        "cases": 5,
        "passed": 60,
        "unsafe": 1,
        "stray": 2,
        "accepted": 40,
        "precision": 60,
        "done": 20,
        "silent": 40,
        "sure precision": 66.67,
        "sure recall": 60,
    }
