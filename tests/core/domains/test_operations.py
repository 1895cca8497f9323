from random import Random

import pytest

from rrnorm_core import Normalizer
from rrnorm_core.domains.zh.operations.accountant import OperationAccountant
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.proposal import Match
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.segments import Segment
from vocabularies import OPERATIONS, build_bundle

TABLE = OPERATIONS | {
    "01.2413": "颅骨去骨瓣减压术",
    "01.3910": "脑血肿切开引流术",
    "17.1100": "腹腔镜腹股沟直疝修补术，伴有移植物或假体",
    "28.2x00": "扁桃体切除术不伴腺样增殖体切除术",
    "32.5900": "全肺切除术",
    "32.5901": "全肺切除术伴纵隔淋巴结清扫术",
    "40.5914": "纵隔淋巴结清扫术",
    "54.1100": "开腹探查术",
    "45.4102": "横结肠病损切除术",
    "45.4302": "内镜下结肠病损切除术",
    "41.5x00": "全脾切除术",
    "50.2200": "部分肝切除术",
    "50.9101": "经皮肝穿刺引流术",
    "51.1000": "内镜逆行胰胆管造影[ERCP]",
    "51.2100": "部分胆囊切除术",
    "51.8503": "内镜下十二指肠乳头肌切开术(EST)",
    "51.8600": "内镜下鼻胆引流管置入",
    "53.0000": "单侧腹股沟疝修补术",
    "79.3602": "腓骨骨折切开复位内固定术",
    "81.6601": "经皮椎体球囊扩张成形术",
    "94.2702": "电休克疗法[EST]",
}
TERMBASE = Termbase("x", list(TABLE.values()), [[code] for code in TABLE])
ACCOUNTANT = OperationAccountant(TERMBASE, Knowledge.shipped("zh_procedure"))


@pytest.fixture(scope="module")
def operations(tmp_path_factory):
    return Normalizer.load(build_bundle(tmp_path_factory.mktemp("operations"), TABLE.items()))


def doubt(text, name, context=""):
    """Why the gate would hold back a term of which the ranker is sure."""
    text = fold(text)
    segment = Segment(text, tuple(range(len(text))), 0, len(text), context=context)
    place = {"segments": (segment,), "start": 0, "end": len(text)}
    term = TERMBASE.by_name[name]
    match = Match(term=term, method="ranker", confidence=1.0, confident=True, **place)
    (words,) = ACCOUNTANT.account(segment, [match]).against
    return ACCOUNTANT.contradiction(match) or (
        words and f"{words.doubt}: {text[slice(*words.span)]}"
    )


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("全麻下经腹腔镜行阑尾摘除术", "腹腔镜下阑尾切除术"),
        ("右侧肾上腺嗜铬细胞瘤切除术((07.2100))", "肾上腺病损切除术"),
        ("左股骨颈骨折术后空心钉取出术", "股骨内固定装置去除术"),
        ("左股骨骨折切开复位内固定术后钢板取出", "股骨内固定装置去除术"),
        ("L1椎体PKP术", "经皮椎体球囊扩张成形术"),
        ("腹腔镜中转开腹胆囊切除术", "胆囊切除术"),
        ("脾切除", "全脾切除术"),
    ],
)
def test_words_that_change_no_code_hold_nothing_back(text, name):
    assert not doubt(text, name)


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("腹腔镜阑尾摘除", "阑尾切除术", "unused_qualifier: 腹腔镜"),
        ("腹腔镜左腹股沟疝修补", "单侧腹股沟疝修补术", "unused_qualifier: 腹腔镜"),
        ("阑尾摘除", "腹腔镜下阑尾切除术", "unstated_detail"),
        ("胆囊大部切除", "胆囊切除术", "unused_qualifier: 大部"),
        ("胆囊摘除", "部分胆囊切除术", "unstated_detail"),
        ("腹腔镜胆囊切除术中转开腹", "腹腔镜下胆囊切除术", "contradiction_route"),
        ("机器人辅助胆囊切除术", "胆囊切除术", "unexplained_word: 机器人"),
        ("股骨内固定取出术", "股骨内固定术", "unexplained_word: 取出"),
        ("肝脾切除术", "全脾切除术", "unexplained_word: 肝"),
        ("胃、脾切除术", "全脾切除术", "unexplained_word: 胃"),
        ("胫腓骨骨折切开复位内固定术", "腓骨骨折切开复位内固定术", "unexplained_word: 胫腓骨"),
        ("经皮肝穿刺胆道引流术", "经皮肝穿刺引流术", "unexplained_word: 胆道"),
        ("阑尾切除术后肠粘连松解术", "阑尾切除术", "unexplained_word: 阑尾切除术后肠粘连松解术"),
        ("感染控制后阑尾切除术", "阑尾切除术", "unknown_word: 控制后"),
        ("二期胆囊切除术", "胆囊切除术", "unexplained_word: 二期"),
        ("肠镜下横结肠息肉切除", "横结肠病损切除术", "unused_qualifier: 肠镜下"),
        ("阑尾切除术前", "阑尾切除术", "unknown_word: 前"),
        ("阑尾切除术失败", "阑尾切除术", "unknown_word: 失败"),
        ("左眼PKP", "经皮椎体球囊扩张成形术", "ambiguous_word: pkp"),
    ],
)
def test_a_word_that_may_change_the_code_holds_it_back(text, name, reason):
    assert doubt(text, name) == reason


