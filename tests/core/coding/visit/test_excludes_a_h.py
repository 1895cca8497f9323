import pytest

import rrnorm_core
from rrnorm_core import Normalizer

TERMS = """
    A02.000 沙门菌肠炎  A02.900 沙门菌感染  A41.900 败血症  A49.801 大肠杆菌感染  A49.901 菌血症
    C16.900 胃恶性肿瘤  C38.400 胸膜恶性肿瘤  C45.000 胸膜间皮瘤  C45.900 间皮瘤
    C50.900 乳腺恶性肿瘤  C83.306 弥漫大B细胞淋巴瘤  D05.100 乳腺导管原位癌
    D50.900 缺铁性贫血  D64.900 贫血  D64.902 中度贫血  E14.100 糖尿病伴有酮症酸中毒
    E14.102 糖尿病性酮症  E14.900 糖尿病  E21.101 继发性甲状旁腺功能亢进  E78.001 高胆固醇血症
    E78.101 高甘油三酯血症  E78.200 混合性高脂血症  E79.001 高尿酸血症  E87.201 代谢性酸中毒
    E87.203 呼吸性酸中毒  E88.802 酮症  F01.900 血管性痴呆  F05.100 附加于痴呆的谵妄  F05.900 谵妄
    F10.200 酒精依赖综合征  F10.300 酒精戒断状态  F10.400 伴有谵妄的酒精戒断状态
    F10.500 酒精所致的精神病性障碍  F10.900 酒精所致的精神和行为障碍  F20.900 精神分裂症
    F22.002 妄想状态  F30.900 躁狂发作  F31.100 双相情感障碍目前为躁狂发作
    F31.300 双相情感障碍目前为轻度或中度抑郁发作  F31.900 双相情感障碍  F32.100 中度抑郁发作
    F32.901 抑郁状态  F33.100 复发性抑郁障碍目前为中度发作  F33.900 复发性抑郁障碍  F41.101 焦虑状态
    G03.900 脑膜炎  G04.913 脑炎  G04.914 脑膜脑炎  G80.200 痉挛性偏侧脑瘫  G80.900 脑瘫
    G81.100 痉挛性偏瘫  H10.900 结膜炎  H16.200 角膜结膜炎  H16.900 角膜炎  H25.900 老年性白内障
    H26.900 白内障  H81.000 梅尼埃病  H81.901 眩晕综合征  K52.905 急性胃肠炎  M10.900 痛风
    N18.001 慢性肾脏病5期  N25.801 继发性肾源性甲状旁腺功能亢进
""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def coder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("excludes")
    lines = (f"{code}\t{name}\n" for code, name in zip(TERMS[::2], TERMS[1::2], strict=True))
    (folder / "terms.tsv").write_text("".join(lines), encoding="utf-8")
    rrnorm_core.build(folder / "terms.tsv", "test", folder / "bundle")
    return Normalizer.load(folder / "bundle")


def table(text):
    cases = [line.strip().split(" => ") for line in text.strip().splitlines()]
    return pytest.mark.parametrize(("given", "expected"), cases, ids=range(len(cases)))


def coded(coder, given):
    marks, rows = {"accepted": "", "review": "?", "excluded": "-"}, given.split(" | ")
    results = coder.normalize(rows, visits=["v"] * len(rows))
    return " ".join("+".join(marks[r.status] + r.code for r in row) for row in results)


@table("""
    沙门菌感染 | 急性胃肠炎 => A02.000 -K52.905
    胸膜恶性肿瘤 | 间皮瘤 => -C38.400 C45.000
    糖尿病 | 酮症 | 代谢性酸中毒 => -E14.102 -E88.802 E14.100
    高胆固醇血症 | 高甘油三酯血症 => E78.200 -E78.101
    慢性肾脏病5期 | 继发性甲状旁腺功能亢进 => N18.001 N25.801
    双相情感障碍，躁狂发作 => F31.100+-F30.900
    双相情感障碍 | 中度抑郁发作 => F31.300 -F32.100
    复发性抑郁障碍 | 中度抑郁发作 => F33.100 -F32.100
    酒精依赖综合征 | 酒精戒断状态 | 谵妄 => F10.200 F10.400 -F05.900
    酒精所致的精神和行为障碍 | 妄想状态 => F10.500 -F22.002
    血管性痴呆 | 谵妄 => F01.900 F05.100
    脑膜炎 | 脑炎 => G04.914 -G04.913
    脑瘫 | 痉挛性偏瘫 => G80.200 -G81.100
    角膜炎 | 结膜炎 => H16.200 -H10.900
""")
def test_a_diagnosis_takes_the_code_that_it_has_beside_the_other(coder, given, expected):
    assert coded(coder, given) == expected


@table("""
    败血症 | 菌血症 => A41.900 -A49.901
    贫血 | 缺铁性贫血 => -D64.900 D50.900
    精神分裂症 | 妄想状态 => F20.900 -F22.002
    白内障 | 老年性白内障 => -H26.900 H25.900
    梅尼埃病 | 眩晕综合征 => H81.000 -H81.901
""")
def test_what_the_other_includes_is_not_coded(coder, given, expected):
    assert coded(coder, given) == expected


@table("""
    败血症 | 大肠杆菌感染 => ?A41.900 ?A49.801
    乳腺恶性肿瘤 | 乳腺导管原位癌 => ?C50.900 ?D05.100
    胃恶性肿瘤 | 弥漫大B细胞淋巴瘤 => ?C16.900 C83.306
    酒精依赖综合征 | 谵妄 => F10.200 ?F05.900
    双相情感障碍 | 躁狂发作 | 妄想状态 => ?F31.100 -F30.900 ?F22.002
""")
def test_a_pair_that_may_be_one_disease_waits(coder, given, expected):
    assert coded(coder, given) == expected


@table("""
    缺铁性贫血 | 中度贫血 => D50.900 D64.902
    糖尿病性酮症 | 呼吸性酸中毒 => E14.102 E87.203
    痛风 | 高尿酸血症 => M10.900 E79.001
    焦虑状态 | 抑郁状态 => F41.101 F32.901
    左眼白内障 | 右眼老年性白内障 => H26.900 H25.900
""")
def test_a_pair_that_is_coded_side_by_side_stays(coder, given, expected):
    assert coded(coder, given) == expected
