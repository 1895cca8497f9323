"""The gate, through a bundle whose ranker is trusted at any score, so that only the gate holds."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rrnorm_core import Normalizer, build
from rrnorm_core.match.proposal import Match
from rrnorm_core.text.segments import Segment

MORE = {
    "急性ST段抬高型心肌梗死": "I21.300",
    "急性前壁心肌梗死": "I21.000",
    "营养不良": "E46.x00",
    "重度蛋白质-能量营养不良": "E43.x00",
    "肝结核": "A18.814",
    "肝炎": "K75.901",
    "胫骨骨折": "S82.201",
    "腓骨骨折": "S82.401",
    "骨肉瘤": "M91800/3",
    "关节炎和肌肉骨骼系统和结缔组织其他疾病家族史": "Z82.600",
    "糖尿病家族史": "Z83.300",
    "鞍鼻": "M95.002",
    "肝损伤": "S36.100",
    "心绞痛": "I20.900",
    "酒精性肝炎": "K70.100",
    "供肝者": "Z52.600",
    "脑积水": "G91.900",
    "胎儿宫内窘迫": "O36.300",
    "胎儿畸形": "O35.800",
    "面部烧伤": "T20.003",
    "瘢痕挛缩": "L90.502",
    "酒精性肝硬化": "K70.300",
    "周围神经病": "G62.901",
    "药物不良反应": "T88.700",
    "骨折术后": "Z98.800",
    "重叠综合征": "M35.100",
}


@pytest.fixture(scope="module")
def gated(tmp_path_factory, demo_termbase):
    folder, demo = tmp_path_factory.mktemp("gate"), demo_termbase.read_text("utf-8")
    more = "".join(f"{code}\t{name}\n" for name, code in MORE.items() if f"\t{name}\n" not in demo)
    (folder / "table.tsv").write_text(demo + more, "utf-8")
    build(folder / "table.tsv", "gate", folder / "bundle")
    normalizer = Normalizer.load(folder / "bundle")
    normalizer.calibration = replace(normalizer.calibration, accept=0)
    return normalizer


def accepted(normalizer, text, **options):
    [results] = normalizer.normalize([text], **options)
    return [result.code[:3] for result in results if result.status == "accepted"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("肺炎，已排", "已排"),
        ("高血压 否", "否"),
        ("高血压=N", "N"),
        ("高血压：0", "0"),
        ("高血压：-", "-"),
        ("□高血压", "□"),
        ("肾结石，已碎石排净", "已"),
        ("1.肺炎 2.痛风 统统不作数", "不作数"),
        ("瞎猜的：\n1.肺炎\n2.痛风", "瞎猜"),
        ("1.肺炎 2.痛风 3.以上纯属瞎猜", "瞎猜"),
    ],
)
def test_an_unknown_word_holds_what_it_may_bear_on_and_is_quoted(gated, text, words):
    [results] = gated.normalize([text])
    coded = [result for result in results if result.method in ("exact", "alias")] or results[:1]
    assert not accepted(gated, text)
    assert all(r.reason.startswith("unknown_word: ") and words in r.reason for r in coded)
    assert not any(result.sure_code for result in results)


@pytest.mark.parametrize(
    "text",
    [
        "以下诊断已排除：\n1.肺炎\n2.痛风",
        "否认：高血压\n痛风",
        "既往史：\n肺炎\n急性阑尾炎",
        "肺炎，痛风，已排除",
        "1.肺炎 2.痛风均待排",
        "考虑肺炎，痛风",
        "胃癌前病变",
        "胃癌，肿瘤已排除",
        "肺炎；否认肺炎",
        "先天性鞍鼻",
        "既无发热也无咳嗽",
        "AS",
        "肝损伤",
        "父亲肺癌待排",
        "同事糖尿病",
        "父亲骨肉瘤",
        "否认糖尿病家族史",
    ],
)
def test_nothing_is_accepted(gated, text):
    assert not accepted(gated, text)


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("急性前壁ST段抬高型心肌梗死", "I21.3"),
        ("心绞痛，不稳定", "I20.9"),
        ("重度营养不良", "E46"),
        ("肝炎、结核", "A18"),
        ("右乳癌 pTisN0M0", "C50"),
        ("酒精性肝炎和肝硬化", "K74"),
        ("甲状腺功能亢进症，肺炎治疗十年继发", "E05"),
        ("入院诊断：肺炎 修正诊断：肺结核", "J18"),
        ("高血压，继发于甲状腺功能亢进症", "I10"),
    ],
)
def test_a_code_that_other_words_would_change_waits(gated, text, wrong):
    [results] = gated.normalize([text])
    assert not [r for r in results if r.status == "accepted" and r.code.startswith(wrong)]


@pytest.mark.parametrize(
    ("text", "categories"),
    [
        ("1.高血压 2.鑫淼焱垚 3.痛风", ["I10", "M10"]),
        ("1.高血压 2.鑫淼焱垚", ["I10"]),
        ("主要诊断：高血压 其他诊断：无", ["I10"]),
        ("胃溃疡，无出血", ["K25"]),
        ("胆囊小结石", ["K80"]),
        ("肝硬化，Child-Pugh B级", ["K74"]),
        ("发热，原因不明", ["R50"]),
        ("母亲有糖尿病", ["Z83"]),
        ("a.高血压 b.痛风", ["I10", "M10"]),
    ],
)
def test_what_is_understood_is_accepted(gated, text, categories):
    assert accepted(gated, text) == categories


@pytest.mark.parametrize(
    "label",
    [
        "【手术可能出现的意外】",
        "（手术风险）",
        "【不良反应】",
        "【已排除】",
        "[家族史]",
        "1.【待排】",
        "高血压【其母】",
        "1.高血压 【家属】2.",
        "供肝者：",
        "胎儿畸形：",
        "肝移植供体，",
        "预防 ",
        "家族史\n",
        "家族史：\n其他：",
        "否认：高血压；其他：",
        "否认以下疾病。",
        "手术并发症\n",
    ],
)
def test_a_label_that_is_not_understood_or_not_the_patients_governs_its_whole_list(gated, label):
    assert not {"J18", "M10", "N20"}.intersection(accepted(gated, f"{label}肺炎；痛风；肾结石"))


@pytest.mark.parametrize("label", ["【出院诊断】", "[I10]", "（左侧）", "胃镜：", "其他："])
def test_a_harmless_label_governs_nothing(gated, label):
    assert accepted(gated, f"{label}肾结石；肺炎；痛风") == ["N20", "J18", "M10"]


@pytest.mark.parametrize("answer", ["：/", "：\\", "：--", "：*", "：…", "：", "（0）", " /"])
@pytest.mark.parametrize("form", ["痛风{}；肺炎：有；肾结石：有", "肺炎：有；痛风{}；肾结石：有"])
def test_a_forms_sign_holds_what_it_answers_wherever_it_stands(gated, form, answer):
    assert "M10" not in accepted(gated, form.format(answer))


def test_a_forms_sign_keeps_to_its_numbered_item(gated):
    assert accepted(gated, "1.肺炎 2.痛风：/ 3.肾结石") == ["J18", "N20"]


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("面部烧伤，五年前，现为瘢痕挛缩", "T20"),
        ("胫骨骨折（2015年）", "S82"),
        ("胫骨骨折，2015年", "S82"),
        ("胫骨骨折3年", "S82"),
        ("胫骨骨折；高血压；畸形愈合", "S82"),
        ("胫骨骨折，X线未见骨折线", "S82"),
        ("脑积水（宫内胎儿，孕28周）", "G91"),
        ("痛风（中医病名，西医为肺炎）", "M10"),
        ("肺炎，修正为肺结核", "J18"),
        ("初诊：肺炎；确诊：肺结核", "J18"),
        ("胃癌，术后病理：胃溃疡", "C16"),
    ],
)
def test_a_later_clause_of_time_or_context_holds_its_host(gated, text, wrong):
    assert wrong not in accepted(gated, text)


@pytest.mark.parametrize("text", ["胫骨骨折，高血压10年", "胫骨骨折3天", "胫骨骨折 2024年3月1日"])
def test_a_fresh_injury_is_not_held_by_any_time(gated, text):
    assert "S82" in accepted(gated, text)


@pytest.mark.parametrize("text", ["父亲肺癌待排", "糖尿病家族史？", "既往肺结核？"])
def test_the_inpatient_rule_counts_only_the_patients_own_present_suspicions(gated, text):
    assert not accepted(gated, text, suspected="inpatient")


def test_a_bone_without_a_term_does_not_vanish(gated):
    [results] = gated.normalize(["右胫腓骨开放性粉碎性骨折"])
    names = "".join(result.term or "" for result in results)
    assert ("胫骨" in names and "腓骨" in names) or "no_match" in {r.status for r in results}


@pytest.mark.parametrize(
    ("plain", "text", "category"),
    [
        ("①肺炎②痛风③高血压", "①肺炎②痛风③高血压，其中②经化验否定", "M10"),
        ("①肺炎②痛风③高血压", "①肺炎②痛风③高血压，②经化验否定", "M10"),
        ("1.肺炎 2.痛风 3.高血压", "1.肺炎 2.痛风 3.第一个不作数 4.高血压", "J18"),
        ("1.周围神经病 2.药物不良反应", "周围神经病，药物不良反应", "G62"),
        ("周围神经病", "周围神经病，长春新碱化疗的毒副反应", "G62"),
        ("左胫骨骨折2天", "左胫骨骨折术后5年", "S82"),
        ("左胫骨骨折", "左胫骨骨折术后3个月", "S82"),
    ],
)
def test_words_that_cite_blame_or_date_a_diagnosis_hold_it(gated, plain, text, category):
    assert category in accepted(gated, plain)
    assert category not in accepted(gated, text)


@pytest.mark.parametrize("first", ["支气管哮喘慢性阻塞性肺疾病", "肝炎胆管炎"])
def test_an_overlap_of_other_diseases_is_not_that_of_connective_tissue(gated, first):
    assert "M35" not in accepted(gated, f"{first}重叠综合征")


def test_a_tumour_of_two_lobes_does_not_take_the_code_of_one(gated):
    one, two = gated.normalize(["右肺下叶鳞癌", "右肺中下叶鳞癌"])
    assert ("C34.3", "accepted") in [(result.code, result.status) for result in one]
    assert ("C34.3", "accepted") not in [(result.code, result.status) for result in two]


ACCEPTED = [
    "高血压",
    "左侧肾结石",
    "胆囊小结石",
    "胃窦低分化腺癌",
    "房颤",
    "肺炎；痛风",
    "1.肺炎 2.痛风",
]
UNKNOWN = st.text("鑫淼焱垚没不未非假吧啦俺咱伪勿莫", min_size=1, max_size=4) | st.sampled_from(
    ["nope", "×", "作废", "说不准", "他爹的"]
)
PLACES = [
    *(f"{{word}}{gap}{{text}}" for gap in ("", " ", "，", "；", "：", "：\n", "\n")),
    *(f"{{text}}{gap}{{word}}" for gap in ("", " ", "，", "；", "：", "。", "\n")),
    "{text}（{word}）",
    "（{word}）{text}",
]


@settings(max_examples=400)
@given(st.sampled_from(ACCEPTED), UNKNOWN, st.sampled_from(PLACES))
def test_an_unknown_word_before_after_or_over_a_diagnosis_never_leaves_it_accepted(
    gated, text, word, place
):
    assert accepted(gated, text)
    assert not accepted(gated, place.format(word=word, text=text))


@pytest.mark.parametrize("cue", ["待排", "待除外", "不除外"])
def test_a_doubt_between_two_diseases_may_be_meant_for_either(gated, cue):
    assert not accepted(gated, f"肺炎{cue}高血压")
    assert accepted(gated, f"肺炎，{cue}高血压") == ["J18"]
    assert accepted(gated, f"头痛{cue}高血压") == ["R51"]


@pytest.mark.parametrize("text", ["痛风伴破溃", "痛风药物性溃疡", "痛风饮食", "痛风伴瘤变"])
def test_what_follows_a_name_may_move_it_to_another_category(gated, text):
    segment = Segment(text, tuple(range(len(text))), 0, len(text))
    term = gated.termbase.by_name["痛风"]
    match = Match(
        term=term,
        method="ranker",
        segments=(segment,),
        start=0,
        end=2,
        confidence=1,
        confident=True,
    )
    [words] = gated.accountant.account(segment, [match]).against
    assert words.doubt == "unexplained_word"
