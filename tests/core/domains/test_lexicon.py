from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.decompose.query import RULES
from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.domains.zh.lexicon.sure import SureTumours
from rrnorm_core.domains.zh.lexicon.vocabulary import Vocabulary, folded_rows
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold

KNOWLEDGE = Knowledge.shipped()
VOCABULARY = Vocabulary(KNOWLEDGE)
NAMES = """
    胃恶性肿瘤 肺恶性肿瘤 右肺上叶恶性肿瘤 子宫颈恶性肿瘤 乳腺恶性肿瘤 结肠良性肿瘤 卵巢交界性肿瘤
    肝恶性肿瘤 肝继发恶性肿瘤 脑继发恶性肿瘤 骨继发恶性肿瘤 肺门继发恶性肿瘤 淋巴结继发恶性肿瘤
    纵隔淋巴结继发恶性肿瘤 子宫良性肿瘤 子宫平滑肌瘤 平滑肌瘤 癌 腺癌 鳞状细胞癌 腺泡癌 管状腺瘤
    转移性癌 转移性腺癌 恶性肿瘤术后化疗 恶性肿瘤复发 乳腺术后 胃术后 结肠造口状态 手指开放性损伤
    胫骨骨折 腓骨骨折 桡骨远端骨折 腰椎间盘突出 胸椎压缩性骨折 胸椎骨折 膝骨关节病 膝关节游离体
    高血压3级 心功能III级(NYHA分级) 孕38周 慢性肾脏病4期 冠状动脉粥样硬化性心脏病 额叶梗死
    系统性红斑狼疮 肺部感染 胃炎
"""
LEXICON = Lexicon(KNOWLEDGE, {fold(name) for name in NAMES.split()})
TUMOURS = SureTumours(KNOWLEDGE, Vocabulary(KNOWLEDGE))


def offered(text, lexicon=LEXICON):
    return {rewrite.text for rewrite in lexicon.rewrite(fold(text)) if rewrite.source != "plain"}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("胃窦低分化腺癌", "胃恶性肿瘤 腺癌"),
        ("右上肺鳞癌IIIb期", "右肺上叶恶性肿瘤 鳞状细胞癌"),
        ("左下肺癌", "肺恶性肿瘤 癌"),
        ("鳞癌(宫颈)", "子宫颈恶性肿瘤 鳞状细胞癌"),
        ("肺腺泡癌", "肺恶性肿瘤 腺泡癌"),
        ("肺癌;腺癌", "肺恶性肿瘤 腺癌"),
        ("乙状结肠管状腺瘤", "结肠良性肿瘤 管状腺瘤"),
        ("卵巢交界性囊腺瘤", "卵巢交界性肿瘤"),
        ("肺腺癌肝、脑转移", "肺恶性肿瘤 腺癌 肝继发恶性肿瘤 脑继发恶性肿瘤 转移性腺癌"),
        ("转移性肝癌", "肝继发恶性肿瘤 转移性癌"),
        ("肝癌伴转移", "肝恶性肿瘤 癌 转移性癌"),
        ("肺门、纵隔淋巴结转移", "淋巴结继发恶性肿瘤 纵隔淋巴结继发恶性肿瘤"),
        ("左乳癌术后化疗后复发", "乳腺恶性肿瘤 癌 乳腺术后 恶性肿瘤术后化疗 恶性肿瘤复发"),
        ("胃癌术前", "胃恶性肿瘤 癌"),
        ("横结肠造瘘术后", "结肠造口状态"),
        ("子宫肌瘤", "子宫平滑肌瘤"),
        ("左手示指刀伤", "手指开放性损伤"),
        ("右胫腓骨粉碎性骨折", "胫骨骨折 腓骨骨折"),
        ("左桡骨下端撕脱骨折", "桡骨远端骨折"),
        ("L4/5椎间盘膨出", "腰椎间盘突出"),
        ("T12椎体压缩骨折", "胸椎压缩性骨折"),
        ("左膝退变伴游离体", "膝骨关节病 膝关节游离体"),
        ("右额叶梗塞", "额叶梗死"),
        ("宫内孕38+2周", "孕38周"),
        ("慢性肾病Ⅳ期", "慢性肾脏病4期"),
        ("冠心病心功能三级", "冠状动脉粥样硬化性心脏病 心功能III级(NYHA分级)"),
        ("SLE合并肺部感染", "系统性红斑狼疮 肺部感染"),
    ],
)
def test_rules_reach_exactly_the_terms_meant(text, names):
    known = {fold(name) for name in NAMES.split()}
    assert offered(text) & known == {fold(name) for name in names.split()}


