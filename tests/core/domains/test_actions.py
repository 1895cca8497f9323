import pytest

from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import fold

NAMES = """
    肾病损切除术 腹腔镜下肾病损切除术 肾上腺病损切除术 外耳病损切除术 骨盆病损切除术 尿道病损切除术
    经尿道膀胱病损切除术 胫骨内固定装置去除术 腓骨内固定装置去除术 胫骨内固定术 直肠前切除术
    腰椎间盘切除术 腹腔镜下直肠前切除术 闭合性(经皮)[针吸]肝活组织检查
"""
LEXICON = Lexicon(Knowledge.shipped("zh_procedure"), {fold(name) for name in NAMES.split()})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("左肾肿瘤剜除术", "肾病损切除术"),
        ("右肾上腺腺瘤摘除", "肾上腺病损切除术"),
        ("后腹腔镜下左肾囊肿切除", "腹腔镜下肾病损切除术"),
        ("左肾肿物切除术(腹腔镜)", "腹腔镜下肾病损切除术"),
        ("腹腔镜Dixon术+肾肿物切除", "腹腔镜下直肠前切除术 腹腔镜下肾病损切除术"),
        ("Dixon术+腹腔镜肾肿物切除", "直肠前切除术 腹腔镜下肾病损切除术"),
        ("右耳垂肿物切除", "外耳病损切除术"),
        ("髂骨肿瘤刮除术", "骨盆病损切除术"),
        ("经尿道膀胱肿瘤电切", "经尿道膀胱病损切除术"),
        ("经尿道肿物切除", ""),
        ("左胫腓骨钢板取出术", "胫骨内固定装置去除术 腓骨内固定装置去除术"),
        ("胫骨平台骨折螺钉内固定术", "胫骨内固定术"),
        ("腹腔镜中转开腹肾肿物切除", "肾病损切除术"),
        ("腹腔镜探查+开腹肾肿物切除", "肾病损切除术"),
        ("颈椎间盘切除术", ""),
        ("肝脏穿刺活检", "闭合性(经皮)[针吸]肝活组织检查"),
        ("肾探查+肿物切除", ""),
    ],
)
def test_an_action_takes_its_site_and_route(text, names):
    found = {r.text for r in LEXICON.rewrite(fold(text)) if r.source == "operation"}
    assert found == set(map(fold, names.split()))


def test_a_faulty_row_is_named(tmp_path):
    (tmp_path / "actions.tsv").write_text("切(\t{}切除术\n", encoding="utf-8")
    with pytest.raises(RrnormError, match=r"actions\.tsv: the row for 切"):
        Lexicon(Knowledge([tmp_path]))
