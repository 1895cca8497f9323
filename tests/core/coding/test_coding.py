from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.gate import Gate
from rrnorm_core.domains.zh.accountant import ChineseAccountant
from rrnorm_core.domains.zh.vetoes import Vetoes
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.proposal import Match, Proposal
from rrnorm_core.match.reading import Reading
from rrnorm_core.results import Assertion
from rrnorm_core.termbase.insurance import Insurance
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.segments import Segment, Stance

KNOWLEDGE = Knowledge.shipped()
VETOES = Vetoes(KNOWLEDGE)
CODES = {
    "百日咳": "A37 A37.9 A37.901",
    "其他百日咳": "A37.8",
    "支气管败血性杆菌百日咳": "A37.801",
    "肺炎": "J18.900",
    "社区肺炎": "J18.900x001",
    "特发性高血压": "I10.x",
    "高血压": "I10xx02",
    "肝硬化": "K74.1 K74.609",
    "避孕环移位": "T83.303 T83.304",
    "他病引起的中耳炎": "H67*",
    "结核性脑膜炎": "A17.000+G01*",
    "肝细胞癌": "C22.001 M817000/3",
    "胆管细胞癌": "C22.101M81600/3",
    "恶性肿瘤": "C80.x00 M80000/3",
    "肾囊肿": "",
    "肾移植状态": "Z94.000",
    "糖尿病家族史": "Z83.300",
    "胆囊手术": "51.2",
    "胆囊切除术": "51.2200",
    "Asthma": "D001249",
}
TERMBASE = Termbase("test", list(CODES), [codes.split() for codes in CODES.values()], {"低压高": 6})
CODER = Coder(TERMBASE, KNOWLEDGE)


STANCES = {
    "present": Stance(),
    "negated": Stance(whether="denied"),
    "uncertain": Stance(whether="doubted"),
    "history": Stance(when="past"),
    "family": Stance(whose="relative"),
}


def match(name, assertion="present", evidence=None, start=0, method="exact", **changes):
    text = fold(evidence or name)
    end = start + len(text)
    found = Match(
        term=TERMBASE.by_name[name],
        method=method,
        segments=(Segment(text, tuple(range(start, end)), start, end, STANCES[assertion]),),
        start=start,
        end=end,
        confidence=0.99,
        confident=True,
        whole=method != "ranker",
    )
    return replace(found, **changes)


def gated(matches, suspected="exclude", coder=CODER):
    readings = [Reading(match.segments[0]) for match in matches]
    gate = Gate(coder, ChineseAccountant(TERMBASE, KNOWLEDGE))
    return gate.results(Proposal(matches[0].segments[0].text, readings, matches), suspected)


@pytest.mark.parametrize(
    ("name", "code", "reason"),
    [
        ("百日咳", "A37.901", None),
        ("肝硬化", "K74.609", None),
        ("肺炎", "J18.900", None),
        ("结核性脑膜炎", "A17.000+G01*", None),
        ("胆管细胞癌", "C22.101M81600/3", None),
        ("胆囊切除术", "51.2200", None),
        ("Asthma", "D001249", None),
        ("其他百日咳", "A37.8", "heading"),
        ("特发性高血压", "I10.x", "heading"),
        ("胆囊手术", "51.2", "heading"),
        ("避孕环移位", "T83.303", "tie"),
        ("他病引起的中耳炎", "H67*", "lone_asterisk"),
        ("肾囊肿", None, "no_code"),
    ],
)
def test_only_one_reportable_code_is_accepted(name, code, reason):
    [result] = gated([match(name)])
    assert (result.code, result.role, result.reason) == (code, "diagnosis", reason)
    assert result.status == ("review" if reason else "accepted")


def test_a_tie_and_the_runners_up_are_alternatives():
    [result] = gated([match("避孕环移位", alternatives=((0, 0.1),))])
    assert [each.code for each in result.alternatives] == ["T83.304", "A37.901"]


def test_each_role_gets_a_code():
    results = gated([match("肝细胞癌")])
    assert [(r.role, r.code) for r in results] == [
        ("diagnosis", "C22.001"),
        ("morphology", "M817000/3"),
    ]