def test_an_abbreviation_inside_a_latin_word_is_not_read():
    assert "系统性红斑狼疮" not in offered("sleep apnea")


def test_a_site_does_not_reach_a_distant_disease():
    assert offered("胃窦炎") == {"胃炎"}
    assert not offered("胃镜下所见未予详细描述之炎")


def test_a_rewrite_spans_the_words_that_it_stands_for():
    text = "头晕;左手示指刀伤"
    (rewrite,) = (r for r in LEXICON.rewrite(text) if r.text == "手指开放性损伤")
    assert text[rewrite.start : rewrite.end] == "左手示指刀伤"


@pytest.mark.parametrize(
    ("text", "site", "morphology"),
    [
        ("宫颈鳞癌", "子宫颈恶性肿瘤", "鳞状细胞癌"),
        ("右肺上叶低分化腺癌iv期", "右肺上叶恶性肿瘤", "腺癌"),
        ("胃窦癌", "胃恶性肿瘤", "癌"),
        ("肋骨转移癌", "骨继发恶性肿瘤", "转移性癌"),
    ],
)
def test_one_organ_with_one_tumour_is_sure(text, site, morphology):
    sites, morphologies = TUMOURS.read(text)
    assert site in sites
    assert morphology in morphologies


def test_a_sure_site_never_widens_past_its_organ():
    assert "肾恶性肿瘤" not in TUMOURS.read("肾盂癌")[0]


@pytest.mark.parametrize(
    "text",
    [
        *("骨癌", "脑癌", "癌", "转移性肝癌", "继发性肺癌", "宫颈原位癌", "乳腺皮肤癌", "肺癌术后"),
        *("肺癌骨转移", "食管贲门癌", "胃癌前病变", "肺门淋巴结癌", "肝受侵", "胃癌筛查", ""),
    ],
)
def test_a_doubtful_tumour_is_not_sure(text):
    assert TUMOURS.read(text) == []


def test_a_hospital_extends_the_rules_with_rows(tmp_path):
    (tmp_path / "sites.tsv").write_text("二拇哥\t=示指\n", encoding="utf-8")
    (tmp_path / "aliases.tsv").write_text("肺部感染\t肺感\n", encoding="utf-8")
    lexicon = Lexicon(Knowledge.shipped(extra=tmp_path), {"手指开放性损伤", "肺部感染"})
    assert offered("二拇哥割伤;肺感", lexicon) == {"手指开放性损伤", "肺部感染"}


def test_a_broken_pattern_is_named(tmp_path):
    (tmp_path / "patterns.tsv").write_text("孕\t孕(\t妊娠状态\n", encoding="utf-8")
    with pytest.raises(RrnormError, match=r"patterns\.tsv.*孕"):
        Lexicon(Knowledge([tmp_path]))


def test_a_domain_without_tables_offers_nothing():
    lexicon = Lexicon(Knowledge([]))
    assert lexicon.rewrite("宫颈鳞癌") == []
    assert SureTumours(Knowledge([]), Vocabulary(Knowledge([]))).read("宫颈鳞癌") == []


def test_no_name_is_an_alias_of_two_diagnoses():
    names = Counter(name for row in folded_rows(KNOWLEDGE, "aliases") for name in set(row))
    assert [name for name, count in names.items() if count > 1] == []


def test_tables_refer_only_to_listed_words():
    sites = {site for row in VOCABULARY.fused.values() for site in row}
    sites |= {site for row in folded_rows(KNOWLEDGE, "tumour_organs") for site in row[1:]}
    sites |= {tumour.site for tumour in VOCABULARY.tumours.values()}
    diseases = {tumour.disease for tumour in VOCABULARY.tumours.values()}
    assert sites - set(VOCABULARY.sites.standard) == {""}
    assert diseases - set(VOCABULARY.diseases.standard) == {""}
    assert {fold(word) for word in KNOWLEDGE.words("tumour_asides")} <= set(VOCABULARY.kinds)


@pytest.mark.parametrize("lexicon", [LEXICON, Lexicon(KNOWLEDGE)], ids=["names", "no names"])
@given(st.lists(st.sampled_from(sorted(VOCABULARY.kinds)) | st.text(max_size=2), max_size=10))
def test_any_text_gives_distinct_rewrites_within_it(lexicon, words):
    text = fold("".join(words))
    rewrites = lexicon.rewrite(text)
    assert len({rewrite.text for rewrite in rewrites}) == len(rewrites)
    for rewrite in rewrites:
        assert rewrite.text and rewrite.source in RULES
        assert 0 <= rewrite.start < rewrite.end <= len(text)
    assert all(spellings and all(spellings) for spellings in TUMOURS.read(text))
