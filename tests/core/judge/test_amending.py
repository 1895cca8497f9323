"""What a verdict can change, and what it cannot, however sure the judge is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.coding.decided import Decided, DecidedCode
from rrnorm_core.judge.exam import Grade
from rrnorm_core.judge.verdicts import Pick, Verdict

TRUSTED = Grade(standing="accepts", weights=(0, 3, 0), accept=0.9)


class Says:
    def __init__(self, picks, harmless=(), grade=TRUSTED):
        picks = [
            Pick(words=words, term=term, sure=True, **dict(*more)) for words, term, *more in picks
        ]
        self.verdict, self.grade = Verdict(picks=picks, harmless=harmless), grade
        self.cases = []

    def verdicts(self, cases):
        self.cases += cases
        return [self.verdict] * len(cases)


def judged(normalizer, text, *picks, **more):
    return normalizer.normalize([text], judge=Says(picks, **more))[0]


def accepted(results):
    return [result.term for result in results if result.status == "accepted"]


def test_a_sure_pick_is_accepted_with_the_words_that_it_quotes(normalizer):
    text = "高血压，鑫淼性肺部炎"
    assert "肺炎" not in accepted(normalizer.normalize([text])[0])
    first, second = judged(normalizer, text, ("鑫淼性肺部炎", "肺炎"), ("高血压", "高血压"))
    assert (first.term, first.status) == ("高血压", "accepted")
    assert (second.term, second.method, second.status) == ("肺炎", "judge", "accepted")
    assert text[second.start : second.end] == "鑫淼性肺部炎"


def test_a_text_that_needs_no_coder_is_not_shown(normalizer):
    judge = Says([("肺炎", "哮喘")])
    results = normalizer.normalize(["肺炎", "否认肺炎", "无", None], judge=judge)
    assert results == normalizer.normalize(["肺炎", "否认肺炎", "无", None])
    assert judge.cases == []


def test_an_unknown_word_can_be_called_harmless(normalizer):
    assert not accepted(normalizer.normalize(["肺炎，鑫淼楼"])[0])
    [result] = judged(normalizer, "肺炎，鑫淼楼", ("肺炎", "肺炎"), harmless=["鑫淼楼"])
    assert (result.term, result.status) == ("肺炎", "accepted")


@pytest.mark.parametrize("words", ["已排", "木有", "其叔所患", "疫苗", "已撤", "放射性"])
@pytest.mark.parametrize("joint", ["", "，"])
def test_a_cue_or_a_cause_needs_more_than_the_judges_word(normalizer, words, joint):
    text = f"肺炎{joint}{words}"
    assert not accepted(judged(normalizer, text, ("肺炎", "肺炎"), harmless=[words]))
    assert not accepted(judged(normalizer, text, (text, "肺炎")))


@pytest.mark.parametrize("text", ["否认肺炎，鑫淼病", "肺炎待排，鑫淼病", "父亲有肺炎；鑫淼病"])
@pytest.mark.parametrize("words", ["肺炎", "鑫淼病", "whole", "", "not there"])
def test_a_denied_doubted_or_relatives_disease_stays_so(normalizer, text, words):
    results = judged(normalizer, text, (text if words == "whole" else words, "肺炎"))
    assert not accepted(results)
    assert any(r.term == "肺炎" and r.status == "excluded" for r in results)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("间断性鑫淼肺炎", ["肺炎"]),
        ("鑫淼源性肺炎", ["肺炎"]),
        ("鑫淼胃、十二指肠溃疡", ["胃溃疡", "十二指肠溃疡"]),
    ],
)
def test_a_weak_cue_a_leading_cause_and_shared_words_can_be_explained(normalizer, text, terms):
    assert not accepted(normalizer.normalize([text])[0])
    assert accepted(judged(normalizer, text, *((text, term) for term in terms))) == terms


@pytest.mark.parametrize(
    "text", ["胎儿鑫淼肺炎", "陈旧性鑫淼肺炎", "老年性鑫淼白内障", "鑫淼肺炎术后"]
)
def test_a_word_that_moves_a_disease_cannot_be_explained_away(normalizer, text):
    term = "肺炎" if "肺炎" in text else "白内障"
    assert term not in accepted(judged(normalizer, text, (text, term)))


def test_the_judge_sees_the_open_words_and_may_give_them_to_a_settled_term(normalizer):
    text = "1.高血压 2.急性阑尾炎 3.慢性鑫淼炎 4.肺炎"
    [case] = normalizer.cases([text])
    assert case.open == ("慢性鑫淼炎",) and len(case.offers) > 10

    def waiting(term, **more):
        results = judged(normalizer, text, ("慢性鑫淼炎", term), **more)
        assert accepted(results) == ["高血压", "急性阑尾炎", "肺炎"]
        return len(results) - 3

    assert not waiting("肺炎")
    assert waiting("急性阑尾炎")
    assert waiting("肺炎", grade=TRUSTED.model_copy(update={"accept": 0.99}))


def test_settled_words_get_no_second_term(normalizer):
    text = "1.高血压 2.鑫淼病"
    assert judged(normalizer, text, ("高血压", "肺炎")) == judged(normalizer, text)


@pytest.mark.parametrize("pick", [("齁病", "肺炎"), ("哮鑫喘", "肺炎")])
def test_a_phrase_that_is_decided_inside_a_segment_stays_as_decided(normalizer, pick):
    text = "重度齁病，瞎写的，哮鑫喘"
    decided = Decided({"齁病": (DecidedCode("J45.9", "支气管哮喘", "present", 0, 2),)})
    [results] = normalizer.normalize([text], decided=decided, judge=Says([pick]))
    assert [(r.code, r.method) for r in results if r.start < 4] == [("J45.9", "decision")]


def test_a_contradiction_stands(normalizer):
    results = judged(normalizer, "慢性鑫淼阑尾炎", ("慢性鑫淼阑尾炎", "急性阑尾炎"))
    assert results[0].reason.startswith("contradiction")


def test_a_detail_that_the_text_denies_is_not_implied(normalizer):
    text = "鑫淼胃溃疡，无出血"
    assert not accepted(judged(normalizer, text, (text, "胃溃疡伴出血")))


def test_a_diagnosis_that_the_judge_leaves_out_or_calls_harmless_does_not_vanish(normalizer):
    results = judged(normalizer, "肺炎，哮喘，鑫淼楼", ("肺炎", "肺炎"), harmless=["哮喘，鑫淼楼"])
    assert [r.status for r in results if r.start == 3] == ["review"]


def test_a_name_is_looked_up_and_a_near_one_waits(normalizer):
    def coded(*pick):
        return [(r.term, r.status) for r in judged(normalizer, "鑫淼肺", ("鑫淼肺", *pick))]

    assert coded("J18.9 肺炎") == [("肺炎", "accepted")]
    assert coded("某种肺炎", {"code": "J18.9"}) == [("肺炎", "review")]
    assert coded("脾炎", {"code": "J18.9"}) == [(None, "no_match")]
    assert coded("火星热", {"code": "U99.9"}) == [(None, "no_match")]


def test_a_judge_that_only_suggests_gets_nothing_accepted(normalizer):
    grade = TRUSTED.model_copy(update={"standing": "suggests", "accept": None})
    [result] = judged(normalizer, "鑫淼病", ("鑫淼病", "肺炎"), grade=grade)
    assert (result.term, result.status) == ("肺炎", "review")


WORDS = st.sampled_from(
    ["肺炎", "否认", "哮喘", "，", "鑫淼", "待排", "胃溃疡", "伴出血", "？", "1.", ""]
)
TEXTS = st.lists(WORDS, max_size=6).map("".join)


@given(
    TEXTS,
    st.lists(st.tuples(TEXTS, TEXTS | st.text(max_size=8)), max_size=3),
    st.lists(TEXTS, max_size=2),
)
def test_any_verdict_gives_only_the_tables_codes_and_keeps_every_denial(
    normalizer, text, picks, harmless
):
    [local] = normalizer.normalize([text])
    results = judged(normalizer, text, *picks, harmless=harmless)
    termbase = normalizer.termbase
    assert all(r.code in termbase.codes[termbase.by_name[r.term]] for r in results if r.code)
    denied = {r.term for r in local if r.assertion == "negated" and r.term}
    assert denied <= {r.term for r in results if r.assertion == "negated"}
    assert denied.isdisjoint(accepted(results))
