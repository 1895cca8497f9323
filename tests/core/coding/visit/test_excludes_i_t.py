import pytest

from rrnorm_core import Result
from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.visit.stage import Row, VisitStage
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.termbase import Termbase

TERMS = """
    A41.900 脓毒症  C76.100 胸部恶性肿瘤  D23.201 外耳道良性肿瘤  D36.703 颈部良性肿瘤
    E11.201 2型糖尿病性肾病  G62.901 周围神经病  I42.900 心肌病  L72.000 表皮囊肿
    A16.200x002 肺结核  A16.500x004 结核性胸膜炎  E20.900 甲状旁腺功能减退症
    E89.200 操作后甲状旁腺功能减退症  G40.900 癫痫  I21.001 急性前壁心肌梗死
    I23.500x001 急性心肌梗死后乳头肌断裂  I23.601 急性心肌梗死后心室附壁血栓形成
    I23.600 心房、心耳和心室的血栓形成作为急性心肌梗死后的近期并发症
    I50.100x006 左心衰竭  I50.101 急性左心衰竭  I50.103 左心衰竭合并急性肺水肿  I50.900 心力衰竭
    I51.200 乳头肌断裂  I51.301 心室血栓  I51.302 心房血栓  I89.000 淋巴水肿
    I97.200 乳房切除术后淋巴水肿综合征  J04.000 急性喉炎  J05.000 急性梗阻性喉炎
    J18.900 肺炎  J30.400 变应性鼻炎  J38.601 喉梗阻  J45.004 过敏性鼻炎伴哮喘  J45.900 哮喘
    J60.x00 煤工尘肺  J65.x00x002 尘肺合并结核  J68.101 化学性肺水肿  J81.x00 肺水肿
    J86.003 气管食管瘘  J93.900 气胸  J94.200 血胸  J94.201 血气胸  J94.804 胸腔积液
    J96.900 呼吸衰竭  K70.300 酒精性肝硬化  K71.100x001 中毒性肝病伴肝衰竭  K71.901 药物性肝损害
    K72.900 肝衰竭  K74.100 肝硬化  K80.201 胆囊结石  K80.501 胆总管结石  M47.900x021 颈椎病
    M50.201 颈椎间盘突出  M51.202 腰椎间盘突出  M51.800x004 椎间盘突出
    N04.200x001 肾病综合征伴膜性肾小球肾炎  N04.900 肾病综合征  N05.201 膜性肾病
    N35.900 尿道狭窄  N99.100 操作后尿道狭窄  Q21.000 室间隔缺损  Q21.300 法洛四联症
    Q39.200 先天性气管食管瘘不伴有闭锁  Q39.300 先天性食管狭窄  R16.000x001 肝大
    R16.100x001 脾大  R16.200x001 肝脾大  R50.900x002 高热  R56.803 惊厥  T59.401 氯气中毒
    T59.800x004 天然气中毒  T67.000x001 热射病  Z90.001 甲状腺切除术后  Z90.101 乳房切除术后
    Z90.401 胆囊切除术后  Z90.701 前列腺切除术后  Z90.801 脾切除术后
""".split()  # noqa: SIM905
CODES = dict(zip(TERMS[1::2], TERMS[::2], strict=True))
MARKS = {"accepted": "", "review": "?", "excluded": "-"}


@pytest.fixture(scope="module")
def stage():
    knowledge = Knowledge.shipped()
    termbase = Termbase("test", list(CODES), [[code] for code in CODES.values()])
    return VisitStage(Coder(termbase, knowledge), knowledge, lambda text: None)


def settled(stage, names):
    def row(name):
        found = Result(
            term=name, code=CODES[name], edition="test", status="accepted", start=0, end=len(name)
        )
        return Row(name, (found,))

    rows = stage.settle([row(name) for name in names])
    return [MARKS[result.status] + result.code for own in rows for result in own]


CASES = """
    脓毒症 心肌病 => A41.900 ?I42.900
    2型糖尿病性肾病 周围神经病 => E11.201 ?G62.901
    急性左心衰竭 肺水肿 => I50.103 -J81.x00
    心力衰竭 肺水肿 => I50.100x006 -J81.x00
    氯气中毒 肺水肿 => T59.401 J68.101
    氯气中毒 肺水肿 心力衰竭 => T59.401 J68.101 I50.900
    天然气中毒 肺水肿 => T59.800x004 J81.x00
    急性前壁心肌梗死 乳头肌断裂 => I21.001 I23.500x001
    急性前壁心肌梗死 心室血栓 => I21.001 I23.601
    急性前壁心肌梗死 心房血栓 => I21.001 ?I23.600
    煤工尘肺 肺结核 => J65.x00x002 -A16.200x002
    结核性胸膜炎 胸腔积液 => A16.500x004 -J94.804
    急性喉炎 喉梗阻 => J05.000 -J38.601
    哮喘 变应性鼻炎 => J45.900 J30.400
    气胸 血胸 => J94.201 -J94.200
    肺炎 呼吸衰竭 => J18.900 J96.900
    药物性肝损害 肝衰竭 => K71.100x001 -K72.900
    酒精性肝硬化 肝硬化 => K70.300 -K74.100
    颈椎病 椎间盘突出 => M47.900x021 ?M50.201
    颈椎病 腰椎间盘突出 => M47.900x021 M51.202
    肾病综合征 膜性肾病 => -N04.900 N04.200x001
    法洛四联症 室间隔缺损 => Q21.300 -Q21.000
    先天性食管狭窄 气管食管瘘 => Q39.300 ?Q39.200
    肝大 脾大 => R16.200x001 -R16.100x001
    热射病 高热 => T67.000x001 -R50.900x002
    肺炎 高热 => J18.900 R50.900x002
    癫痫 惊厥 => G40.900 -R56.803
    甲状腺切除术后 甲状旁腺功能减退症 => Z90.001 ?E89.200
    乳房切除术后 淋巴水肿 => Z90.101 ?I97.200
    前列腺切除术后 尿道狭窄 => Z90.701 ?N99.100
    胆囊切除术后 胆囊结石 => Z90.401 ?K80.201
    胆囊切除术后 胆总管结石 => Z90.401 K80.501
    脾切除术后 脾大 => Z90.801 ?R16.100x001
""".strip().splitlines()


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_a_diagnosis_has_the_code_that_its_neighbour_calls_for_in_either_order(stage, case):
    names, expected = (part.split() for part in case.split("=>"))
    assert settled(stage, names) == expected
    assert settled(stage, names[::-1]) == expected[::-1]


@pytest.mark.parametrize(
    ("text", "term", "status"),
    [
        ("胸壁软骨肉瘤", "胸部恶性肿瘤", "review"),
        ("胸壁恶性肿瘤", "胸部恶性肿瘤", "accepted"),
        ("颈部神经鞘瘤", "颈部良性肿瘤", "review"),
        ("颈部毛母质瘤", "颈部良性肿瘤", "review"),
        ("外耳道骨瘤", "外耳道良性肿瘤", "review"),
        ("外耳道毛母质瘤", "外耳道良性肿瘤", "accepted"),
        ("颅内表皮样囊肿", "表皮囊肿", "review"),
        ("背部表皮样囊肿", "表皮囊肿", "accepted"),
    ],
)
def test_a_lesion_waits_if_its_code_is_for_another_tissue(stage, text, term, status):
    found = Result(term=term, code=CODES[term], edition="test", status="accepted", end=len(text))
    assert [result.status for result in stage.settle_text(text, [found])] == [status]