def test_a_tumour_of_no_site_gives_way_to_one_with_a_site():
    results = gated([match("胆管细胞癌"), match("恶性肿瘤")])
    assert [result.code for result in results] == ["C22.101M81600/3", "M80000/3"]


@pytest.mark.parametrize(
    ("name", "assertion", "suspected", "status"),
    [
        ("肺炎", "negated", "inpatient", "excluded"),
        ("肺炎", "uncertain", "exclude", "excluded"),
        ("肺炎", "uncertain", "inpatient", "accepted"),
        ("肺炎", "history", "inpatient", "excluded"),
        ("肺炎", "family", "exclude", "excluded"),
        ("肾移植状态", "history", "exclude", "accepted"),
        ("肾移植状态", "family", "exclude", "excluded"),
        ("糖尿病家族史", "family", "exclude", "accepted"),
        ("糖尿病家族史", "negated", "exclude", "excluded"),
    ],
)
def test_status_follows_the_assertion_and_keeps_it(name, assertion, suspected, status):
    [result] = gated([match(name, assertion=assertion)], suspected)
    assert (result.status, result.assertion) == (status, assertion)
    assert CODER.status(assertion, result.code, suspected) == (status, result.reason)


def test_a_repeat_keeps_the_stronger_result():
    weak = match("肺炎", confident=False, confidence=None)
    assert gated([weak])[0].reason == "uncalibrated"
    results = gated([weak, match("肺炎", start=5), match("肺炎", assertion="family")])
    assert [(r.status, r.start) for r in results] == [("excluded", 0), ("accepted", 5)]


def test_a_contradiction_sends_even_a_sure_match_to_review_unless_it_is_an_alias():
    assert gated([match("高血压", evidence="低血压")])[0].status == "review"
    assert gated([match("高血压", evidence="低压高")])[0].status == "accepted"


@pytest.mark.parametrize(
    ("text", "name", "axis"),
    [
        ("1型糖尿病", "2型糖尿病", "type"),
        ("Ⅱ型糖尿病", "1型糖尿病", "type"),
        ("慢性丙肝", "慢性乙型病毒性肝炎", "type"),
        ("三度房室传导阻滞", "Ⅱ度房室传导阻滞", "grade"),
        ("高血压3级极高危", "高血压病3级（高危）", "grade"),
        ("ckd3b期", "慢性肾脏病5期", "grade"),
        ("亚急性甲状腺炎", "急性甲状腺炎", "course"),
        ("急性胃炎慢性咽炎", "急性咽炎", "course"),
        ("腮腺良性肿瘤", "腮腺恶性肿瘤", "behaviour"),
        ("宫颈原位癌", "子宫颈恶性肿瘤", "behaviour"),
        ("继发性高血压", "原发性高血压", "origin"),
        ("胃癌肝转移", "肝恶性肿瘤", "origin"),
        ("低钾高钠血症", "高钾血症", "direction"),
        ("甲状腺功能减退", "甲状腺功能亢进症", "direction"),
        ("左束支传导阻滞", "右束支传导阻滞", "side"),
        ("肾上腺囊肿", "肾囊肿", "site"),
        ("输卵管积水", "输尿管积水", "site"),
        ("胸椎骨折", "腰椎骨折", "site"),
        ("下消化道出血", "上消化道出血", "site"),
        ("非霍奇金淋巴瘤", "霍奇金淋巴瘤", "negation"),
        ("稳定型心绞痛", "不稳定型心绞痛", "negation"),
        ("胃溃疡无出血", "胃溃疡伴出血", "negation"),
        ("股骨颈骨折,病理性", "股骨颈骨折", "cause"),
        ("跖骨应力性骨折", "跖骨骨折", "cause"),
        ("习惯性肩关节脱位", "肩关节脱位", "cause"),
    ],
)
def test_a_contradiction_is_named(text, name, axis):
    assert VETOES.reason(name, text, guessed=False) == f"contradiction_{axis}"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("糖尿病", "2型糖尿病"),
        ("糖尿病2年", "2型糖尿病"),
        ("糖尿病肾病", "1型糖尿病性肾病"),
        ("高血压3年", "高血压3级"),
        ("胆囊结石", "胆囊结石伴胆囊炎"),
        ("腹股沟疝", "单侧或未特指的腹股沟疝，伴有梗阻"),
        ("胰腺炎", "急性胰腺炎"),
        ("肺肿物", "肺恶性肿瘤"),
        ("肺肿瘤", "肺恶性肿瘤"),
        ("肝癌", "肝继发恶性肿瘤"),
        ("胃癌", "胃窦恶性肿瘤"),
        ("肺癌", "左肺恶性肿瘤"),
        ("胃溃疡", "胃溃疡伴出血"),
        ("贫血", "缺铁性贫血"),
        ("肺炎", "新生儿肺炎"),
        ("骨折", "股骨骨折"),
    ],
)
def test_the_ranker_may_not_add_detail(text, name):
    assert VETOES.reason(name, text, guessed=True) == "unstated_detail"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("左乳癌", "乳腺恶性肿瘤"),
        ("肺癌肝转移", "肝继发恶性肿瘤"),
        ("肝癌伴肝转移", "肝恶性肿瘤"),
        ("二型糖尿病", "2型糖尿病"),
        ("心功能2-3级", "心功能Ⅲ级"),
        ("慢性肾脏病ckd5", "慢性肾脏病5期"),
        ("结肠管状腺瘤", "结肠良性肿瘤"),
        ("慢性支气管炎急性发作", "慢性支气管炎"),
        ("胆囊结石无胆囊炎", "胆囊结石不伴有胆囊炎"),
        ("支气管炎", "支气管炎,未特指为急性或慢性"),
        ("高血压", "特发性(原发性)高血压"),
    ],
)
def test_what_the_text_gives_in_other_words_is_not_vetoed(text, name):
    assert VETOES.reason(name, text, guessed=True) is None


