import pytest

from rrnorm_core import Result
from rrnorm_core.coding.doctor_codes import doctor_disagrees

LEVELS = ("category", "subcategory", "code")
SAME, OTHER, NO_CODE = (False,) * 3, (True,) * 3, (None,) * 3
# The doctor's cell, our code, and whether they disagree at each level.
CASES = [
    ("47.0100", "47.0100", SAME),
    ("47.0100x001", "81.5100x001", OTHER),
    ("47.0100x001", "47.0100", SAME),
    ("47.0900", "47.0100", (False, False, True)),
    ("47.1100", "47.0100", (False, True, True)),
    ("4701", "47.0100", SAME),
    ("54.5100，47.01", "47.0100", SAME),
    ("17.9x01", "17.9x01", SAME),
    ("47.0100", "K35.800", OTHER),
    ("ｅ１１．９００", "E11.900", SAME),
    ("E119", "E11.900", SAME),
    ("E11.600", "E11.900", (False, True, True)),
    ("1.I10.x00x002 2.J18.9", "I10xx02", (False, False, True)),
    ("高血压I10", "I10.x00", SAME),
    ("N08.3*", "E11.201+N08.3*", SAME),
    ("X59.900", "X59.9", SAME),
    ("8140/3", "M81400/3", SAME),
    ("M81400/6", "M81400/3", (False, True, True)),
    ("M81.400", "M81400/3", OTHER),
    ("M81400/3", "M81.400", OTHER),
    ("D003920", "D003920", SAME),
    ("D003924", "D003920", OTHER),
    *((cell, "I10.x00", NO_CODE) for cell in ("NA", "N/A", "null", "-", "无", "999", "2型", None)),
    ("NA", "47.0100", NO_CODE),
    ("I10", None, NO_CODE),
]


def result(code, status="accepted", sure_code=None):
    return Result(code=code, edition="test", status=status, sure_code=sure_code)


@pytest.mark.parametrize(("cell", "code", "verdicts"), CASES)
def test_codes_are_compared_within_their_own_system(cell, code, verdicts):
    assert tuple(doctor_disagrees(cell, [result(code)], level) for level in LEVELS) == verdicts


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ([result("C50.9", "review")], None),
        ([result("C34.1", "review")], False),
        ([result("C50.9", "review", "C50")], True),
        ([result("C34.9", "review", "C34")], None),
        ([result("I10"), result(None, "no_match")], None),
        ([result("I10"), result("C50.9", "review")], None),
        ([result("I10"), result("C34.1", "excluded")], True),
        ([result("C50.9", "excluded")], None),
    ],
)
def test_a_doctor_is_contradicted_only_by_what_is_sure(results, verdict):
    assert doctor_disagrees("C34.100", results) is verdict