@pytest.mark.parametrize(
    ("context", "name", "reason"),
    [
        ("腹腔镜探查;阑尾摘除", "阑尾切除术", "contradiction_route"),
        ("扁桃体摘除;腺样体摘除", "扁桃体切除术不伴腺样增殖体切除术", "contradiction_negation"),
        ("右腹股沟疝修补;左腹股沟疝修补", "单侧腹股沟疝修补术", "contradiction_side"),
    ],
)
def test_the_rest_of_the_list_may_contradict_a_term(context, name, reason):
    own = next(part for part in context.split(";") if part[1] in name)
    assert doubt(own, name, context) == reason


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("腹腔镜下胆囊切除术+阑尾切除术", [("51.2300", "accepted"), ("47.0100", "review")]),
        ("LC+阑尾切除术", [("51.2300", "accepted"), ("47.0100", "review")]),
        ("腹腔镜下胆囊切除术（中转开腹）", [("51.2200", "review")]),
        ("腹腔镜中转开腹胆囊切除术", [("51.2200", "accepted")]),
        ("开颅血肿清除+去骨瓣减压术", [("01.3910", "review"), ("01.2413", "accepted")]),
        ("开腹探查术+阑尾切除术", [("54.1100", "review"), ("47.0901", "accepted")]),
        ("全肺切除术；纵隔淋巴结清扫术", [("32.5900", "review"), ("40.5914", "review")]),
        ("EST", [("51.8503", "review")]),
        ("阑尾切除术后", [("47.0901", "excluded")]),
        ("阑尾切除术，患者拒绝", [("47.0901", "excluded")]),
        ("阑尾切除术（取消）", [("47.0901", "excluded")]),
        ("原计划胆囊切除术，改行阑尾切除术", [("51.2200", "excluded"), ("47.0901", "accepted")]),
    ],
)
def test_lists_of_operations(operations, text, expected):
    assert [(r.code, r.status) for r in operations.normalize([text])[0]] == expected


def test_an_abbreviation_takes_its_meaning_from_the_list_and_no_item_vanishes(operations):
    text = "ERCP+EST+取石术+ENBD"
    results = operations.normalize([text])[0]
    assert [text[r.start : r.end] for r in results] == text.split("+")
    assert [r.code for r in results if r.status == "accepted"] == ["51.1000", "51.8600"]
    assert (results[1].code, results[1].reason) == ("51.8503", "ambiguous_word: EST")


def test_an_unknown_word_beside_an_operation_never_leaves_it_accepted(operations):
    random = Random(0)
    texts = [
        "阑尾切除术",
        "腹腔镜下胆囊切除术",
        "胆囊切除术+肠粘连松解术",
        "LC",
        "急诊行阑尾切除术",
    ]
    assert {r.status for results in operations.normalize(texts) for r in results} == {"accepted"}
    shapes = ["{1}{0}", "{0}{1}", "{0}，{1}", "{1}，{0}", "{0}（{1}）", "{0} {1}", "{1}：\n1.{0}"]
    changed = [
        shape.format(text, "".join(random.sample("魑魅魍魉饕餮罢算啦谢绝搁浅", 2)))
        for text in texts
        for shape in shapes * 4
    ]
    for text, results in zip(changed, operations.normalize(changed), strict=True):
        assert "accepted" not in {result.status for result in results}, text