def test_a_domain_without_tables_vetoes_nothing(tmp_path):
    assert Vetoes(Knowledge([tmp_path])).reason("Asthma", "wheezing", guessed=True) is None


WORDS = st.lists(
    st.sampled_from([*"左右高低非不伴肝肾癌炎型级期2()[],", "急性", "慢性", "转移", "Ⅱ"]),
    min_size=1,
).map("".join)


@settings(derandomize=True, deadline=None)
@given(WORDS)
def test_a_name_never_vetoes_itself(name):
    assert VETOES.reason(name, name, guessed=True) is None


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(list(CODES)), st.sampled_from(get_args(Assertion)), st.booleans(), WORDS)
def test_accepted_means_trusted_coded_and_not_in_doubt(name, assertion, trusted, evidence):
    found = match(name, assertion=assertion, confident=trusted, evidence=evidence, method="ranker")
    for result in gated([found]):
        assert (result.status == "accepted") == (result.reason is None)
        if result.status == "accepted":
            assert trusted and result.code and assertion not in ("negated", "uncertain")


def test_results_carry_the_insurance_code_and_flags(tmp_path):
    (tmp_path / "walk.dat").write_text("J18.900 J18.900\nI10xx02 I10.x00x002\n")
    (tmp_path / "grey.txt").write_text("J18.900\n")
    Insurance.read(tmp_path / "walk.dat", tmp_path / "grey.txt", TERMBASE).save(tmp_path / "i.json")
    coder = Coder(TERMBASE, KNOWLEDGE, Insurance.load(tmp_path / "i.json"))
    results = gated([match("肺炎"), match("高血压"), match("肝细胞癌")], coder=coder)
    assert [(r.insurance_code, r.insurance_flag) for r in results] == [
        ("J18.900", "grey"),
        ("I10.x00x002", None),
        (None, "gap"),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("J18.900 J18.900\nC50.902 C50.902\nK29.400 K29.400\n", "another edition"),
        ("J18.900 J18.900\nI10.x00x002 I10xx02\n", "direction"),
        ("医保编码,国临编码,国临名称\nJ18.900,J18.900,重症肺炎\n", "another edition"),
        ("code,name\nJ18.900,肺炎\n", "two columns of codes"),
    ],
)
def test_a_crosswalk_for_another_edition_is_refused(tmp_path, content, cause):
    (tmp_path / "walk.csv").write_text(content, encoding="utf-8")
    with pytest.raises(RrnormError, match=cause):
        Insurance.read(tmp_path / "walk.csv", None, TERMBASE)
