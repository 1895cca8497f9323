import pytest
from click.testing import CliRunner

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.search import TermSearch
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_jobs.cli import main

TERMS = {
    "肾性高血压": "I15.100",
    "高血压": "I10.x00",
    "心房颤动": "I48.x01",
    "膀胱炎": "N30.900",
    "2型糖尿病": "E11.900",
    "2型糖尿病性肾病": "E11.201+N08.3*",
}
TERMBASE = Termbase("e", list(TERMS), [[code] for code in TERMS.values()], {"消渴": 4})
SEARCH = TermSearch(TERMBASE, Knowledge.shipped())


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("高血壓", ["高血压", "肾性高血压"]),
        ("GXY", ["高血压", "肾性高血压"]),
        ("pgy", ["膀胱炎"]),
        ("房颤", ["心房颤动"]),
        ("消渴", ["2型糖尿病"]),
        ("ｅ11", ["2型糖尿病性肾病", "2型糖尿病"]),
        ("E119", ["2型糖尿病"]),
        ("N08.3", ["2型糖尿病性肾病"]),
        ("肾 tnb", ["2型糖尿病性肾病"]),
        (" ", []),
        (".*", []),
    ],
)
def test_terms_are_found_by_name_alias_code_or_initials(query, terms):
    assert [entry.term for entry in SEARCH.find(query)] == terms


def test_the_command_lists_codes_and_marks_headings(demo_bundle):
    def search(*words):
        return CliRunner().invoke(main, ["search", "--bundle", str(demo_bundle), *words]).output

    assert "心绞痛 (heading)" in search("I20")
    assert "more match" in search("--limit", "1", "tnb")
    assert "No term of demo matches" in search("天气")
