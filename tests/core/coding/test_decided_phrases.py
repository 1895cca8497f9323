import pytest

from rrnorm_core.coding.decided import Applier, Decided, DecidedCode
from rrnorm_core.coding.status import DecidedBy
from rrnorm_core.coding.visit.patient import Patient
from rrnorm_core.coding.visit.stage import Row
from rrnorm_core.text.words import WordFinder


@pytest.fixture(scope="module")
def codes(normalizer):
    termbase = normalizer.termbase
    names = {c: name for name, own in zip(termbase.names, termbase.codes, strict=True) for c in own}

    def decided(*given, assertion="present"):
        return tuple(DecidedCode(code, names[code], assertion, 0, 2) for code in given)

    return decided


@pytest.fixture(scope="module")
def coded(normalizer, codes):
    phrases = {
        "齁病": codes("J45.9"),
        "hbx": codes("J45.9"),
        "冠心病pcx术后": codes("I25.1", "Z95.5"),
        "天气不好": (),
        "已排": (),
        "出血": codes("K92.2"),
        "肺炎跑掉": codes("J18.9", assertion="negated"),
        "下面长包": codes("D25.9"),
        "老毛病": (DecidedCode("K30.7", "消化不良", "present", 0, 3),),
    }

    def code(text, **columns):
        [results] = normalizer.normalize([text], decided=Decided(phrases), **columns)
        return [(r.code, r.status if r.status == "accepted" else r.reason) for r in results]

    return code


@pytest.mark.parametrize("text", ["HBX", "hbx。", "1.ＨＢＸ", " HBX；", "①齁病", "诊断：齁病"])
def test_a_phrase_is_the_same_however_it_is_typed(coded, text):
    assert coded(text) == [("J45.9", "accepted")]


@pytest.mark.parametrize(
    "text", ["冠心病PCX术后", "冠心病 PCX术后", "1、冠心病\u3000pcx术后。", "冠心病（PCX术后）"]
)
def test_a_space_or_a_bracket_does_not_divide_a_phrase(coded, text):
    assert coded(text) == [("I25.1", "accepted"), ("Z95.5", "accepted")]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("否认齁病", "negated"),
        ("HBX?", "uncertain"),
        ("HBX待查", "uncertain"),
        ("母亲患齁病", "family"),
        ("肺炎跑掉", "negated"),
        ("肺炎跑掉?", "negated"),
    ],
)
def test_the_texts_own_assertion_holds(coded, text, reason):
    assert coded(text)[0][1] == reason


def test_the_gate_still_reads_the_rest_of_the_text(coded):
    assert coded("1.高血压 2.齁病") == [("I10", "accepted"), ("J45.9", "accepted")]
    assert coded("齁病,瞎写的")[0][1].startswith("unknown_word")
    assert coded("高血压,肺炎跑掉")[0] == ("I10", "unclear_context")


def test_no_code_frees_its_neighbours_unless_it_may_be_a_cue(coded):
    assert coded("高血压,天气不好") == [("I10", "accepted"), (None, "decided_no_code")]
    assert coded("肺炎,已排")[0][1] != "accepted"


def test_a_decision_reaches_no_patient_whom_it_cannot_fit(coded):
    assert coded("下面长包", sexes=["女"]) == [("D25.9", "accepted")]
    assert coded("下面长包", sexes=["男"]) == [("D25.9", "sex_conflict")]


def test_a_phrase_whose_code_has_changed_returns_with_the_terms_new_code(coded):
    assert coded("老毛病") == [("K30", "stale_decision")]


def test_a_rows_decision_yields_only_to_a_conflict_that_its_coder_did_not_see(normalizer, codes):
    stage, applier = normalizer.visit_stage, Applier(normalizer.coder)

    def settled(code, rule, *others):
        rows = [Row("原文", tuple(applier.results("原文", codes(code), rule)))]
        rows += [Row(text, tuple(normalizer.normalize([text])[0])) for text in others]
        found = stage.settle(rows, stage.rules.facts(Patient.read("男")))
        return [(r.code, r.reason or r.status) for results in found for r in results]

    assert settled("D25.9", DecidedBy.ROW) == [("D25.9", "sex_conflict")]
    assert settled("D25.9", DecidedBy.CONFLICT_SEEN) == [("D25.9", "accepted")]
    assert settled("K80.2", DecidedBy.TEXT, "急性胆囊炎")[0] != ("K80.2", "accepted")
    assert settled("K80.2", DecidedBy.ROW, "急性胆囊炎") == [
        ("K80.2", "accepted"),
        ("K81.0", "accepted"),
    ]


def test_a_phrase_holds_inside_a_segment_whose_other_words_are_explained(coded):
    assert coded("重度齁病") == [("J45.9", "accepted")]
    assert coded("冠心病PCX术后HBX")[-1] == ("J45.9", "accepted")
    for text in ("齁病瞎写", "齁病疫苗", "AHBX"):
        assert all(status != "accepted" for _, status in coded(text)), text


def test_the_job_finds_a_phrase_that_only_brackets_set_apart(normalizer):
    lines = "\n".join(normalizer.phrases.held_by("COPD（HBX）"))
    assert WordFinder(["hbx"]).occurrences(lines)


def test_a_decided_fragment_still_holds_the_diagnosis_that_it_may_qualify(coded):
    assert coded("胃溃疡,出血")[0] != ("K25.9", "accepted")
