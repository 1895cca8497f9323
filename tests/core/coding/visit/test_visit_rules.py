import random

import pytest

import rrnorm_core
from rrnorm_core import BuildConfig, Normalizer, Result, RrnormError
from rrnorm_core.coding.decided import Applier, DecidedCode
from rrnorm_core.coding.status import DecidedBy
from rrnorm_core.coding.visit.grouping import VISIT_LIMIT
from rrnorm_core.coding.visit.patient import Patient
from rrnorm_core.coding.visit.rules import Rules
from rrnorm_core.coding.visit.stage import Row, VisitStage
from rrnorm_core.explain import explain
from rrnorm_core.knowledge import Knowledge

TERMS = """
    A41.900 败血症  C34.900 肺恶性肿瘤  D25.900 子宫平滑肌瘤  D50.900 缺铁性贫血  D64.900 贫血
    E10.900 1型糖尿病  E11.200 2型糖尿病伴有肾的并发症  E11.201+N08.3* 2型糖尿病性肾病
    E11.900 2型糖尿病  E14.201+N08.3* 糖尿病性肾病  E14.900 糖尿病  I06.000 风湿性主动脉瓣狭窄
    I09.900 风湿性心脏病  I10.x00 高血压  I11.000 高血压心脏病伴有心力衰竭
    I11.901 高血压性心脏病  I35.000 主动脉瓣狭窄  I50.900 心力衰竭  I60.900 蛛网膜下腔出血
    J18.900 肺炎  J20.900 急性支气管炎  J32.900 慢性鼻窦炎  J40.x00 支气管炎
    J84.901 间质性肺炎  J94.200 血胸  K25.401 胃溃疡伴出血  K25.600 胃溃疡伴有出血和穿孔
    K25.901 胃溃疡  K31.814 胃穿孔  K40.201 双侧腹股沟疝  K40.901 腹股沟疝
    K65.017 盆腔腹膜脓肿  K65.000 急性腹膜炎  K80.000 胆囊结石伴有急性胆囊炎
    K80.100 胆囊结石伴有其他胆囊炎  K80.101 胆囊结石伴慢性胆囊炎  K80.201 胆囊结石
    K80.501 胆总管结石  K81.000 急性胆囊炎  K81.100 慢性胆囊炎  K83.000 胆管炎
    K92.208 上消化道出血  M06.900 类风湿性关节炎  N13.202 肾积水伴输尿管结石  N13.301 肾积水
    N20.100 输尿管结石  N40.x00 前列腺增生  N61.x00 乳腺炎  N73.903 盆腔脓肿  O00.900 异位妊娠
    O20.000 先兆流产  O26.932 孕32周  O42.900 胎膜早破  O91.201 产褥期乳腺炎
    O99.001 妊娠合并贫血  O99.002 妊娠合并缺铁性贫血  O99.501 妊娠合并呼吸系统疾病
    O99.601 妊娠合并胆囊结石  P36.901 新生儿败血症  P59.900 新生儿黄疸  Q21.000 室间隔缺损
    R17.x00 黄疸  S01.001 头皮裂伤  S06.000 脑震荡  S06.601 创伤性蛛网膜下腔出血
    S27.100 创伤性血胸  W19.x00 跌倒
    O24.400 妊娠期糖尿病  P22.101 新生儿湿肺  S36.501 创伤性结肠破裂
    A49.300 支原体感染  J20.000 肺炎支原体急性支气管炎
    B26.900 流行性腮腺炎  B26.000 流行性腮腺炎性睾丸炎  B01.900 水痘  B01.200 水痘肺炎
    O71.0 产程开始前子宫破裂  O71.001 妊娠期子宫破裂  O71.101 分娩期子宫破裂
    O03.400 不完全自然流产  N93.900 阴道出血
    M50.201 颈椎间盘突出  M50.000 颈椎间盘突出伴脊髓病  M47.101 脊髓型颈椎病
    Z51.1 为肿瘤化学治疗疗程  Z51.101 恶性肿瘤术后化疗  Z51.208 化学治疗
""".split()  # noqa: SIM905
NAMES = TERMS[1::2]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    lines = (f"{code}\t{name}\n" for code, name in zip(TERMS[::2], NAMES, strict=True))
    (folder / "terms.tsv").write_text("".join(lines), encoding="utf-8")
    (folder / "m.csv").write_text("形态学编码,名称\nM81400/3,腺癌\nM80100/3,癌\n", encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def coder(folder):
    # So small a ranker gives 湿肺 about the default threshold, on either side of it.
    config = BuildConfig(morphology=folder / "m.csv", choose=0.12)
    rrnorm_core.build(folder / "terms.tsv", "test", folder / "bundle", config=config)
    return Normalizer.load(folder / "bundle")


def visit(coder, rows, sex=None, age=None, department=None, **options):
    cells = {"visits": "v", "sexes": sex, "ages": age, "departments": department}
    return coder.normalize(rows, **{k: [v] * len(rows) for k, v in cells.items()}, **options)


def shown(coded):
    marks = {"accepted": "", "review": "?", "excluded": "-"}
    rows = ("+".join(marks[r.status] + r.code for r in row if r.code) for row in coded)
    return " ".join(row or "_" for row in rows)


def table(text):
    cases = [line.strip().split(" => ") for line in text.strip().splitlines()]
    return pytest.mark.parametrize(("given", "expected"), cases, ids=range(len(cases)))


def coded(coder, given):
    rows, _, about = given.partition(" @ ")
    cells = (None if cell == "-" else cell for cell in about.split())
    return shown(visit(coder, rows.split(" | "), *cells))


@table("""
    胆囊结石 | 慢性胆囊炎 => K80.101 -K81.100
    急性胆囊炎 | 肺炎 | 胆囊结石 => -K81.000 J18.900 K80.000
    急性胆囊炎，胆囊结石 => -K81.000+K80.000
    胆囊结石伴慢性胆囊炎 | 胆囊结石 => K80.101 -K80.201
    胆囊结石 | 急性胆囊炎 | 胆囊结石伴有急性胆囊炎 => -K80.000 -K81.000 K80.000
    胃溃疡，上消化道出血 => K25.401+-K92.208
    胃溃疡 | 上消化道出血 | 胃穿孔 => K25.600 -K92.208 -K31.814
    2型糖尿病 | 糖尿病性肾病 => -E11.900 E11.201+N08.3*
    糖尿病 | 糖尿病性肾病 => -E14.900 E14.201+N08.3*
    高血压 | 高血压性心脏病 | 心力衰竭 => -I10.x00 I11.000 I50.900
    风湿性心脏病，主动脉瓣狭窄 => I09.900+I06.000
    左输尿管结石 | 左肾积水 => N13.202 -N13.301
    左输尿管结石 | 右肾积水 => N20.100 N13.301
    左腹股沟疝 | 右腹股沟疝 => -K40.901 K40.201
""")
def test_a_combination_is_counted_once(coder, given, expected):
    assert coded(coder, given) == expected


@table("""
    流行性腮腺炎 | 流行性腮腺炎性睾丸炎 => -B26.900 B26.000
    水痘 | 水痘肺炎 => -B01.900 B01.200
    不完全自然流产 | 阴道出血 => ?O03.400 ?N93.900
    颈椎间盘突出 | 脊髓型颈椎病 => ?M50.000 M47.101
""")
def test_a_plain_code_yields_to_its_complication(coder, given, expected):
    assert coded(coder, given) == expected


@table("""
    孕32周 | 缺铁性贫血 => -O26.932 O99.002
    孕32周 | 胎膜早破 => -O26.932 O42.900
    先兆流产，贫血 => O20.000+O99.001
    孕32周 | 慢性鼻窦炎 => -O26.932 O99.501+J32.900
    孕32周 | 贫血 | 妊娠合并贫血 => -O26.932 -O99.001 O99.001
    产后5天 | 乳腺炎 => _ O91.201
    败血症 | 黄疸 @ 男 2天 => P36.901 P59.900
    出生3天，黄疸 => P59.900
    败血症 @ 男 2月 => A41.900
    支气管炎 @ - 14岁 => J20.900
    支气管炎 | 支原体感染 @ - 9岁 => J20.000 -A49.300
    支气管炎 @ - 15岁 => J40.x00
    脑震荡 | 蛛网膜下腔出血 => S06.000 S06.601
    跌倒 | 血胸 => W19.x00 S27.100
    盆腔脓肿 @ 男 => K65.000
""")
def test_circumstances_change_the_chapter(coder, given, expected):
    assert coded(coder, given) == expected


@table("""
    贫血 @ 女 30 产科 => ?D64.900
    贫血 @ 女 70 产科 => D64.900
    贫血 @ 女 30 妇产科 => D64.900
    败血症 @ - - 新生儿科 => ?A41.900
    败血症 @ - 0岁 => ?A41.900
    头皮裂伤 | 蛛网膜下腔出血 => S01.001 ?I60.900
    异位妊娠 | 孕32周 | 贫血 => O00.900 O26.932 ?D64.900
    1型糖尿病 | 2型糖尿病 => ?E10.900 ?E11.900
    类风湿性关节炎，间质性肺炎 => M06.900+?J84.901
    胆总管结石 | 胆管炎 => ?K80.501 ?K83.000
    孕32周 | 子宫平滑肌瘤 => O26.932 ?D25.900
""")
def test_a_hint_or_a_missing_term_is_a_reason_to_doubt_and_no_more(coder, given, expected):
    assert coded(coder, given) == expected


@table("""
    胆囊结石 | 急性胆囊炎？ => K80.201 -K81.000
    胆囊结石 | 否认急性胆囊炎 => K80.201 -K81.000
    先兆流产已排除 | 贫血 => -O20.000 D64.900
    妊娠期糖尿病史 | 贫血 => -O24.400 D64.900
    先兆流产 | 贫血 @ 男 => ?O20.000 D64.900
    前列腺增生 @ 2 => ?N40.x00
    新生儿黄疸 | 胎膜早破 @ 女 81 => ?P59.900 ?O42.900
""")
def test_what_cannot_be_triggers_nothing_and_is_not_accepted(coder, given, expected):
    assert coded(coder, given) == expected


@table("""
    湿肺 @ 男 3小时 => P22.101
    湿肺 @ - - 新生儿科 => ?P22.101
    湿肺 @ 男 45 => ?P22.101
    湿肺？ @ 男 3小时 => -P22.101
    湿肺，某某 @ 男 3小时 => ?P22.101
    跌倒 | 左侧结肠破裂 => W19.x00 S36.501
    否认跌倒 | 结肠破裂 => -W19.x00 ?S36.501
""")
def test_a_row_may_leave_out_what_the_visit_makes_sure(coder, given, expected):
    assert coded(coder, given) == expected


def test_a_rows_decided_code_that_cannot_fit_returns_to_its_coder_unchanged(coder):
    stage, code = coder.visit_stage, DecidedCode("N73.903", "盆腔脓肿", "present", 0, 4)
    row = Row("盆腔脓肿", tuple(Applier(coder.coder).results("盆腔脓肿", (code,), DecidedBy.ROW)))
    assert shown(stage.settle([row], stage.rules.facts(Patient.read("男")))) == "?N73.903"


def test_a_result_says_what_changed_it(coder):
    [_, [result]] = visit(coder, ["孕32周", "贫血"])
    assert (result.rule, result.alternatives[0].code) == ("pregnancy: 孕32周", "D64.900")
    assert (result.sure_code, result.category, result.chapter) == ("O99.001", "O99", "O00-O99")
    [[result]] = visit(coder, ["前列腺增生"], "女")
    assert (result.reason, result.rule, result.sure_code) == ("sex_conflict", "only for: 男", None)
    [step] = explain(coder, "贫血", others=["孕32周"]).steps["visit"]
    assert list(step.values()) == ["贫血", "D64.900", "O99.001", "accepted", "pregnancy: 孕32周"]


def test_a_suspected_diagnosis_follows_its_rows_rule_and_triggers_nothing(coder):
    rows, rules = ["胆囊结石", "急性胆囊炎？", "肺炎？"], ["exclude", "inpatient", "exclude"]
    assert shown(visit(coder, rows, suspected=rules)) == "K80.201 K81.000 -J18.900"
    assert shown(visit(coder, ["前列腺增生？"], "女", suspected="inpatient")) == "?N40.x00"


def test_a_doubted_trigger_doubts_and_a_coders_text_is_left_as_decided(coder):
    def result(text, code, start=0, status="accepted", **more):
        end = start + len(text)
        return Result(term=text, code=code, edition="", status=status, start=start, end=end, **more)

    guess = result("先兆流产", "O20.000", status="review", reason="low_confidence")
    anaemia = Row("贫血", (result("贫血", "D64.900"),))
    assert shown(coder.visit_stage.settle([Row("先兆流产", (guess,)), anaemia])) == (
        "?O20.000 ?D64.900"
    )
    parts = [("先兆流产", "O20.000", 0), ("贫血", "D64.900", 5)]
    decided = Row("先兆流产，贫血", tuple(result(*part, method="decision") for part in parts))
    assert shown(coder.visit_stage.settle([decided, anaemia])) == "O20.000+D64.900 O99.001"


def test_strangers_and_placeholders_are_not_joined(coder):
    rows = ["胆囊结石", "急性胆囊炎"]

    def joined(texts=rows, **columns):
        return coder.normalize(texts, **columns)[0][0].code == "K80.000"

    assert joined(visits=[("H1", 7), ("H1", "7")], sexes=["男", None], ages=["45", "46岁"])
    assert not any(joined(visits=[cell, cell]) for cell in (None, " ", 0, "-", "无", ("H1", None)))
    assert not joined(visits=[7, 7], sexes=["男", "女"])
    assert not joined(visits=[7, 7], ages=["28岁", "1天"])
    assert joined(rows * (VISIT_LIMIT // 2), visits=[7] * VISIT_LIMIT)
    assert not joined([*rows * (VISIT_LIMIT // 2), "肺炎"], visits=[7] * (VISIT_LIMIT + 1))
    with pytest.raises(RrnormError, match="visits must be a list with one item"):
        joined(visits=[7])


def test_in_any_visit_order_is_nothing_and_no_doubt_is_lifted(coder):
    chance = random.Random(3)
    texts = [*NAMES, *(f"{name}{tail}" for name in NAMES[::3] for tail in ("？", "，某某"))]
    alone = dict(zip(texts, coder.normalize(texts), strict=True))
    for _ in range(300):
        rows = chance.sample(texts, chance.randint(1, 6))
        about = [
            chance.choice(c) for c in (["男", "女", None], ["2天", "9", "30", None], ["产科", ""])
        ]
        results = visit(coder, rows, *about)
        assert results == visit(coder, rows[::-1], *about)[::-1]
        for text, own in zip(rows, results, strict=True):
            accepted = {(r.start, r.end) for r in alone[text] if r.status == "accepted"}
            assert {(r.start, r.end) for r in own if r.status == "accepted"} <= accepted
            assert all(r.rule for r in own if r not in alone[text])
        if any(r.reason == "combined" for own in results for r in own):
            assert any(r.status in ("accepted", "review") for own in results for r in own)


def test_dividing_a_visit_into_parts_changes_no_code_or_status(coder):
    chance, stage = random.Random(5), coder.visit_stage
    texts = [*NAMES, "湿肺", "结肠破裂", "自发性血胸"]
    rows = [Row(text, tuple(own)) for text, own in zip(texts, coder.normalize(texts), strict=True)]
    for _ in range(500):
        some = sorted(chance.sample(rows, 6), key=lambda row: row.text)
        about = [chance.choice(c) for c in ("男女", ["2天", "9", "30", "70"], ["产科", ""])]
        whole = stage.settle(some, stage.rules.facts(Patient.read(*about)))
        assert shown(visit(coder, [row.text for row in some], *about)) == shown(whole)


def test_a_morphology_table_gives_tumours_their_second_code(coder, folder):
    [results] = coder.normalize(["肺腺癌"])
    assert [(r.code, r.role) for r in results] == [
        ("C34.900", "diagnosis"),
        ("M81400/3", "morphology"),
    ]
    with pytest.raises(RrnormError, match="not a table of morphology codes"):
        config = BuildConfig(morphology=folder / "terms.tsv")
        rrnorm_core.build(folder / "terms.tsv", "test", folder / "other", config=config)


def test_a_hospital_can_add_rules(coder, tmp_path):
    (tmp_path / "contexts.tsv").write_text("慢性鼻窦 ?炎\tJ18\treview\n", encoding="utf-8")
    (tmp_path / "patients.tsv").write_text("18岁-130岁\tI10\n", encoding="utf-8")
    stage = VisitStage(coder.coder, Knowledge.shipped(extra=tmp_path), coder.sure_result)
    rows = [Row(text, tuple(coder.normalize([text])[0])) for text in ("慢性鼻窦炎，肺炎", "高血压")]
    assert shown(stage.settle(rows, frozenset({"not 18岁-130岁"}))) == "J32.900+?J18.900 ?I10.x00"


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("recodings", "newborn\tj18\tP23.9", "faulty condition"),
        ("recodings", "newborn\tJ18/(\tP23.9", "faulty regular expression"),
        ("combinations", "x\tK80\tK81\t80.0\tcovered", "faulty outcome"),
        ("combinations", "x\tK80\tK81", "has 3 cells"),
        ("patients", "adults\tI10", "for a sex or ages"),
    ],
)
def test_a_faulty_rule_is_named(tmp_path, name, line, message):
    (tmp_path / f"{name}.tsv").write_text(line, encoding="utf-8")
    with pytest.raises(RrnormError, match=message):
        Rules(Knowledge([tmp_path])).check()


def test_a_name_that_waits_as_a_heading_is_not_recoded_by_its_own_words(coder):
    [[result]] = coder.normalize(["产程开始前子宫破裂"])
    assert (result.code, result.reason, result.rule) == ("O71.0", "heading", None)


def test_a_heading_of_the_same_category_is_offered_and_replaces_no_term(coder):
    [_, [result]] = visit(coder, ["肺恶性肿瘤", "化学治疗"])
    assert (result.code, result.status, result.reason) == ("Z51.208", "review", "visit_no_term")
    assert result.alternatives[0].code == "Z51.1"
