"""Words that the gate lets pass beside a guessed term, and their neighbours that it must not."""

import pytest

from rrnorm_core.domains.zh.accountant import ChineseAccountant
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.proposal import Match
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.segments import Segment, Stance

TABLE = {
    "脂肪肝": "K76.000",
    "高脂血症": "E78.500",
    "糖尿病": "E14.900",
    "痛风": "M10.900",
    "直肠良性肿瘤": "D12.800",
    "直肠原位癌": "D01.200",
    "直肠恶性肿瘤": "C20.x00",
    "移植物抗宿主病": "T86.000",
    "多脏器功能不全": "R68.800",
    "蜂蜇伤": "T63.400",
    "牙髓炎": "K04.000",
    "胃溃疡": "K25.900",
    "房间隔缺损": "Q21.100",
    "结肠术后": "Z98.800",
    "牙龈恶性肿瘤": "C03.900",
    "淋巴结继发恶性肿瘤": "C77.900",
    "非霍奇金淋巴瘤": "C85.900",
    "上呼吸道感染": "J06.900",
    "妊娠状态": "Z33.x00",
    "子宫脱垂": "N81.400",
}
TERMBASE = Termbase("x", list(TABLE), [[code] for code in TABLE.values()])
ACCOUNTANT = ChineseAccountant(TERMBASE, Knowledge.shipped())


def held(text, name):
    end = len(text := fold(text))
    segment = Segment(text, tuple(range(end)), 0, end, Stance())
    guess = Match(
        term=TERMBASE.by_name[name],
        method="ranker",
        segments=(segment,),
        start=0,
        end=end,
        confidence=0.99,
        confident=True,
    )
    return ACCOUNTANT.account(segment, [guess]).against[0]


@pytest.mark.parametrize(
    ("name", "harmless", "neighbours"),
    [
        ("脂肪肝", "镜下可见脂肪肝", ["少见脂肪肝", "不见脂肪肝", "可见于脂肪肝"]),
        ("脂肪肝", "符合脂肪肝", ["欠符合脂肪肝", "脂肪肝符合不了"]),
        ("高脂血症", "3高脂血症", ["0高脂血症", "1高脂血症", "高脂血症2", "3年前高脂血症"]),
        ("痛风", "2痛风病", ["痛风2", "痛风0"]),
        ("糖尿病", "糖尿病来诊", ["2糖尿病", "糖尿病鉴定"]),
        ("直肠良性肿瘤", "直肠腺瘤蒂部切净", ["直肠腺瘤侵透浆膜", "直肠腺瘤脉管癌栓"]),
        ("直肠良性肿瘤", "直肠腺瘤腺体轻度异型", ["直肠腺瘤腺体重度异型"]),
        ("直肠恶性肿瘤", "直肠癌距肛缘6cm", ["直肠癌高危人群", "直肠癌基因筛查"]),
        ("直肠恶性肿瘤", "直肠癌侵透浆膜ypT4N+Mx", ["直肠癌ypTis"]),
        ("直肠恶性肿瘤", "直肠癌KRAS野生型", ["直肠癌野生型", "直肠癌阴性"]),
        ("移植物抗宿主病", "移植物抗宿主反应病皮肤肠道II度", ["移植物抗宿主病预防"]),
        ("多脏器功能不全", "多脏器功能不全循环凝血肾脏", ["多脏器功能不全前期"]),
        ("蜂蜇伤", "左前臂被马蜂蜇伤", ["未被马蜂蜇伤", "被人说蜂蜇伤"]),
        ("牙髓炎", "B4牙髓炎", ["牙髓炎0"]),
        ("胃溃疡", "胃溃疡边界清楚质软", ["B4胃溃疡", "胃溃疡已电切", "胃溃疡样"]),
        ("房间隔缺损", "房间隔缺损II孔型", ["房间隔缺损I孔型"]),
        ("结肠术后", "超声引导下结肠ESD术后", ["拟结肠ESD术", "结肠双J管术后"]),
        ("直肠恶性肿瘤", "直肠癌侵及浆膜层", ["直肠癌未侵及浆膜"]),
        ("直肠原位癌", "直肠原位癌距肛缘5cm", ["直肠原位癌侵及肌层"]),
        ("牙龈恶性肿瘤", "牙龈癌中至低分化", ["左上颌牙龈癌"]),
        ("淋巴结继发恶性肿瘤", "淋巴结转移3/12", ["淋巴结转移0/12"]),
        ("非霍奇金淋巴瘤", "原发胃非霍奇金淋巴瘤", ["胎儿非霍奇金淋巴瘤"]),
        ("上呼吸道感染", "细菌性上呼吸道感染", ["结核性上呼吸道感染"]),
        ("痛风", "湿热下注痛风", ["湿热下注痛风样"]),
        ("妊娠状态", "G2PO妊娠状态枕左", ["三胎妊娠状态", "妊娠状态枕左后"]),
        ("子宫脱垂", "子宫脱垂来诊", ["子宫脱垂II"]),
    ],
)
def test_harmless_words_pass_and_their_neighbours_do_not(name, harmless, neighbours):
    assert not held(harmless, name)
    assert [text for text in neighbours if not held(text, name)] == []
