"""What a bundle with no labels proposes: suggestions, equivalent names and a metastasis's cells."""

import pytest

from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.equivalents import closest
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold

TERMS = """
    C16.901 胃恶性肿瘤  C50.901 乳腺恶性肿瘤  C78.701 肝继发恶性肿瘤  C40.201 股骨恶性肿瘤
    M80000/6 转移性肿瘤  M80100/6 转移性癌  M81400/6 转移性腺癌  M80100/3 癌  M81400/3 腺癌
    Z51.002 恶性肿瘤放疗  Z51.003 放射治疗  Z51.101 恶性肿瘤术后化疗  Z51.208 化学治疗
    J06.902 急性上呼吸道感染  J06.903 上呼吸道感染  R63.0 食欲缺乏  R63.001 食欲不振
    T14.9 损伤  S89.901 小腿损伤  I63.905 多发性脑梗死  I63.906 腔隙性脑梗死  E87.101 低钠血症
    E87.601 低钾血症  E87.801 低氯血症  K22.9 食管未特指的疾病  I67.803 脑血管供血不足
""".split()  # noqa: SIM905
NAMES = TERMS[1::2]
TABLE = Termbase("x", NAMES, [[code] for code in TERMS[::2]])
LEXICON = Lexicon(Knowledge.shipped(), set(map(fold, NAMES)))


@pytest.fixture(scope="module")
def reader():
    return Reader.build(TABLE, Knowledge.shipped())


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("低钾钠氯", "低钠血症 低钾血症 低氯血症"),
        ("双侧多发的腔隙灶", "多发性脑梗死 腔隙性脑梗死"),
        ("脑干散在缺血", "脑血管供血不足"),
        ("额叶缺血缺氧", ""),
        ("左乳恶性肿瘤放疗", "乳腺恶性肿瘤 恶性肿瘤放疗"),
        ("髂骨放疗后", "放射治疗"),
        ("术后第三个周期化疗", "恶性肿瘤术后化疗"),
        ("左小腿外伤", "小腿损伤"),
        ("癌胚抗原偏高", ""),
    ],
)
def test_rules_offer_just_the_terms_meant(text, names):
    offered = {rewrite.text for rewrite in LEXICON.rewrite(text) if rewrite.source != "plain"}
    assert offered & set(NAMES) - {"化学治疗", "放射治疗"} <= set(names.split()) <= offered


def test_a_suggestion_does_not_account_for_its_words_as_a_pattern_does():
    loose = {r.text: r.loose for r in LEXICON.rewrite("食管可疑病变;化疗") if r.source == "pattern"}
    assert loose == {"食管未特指的疾病": True, "化学治疗": False}


@pytest.mark.parametrize(
    ("text", "name"),
    [("上感", "上呼吸道感染"), ("急性上感", "急性上呼吸道感染"), ("纳差", "食欲不振")],
)
def test_the_closest_name_with_a_full_code_stands_for_its_equivalents(reader, text, name):
    [reading] = reader.read(text)
    assert NAMES[closest(reading.terms[0], text, TABLE)] == name


def test_a_heading_loses_even_to_a_name_that_is_less_like_the_words():
    terms = [NAMES.index("食欲缺乏"), NAMES.index("食欲不振")]
    assert closest(terms, "食欲缺乏", TABLE) == terms[1]


@pytest.mark.parametrize(
    ("text", "morphology"),
    [
        ("胃癌，肝转移", "转移性癌"),
        ("胃腺癌，肝转移", "转移性腺癌"),
        ("股骨骨肉瘤，肝转移", "转移性肿瘤"),
        ("胃腺癌，股骨骨肉瘤，肝转移", "转移性肿瘤"),
    ],
)
def test_a_metastasis_takes_the_morphology_of_the_only_primary(reader, text, morphology):
    terms = reader.read(text)[-1].terms
    assert [NAMES[each[0]] for each in terms] == ["肝继发恶性肿瘤", morphology]


@pytest.mark.parametrize("primary", ["胃腺癌待排", "父亲胃腺癌", "排除胃腺癌"])
def test_a_metastasis_takes_no_cells_from_a_primary_that_is_not_affirmed(reader, primary):
    assert NAMES[reader.read(f"{primary}；肝转移")[-1].terms[1][0]] == "转移性肿瘤"
