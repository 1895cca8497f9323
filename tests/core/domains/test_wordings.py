"""What discharge lists add to a name, read by the sure levels."""

import pytest

from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.domains.zh.vetoes import Vetoes
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.hierarchy import Hierarchy
from rrnorm_core.termbase.termbase import Termbase

TABLE = {
    "心律失常": "I49.900",
    "心房颤动": "I48.x01",
    "视网膜脱离": "H33.200",
    "孔源性视网膜脱离": "H33.001",
    "贫血": "D64.900",
    "缺铁性贫血": "D50.900",
    "胸腔积液": "J94.804",
    "腹腔积液": "R18.x00",
    "胫骨恶性肿瘤": "C40.202",
    "骨恶性肿瘤": "C41.900",
    "腮腺良性肿瘤": "D11.000",
    "慢性萎缩性胃炎": "K29.400",
    "支气管肺炎": "J18.000",
    "支气管哮喘": "J45.900",
    "胃溃疡": "K25.900",
    "输尿管术后": "Z98.800",
    "肺恶性肿瘤": "C34.900",
    "肺继发恶性肿瘤": "C78.000",
}


@pytest.fixture(scope="module")
def reader():
    termbase = Termbase("x", list(TABLE), [[code] for code in TABLE.values()])
    return Reader.build(termbase, Knowledge.shipped())


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("心律失常（心房颤动）", ["心律失常", "心房颤动"]),
        ("右眼视网膜脱离（孔源性）", ["孔源性视网膜脱离"]),
        ("贫血（中度，缺铁性）", ["缺铁性贫血"]),
        ("胸腹腔积液", ["胸腔积液", "腹腔积液"]),
        ("左胫骨骨肉瘤", ["胫骨恶性肿瘤"]),
        ("右侧腮腺多形性腺瘤", ["腮腺良性肿瘤"]),
        ("慢性萎缩性胃炎伴肠化及糜烂", ["慢性萎缩性胃炎"]),
        ("小儿支气管肺炎", ["支气管肺炎"]),
        ("左侧输尿管取石术后", ["输尿管术后"]),
        ("左侧输尿管支架置入术后", []),
        ("肺癌伴多发转移", []),
        ("胃溃疡心房颤动及缺铁性贫血", ["胃溃疡", "心房颤动", "缺铁性贫血"]),
        ("贫血（胃溃疡）", []),
        ("胃溃疡伴感染", []),
        ("小时候得过哮喘", []),
    ],
)
def test_the_terms_that_are_sure(reader, text, names):
    sure = (reading for reading in reader.read(text) if reading.trusted)
    assert [list(TABLE)[terms[0]] for reading in sure for terms in reading.terms] == names


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("肾上腺良性肿瘤", "右肾上腺嗜铬细胞瘤", None),
        ("肾上腺良性肿瘤", "右肾上腺肿瘤", "unstated_detail"),
        ("卵巢良性肿瘤", "卵巢畸胎瘤(未成熟型)", "contradiction_behaviour"),
        ("肝继发恶性肿瘤", "肝癌伴转移", "contradiction_origin"),
        ("肝继发恶性肿瘤", "肝癌伴肝内转移", None),
        ("创伤性桡动脉断裂", "右桡动脉断裂", None),
        ("创伤性桡动脉闭塞", "右桡动脉闭塞", "unstated_detail"),
        ("小脑交界性肿瘤", "小脑血管母细胞瘤", None),
    ],
)
def test_a_name_may_state_what_a_word_implies(name, text, reason):
    assert Vetoes(Knowledge.shipped()).reason(name, text, guessed=True) == reason


@pytest.mark.parametrize(
    ("codes", "fault"), [(["I21.100x002", "I21.103"], None), (["I21.200x002", "I21.103"], "tie")]
)
def test_the_national_code_wins_a_tie_within_its_subcategory(codes, fault):
    [choice] = Hierarchy(Termbase("x", ["急性下壁心肌梗死"], [codes])).choices(0)
    assert choice.fault == fault
    assert fault or choice.code == "I21.103"
