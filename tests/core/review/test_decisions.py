import pytest

from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.decided import Applier, DecidedCode
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.review.decisions import Decision
from rrnorm_core.review.ledger import Copy, Ledger
from rrnorm_core.termbase.insurance import Insurance
from rrnorm_core.termbase.termbase import Termbase

TERMS = {
    "乳腺恶性肿瘤": "C50.902",
    "高血压": "I10",
    "乳腺恶性肿瘤个人史": "Z85.3",
    "腺癌": "M8140/3",
}
NAMES = {code: term for term, code in TERMS.items()}


def decision(*codes, assertion="present", text="乳癌", sheet="monday"):
    decided = tuple(DecidedCode(code, NAMES[code], assertion, 0, 2) for code in codes)
    return Decision(text=text, edition="old", codes=decided, sheet_id=sheet, decided_by="me")


def results(decided, terms=TERMS, suspected="exclude", insurance=None):
    termbase = Termbase("new", list(terms), [[code] for code in terms.values()])
    return Applier(Coder(termbase, Knowledge.shipped(), insurance), suspected).results(
        decided.text, decided.codes
    )


@pytest.mark.parametrize(
    ("code", "assertion", "suspected", "status"),
    [
        ("C50.902", "present", "exclude", "accepted"),
        ("C50.902", "uncertain", "exclude", "excluded"),
        ("C50.902", "uncertain", "inpatient", "accepted"),
        ("C50.902", "negated", "inpatient", "excluded"),
        ("C50.902", "history", "exclude", "excluded"),
        ("Z85.3", "history", "exclude", "accepted"),
    ],
)
def test_a_decided_codes_status_follows_the_usual_rules(code, assertion, suspected, status):
    [result] = results(decision(code, assertion=assertion), suspected=suspected)
    assert (result.code, result.status, result.edition) == (code, status, "new")


def test_decided_codes_get_their_role_and_insurance_code():
    insurance = Insurance({"C50.902": "C50.900"}, frozenset({"C50.900"}))
    assert [
        (r.role, r.insurance_code, r.insurance_flag)
        for r in results(decision("C50.902", "M8140/3"), insurance=insurance)
    ] == [("diagnosis", "C50.900", "grey"), ("morphology", None, None)]


def test_no_code_settles_a_text_without_counting_it():
    assert [(r.status, r.code) for r in results(decision())] == [("not_diagnosis", None)]


@pytest.mark.parametrize(
    ("terms", "suggested", "rivals"),
    [
        ({"副乳腺恶性肿瘤": "C50.902", "乳腺恶性肿瘤": "C50.900"}, "C50.900", ["副乳腺恶性肿瘤"]),
        ({"副乳腺恶性肿瘤": "C50.902"}, None, ["副乳腺恶性肿瘤"]),
        ({}, None, []),
    ],
)
def test_a_decision_returns_to_review_unless_code_and_term_both_match(terms, suggested, rivals):
    stale, kept = results(decision("C50.902", "I10"), {**terms, "高血压": "I10"})
    assert (stale.code, [rival.term for rival in stale.alternatives]) == (suggested, rivals)
    assert {(r.status, r.reason) for r in (stale, kept)} == {("review", "stale_decision")}


FILE = Copy("path", "bytes")


def imported(ledger, *decisions):
    return Ledger(ledger.rows + ledger.additions(decisions, FILE))


def in_force(ledger):
    return [code.code for code in ledger.current["text", "乳癌", None].codes]


def test_an_old_sheet_imported_again_overturns_nothing():
    ledger = imported(Ledger(), decision("I10", "M8140/3"))
    assert ledger.additions([decision("M8140/3", "I10")], FILE) == []
    ledger = imported(ledger, decision("C50.902", sheet="friday"))
    assert ledger.additions([decision("I10", "M8140/3")], FILE) == []
    assert in_force(ledger) == ["C50.902"]


def test_an_edited_sheet_counts_and_its_older_copy_then_overturns_nothing():
    ledger = Ledger()
    for code, standing in [("I10", "I10"), ("C50.902", "C50.902"), ("I10", "C50.902")]:
        ledger = imported(ledger, decision(code))
        assert in_force(ledger) == [standing]


def test_an_undo_restores_the_decision_before_and_can_be_redone():
    ledger = imported(imported(Ledger(), decision("I10")), decision("C50.902", sheet="friday"))
    ledger = Ledger(ledger.rows + ledger.undoing(ledger.standing[1:], "chief"))
    assert in_force(ledger) == ["I10"]
    assert [(r.batch, r.action, r.decided_by) for r in ledger.rows][2:] == [(3, "undo", "chief")]
    assert in_force(imported(ledger, decision("C50.902", sheet="friday"))) == ["C50.902"]


def test_labels_are_terms_and_leave_out_what_is_denied():
    ledger = Ledger([decision("C50.902"), decision("I10", assertion="negated", text="无高压")])
    assert {row.text: row.labels for row in ledger.labels()} == {
        "乳癌": ("乳腺恶性肿瘤",),
        "无高压": (),
    }
