import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.reading import read_termbase
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold

KNOWLEDGE = Knowledge.shipped()
MORE_TERMS = {
    "创伤性肝破裂": "S36.1",
    "创伤性脾破裂": "S36.0",
    "咽炎": "J02.9",
    "双侧腹股沟疝": "K40.2",
    "慢性鼻炎": "J31.0",
    "可疑青光眼": "H40.0",
    "先天性髋脱位，双侧": "Q65.1",
    "气管、支气管和肺恶性肿瘤家族史": "Z80.1",
    "2型糖尿病性高血压": "E11.7",
    "糖尿病性肾病": "E14.2",
    "高血压脑出血": "I61.9",
    "糖尿": "R81",
    "出血": "R58",
    "妊娠合并贫血": "O99.0",
    "胆总管结石伴急性胆管炎": "K80.3",
    "胆管炎": "K83.0",
    "指骨骨折": "S62.6",
    "重度骨质疏松": "M81.9",
    "未见异常": "Z03.9",
    "单纯疱疹": "B00.9",
    "单纯疱疹病毒性脑炎": "B00.4",
    "病毒性脑膜脑炎": "A86",
    "风湿性心脏病": "I09.9",
    "主动脉瓣狭窄": "I35.0",
    "风湿性主动脉瓣狭窄": "I06.0",
    "类风湿性关节炎": "M06.9",
    "间质性肺炎": "J84.9",
    "胃溃疡伴出血": "K25.4",
    "上消化道出血": "K92.2",
    "慢性牙周炎": "K05.3",
    "急性肾衰竭": "N17.9",
    "急性胰腺炎": "K85.9",
}
CASES = [
    json.loads(line)
    for line in (Path(__file__).parents[2] / "data" / "cases.jsonl").read_text("utf-8").splitlines()
]


@pytest.fixture(scope="module")
def termbase(demo_termbase):
    demo = read_termbase(demo_termbase, "demo")
    more = {name: code for name, code in MORE_TERMS.items() if name not in demo.by_name}
    names, codes = [*demo.names, *more], [*demo.codes, *([code] for code in more.values())]
    return Termbase("demo", names, codes, {"本院腰突": demo.by_name["腰椎间盘突出"]})


@pytest.fixture(scope="module")
def reader(termbase):
    return Reader.build(termbase, KNOWLEDGE)


@pytest.fixture(scope="module")
def read(reader, termbase):
    """Each reading as a word: `term`, `~doubted term` or `?left to the ranker`, then `/mark`."""

    def describe(reading):
        segment = reading.segment
        if segment.kind != "diagnosis":
            return segment.kind
        word = f"?{segment.text}"
        if reading.terms:
            word = ("" if reading.trusted else "~") + termbase.names[reading.terms[0][0]]
        return word if segment.assertion == "present" else f"{word}/{segment.assertion}"

    return lambda text: " ".join(map(describe, reader.read(text)))


def table(rows):
    pairs = [row.strip().split(" => ") for row in rows.strip().splitlines()]
    return pytest.mark.parametrize(("text", "expected"), pairs)


@table("""
    1.高血压 2.2型糖尿病 3.脂肪肝 => 高血压 2型糖尿病 脂肪肝
    1.痛风2.1型糖尿病 => 痛风 1型糖尿病
    1痛风2肺炎32型糖尿病 => 痛风 肺炎 2型糖尿病
    ①痛风②2型糖尿病 => 痛风 2型糖尿病
    出院诊断：一、肺炎；（二）贫血。 => 肺炎 贫血
    高血压冠心病高脂血症 => 高血压 冠状动脉粥样硬化性心脏病 高脂血症
    高血压 脑出血 => 高血压 脑出血
    2型 糖尿病 => 2型糖尿病
    高 血 压 => 高血压
    痛风、先天性髋脱位，双侧、脂肪肝 => 痛风 先天性髋脱位，双侧 脂肪肝
    痛风；气管、支气管和肺恶性肿瘤家族史 => 痛风 气管、支气管和肺恶性肿瘤家族史
    痛风，左手3、4指并指畸形 => 痛风 ?左手3、4指并指畸形
    纵隔、肺门淋巴结肿大 => ?纵隔、肺门淋巴结肿大
    肺炎；不认识的东西 => 肺炎 ?不认识的东西
""")
def test_lists_are_cut_between_diagnoses_only(read, text, expected):
    assert read(text) == expected


@table("""
    低钾、低钠血症 => 低钾血症 低钠血症
    肝、骨继发恶性肿瘤 => 肝继发恶性肿瘤 骨继发恶性肿瘤
    外伤性肝、脾破裂 => 创伤性肝破裂 创伤性脾破裂
    甲状腺、乳腺恶性肿瘤待排 => 甲状腺恶性肿瘤/uncertain 乳腺恶性肿瘤/uncertain
    慢性鼻炎、咽炎 => 慢性鼻炎 ~慢性咽炎
""")
def test_items_share_their_heads_and_leads(read, text, expected):
    assert read(text) == expected


@table("""
    否认高血压、糖尿病病史 => 高血压/negated 糖尿病/negated
    否认高血压，痛风，糖尿病病史 => 高血压/negated 痛风/negated 糖尿病/negated
    否认高血压，痛风 => 高血压/negated ~痛风
    否认高血压、有痛风 => 高血压/negated 痛风
    已排除肺炎，痛风 => 肺炎/negated ~痛风
    头颅CT未见脑出血 => 脑出血/negated
    脑梗死，无脑出血 => 脑梗死 脑出血/negated
    无痛风 => 痛风/negated
    胃溃疡，不伴出血 => 胃溃疡 ?出血/negated
    糖尿病：否认 => 糖尿病/negated
    糖尿病 无 => ~糖尿病 junk
    否认糖尿病家族史 => 糖尿病/negated
    高血压，否认家族史 => 高血压
""")
def test_a_denial_reaches_as_far_as_it_is_meant(read, text, expected):
    assert read(text) == expected


@table("""
    急性无菌性脑膜炎 => 无菌性脑膜炎
    左眼无晶状体眼 => 无晶状体眼
    痛风、可疑青光眼 => 痛风 可疑青光眼
    左下肢无力 => ?左下肢无力
    幼年性息肉 => ?幼年性息肉
    乳腺肿物 ER(-) => ?乳腺肿物er(-)
""")
def test_a_cue_inside_a_name_is_no_cue(read, text, expected):
    assert read(text) == expected


@table("""
    2型糖尿病；肺炎? => 2型糖尿病 肺炎/uncertain
    痛风、肺炎待排 => ~痛风 肺炎/uncertain
    胸痛待排肺栓塞 => 胸痛 肺栓塞/uncertain
    胸痛 考虑 肺栓塞 => 胸痛 肺栓塞/uncertain
    肺结核待排建议完善痰检 => 肺结核/uncertain
    肺炎或肺结核 => 肺炎/uncertain 肺结核/uncertain
    发热（肺炎？） => 发热 肺炎/uncertain
    胸痛原因待查（门诊） => 胸痛
    贫血待查 => 贫血
    肝硬化原因待查 => 肝硬化
    系统性红斑狼疮待定 => 系统性红斑狼疮/uncertain
    腹痛待查：1.急性阑尾炎 2.肾结石 => 腹痛 ~急性阑尾炎/uncertain ~肾结石
    1.腹痛待查 2.肾结石 => 腹痛 肾结石
""")
def test_doubt_falls_on_the_disease_and_not_on_the_symptom(read, text, expected):
    assert read(text) == expected


@table("""
    高血压病史10年，服药中 => 高血压
    糖尿病史10余年 => 糖尿病
    既往有冠心病史 => 冠状动脉粥样硬化性心脏病
    既往肺结核，已治愈 => 肺结核/history 结核病个人史
    胃癌病史 => 胃恶性肿瘤/history 胃恶性肿瘤个人史
    胃癌病史，治疗中 => 胃恶性肿瘤
    急性阑尾炎术后 => ?急性阑尾炎术后/history
    有青霉素过敏史 => 青霉素过敏个人史
    痛风，母亲有糖尿病 => 痛风 糖尿病/family 糖尿病家族史
    痛风、糖尿病家族史 => 痛风/family 糖尿病/family 糖尿病家族史
    痛风家族史（+） => 痛风/family
    家族史：胃癌 => 胃恶性肿瘤/family 消化器官恶性肿瘤家族史
""")
def test_histories_are_not_present_unless_the_disease_lasts(read, text, expected):
    assert read(text) == expected


@table("""
    左侧腮腺良性肿瘤（门诊复诊） => 腮腺良性肿瘤
    Ⅲ度房室传导阻滞（新发） => 三度房室传导阻滞
    上感2天 => 上呼吸道感染
    本院腰突 => 腰椎间盘突出
    轻度骨质疏松 => 骨质疏松
    骨质疏松（重度） => 重度骨质疏松
    急性肝硬化 => ?急性肝硬化
    左眼出血 => ?左眼出血
    高血压(I10) => 高血压
    C50.902 乳腺恶性肿瘤 => 乳腺恶性肿瘤
    维生素B12缺乏性贫血 => 维生素B12缺乏性贫血
    T12 骨质破坏 => ?t12 ?骨质破坏
    K76.0 => ~脂肪肝
""")
def test_only_harmless_words_are_dropped(read, text, expected):
    assert read(text) == expected


@table("""
    支气管孝喘 => 支气管哮喘
    2型糖尿并 => 2型糖尿病
    趾骨骨折 => ?趾骨骨折
""")
def test_a_homophone_is_mended_unless_it_is_a_real_word(read, text, expected):
    assert read(text) == expected


@table("""
    胆囊结石并发急性胆囊炎 => 胆囊结石伴急性胆囊炎
    胆囊结石，急性胆囊炎？ => 胆囊结石 急性胆囊炎/uncertain
    2型糖尿病合并肾病 => 2型糖尿病性肾病
    2型糖尿病合并高血压 => 2型糖尿病 高血压
""")
def test_neighbours_can_change_the_term(read, text, expected):
    assert read(text) == expected


@table("""
    同上 => junk
    ？？？ => junk
    2023-01-05 => junk
    复诊 => junk
    未见异常 => ~未见异常
    肝肾阴虚证 => tcm
    风寒感冒 => tcm
    冠心病气虚血瘀证 => 冠状动脉粥样硬化性心脏病 tcm
    咳嗽（风热犯肺证） => ~咳嗽 tcm
    中医诊断：咳嗽；西医诊断：肺炎 => tcm 肺炎
    中医诊断：不寐；西医诊断：失眠 => tcm 失眠
""")
def test_placeholders_and_traditional_medicine_get_no_trusted_term(read, text, expected):
    assert read(text) == expected


@table("""
    肺结核、痛风均待排 => 肺结核/uncertain 痛风/uncertain
    高血压，糖尿病均无 => 高血压/negated 糖尿病/negated
    痛风，肺炎、贫血都已排除 => ~痛风 肺炎/negated 贫血/negated
    痛风；肺炎、贫血都已排除 => ~痛风 肺炎/negated 贫血/negated
    肺栓塞尚不能完全除外 => 肺栓塞/uncertain
    肺炎待胸片证实 => 肺炎/uncertain
    高血压，从未治疗 => 高血压
    回声不均待排 => ?回声不均/uncertain
""")
def test_words_around_a_closing_cue_belong_to_the_cue(read, text, expected):
    assert read(text) == expected


@table("""
    痛风，尿酸正常，不支持 => ~痛风 ?尿酸正常/negated
""")
def test_an_unlisted_cue_sends_its_neighbours_to_review(read, text, expected):
    assert read(text) == expected


def test_doubt_is_marked_on_what_is_left_to_the_ranker(reader):
    assert [r.doubted for r in reader.read("否认高血压，鑫淼焱病；痛风")] == [False, True, False]


@table("""
    单纯疱疹病毒性脑膜脑炎 => ?单纯疱疹病毒性脑膜脑炎
    风心病主动脉瓣狭窄 => 风湿性主动脉瓣狭窄
    否认风心病；主动脉瓣狭窄 => 风湿性心脏病/negated 主动脉瓣狭窄
    类风湿性关节炎间质性肺炎 => 类风湿性关节炎 间质性肺炎
    急性胆囊炎及胰腺炎 => 急性胆囊炎 ~急性胰腺炎
""")
def test_a_disease_is_not_read_apart_from_its_cause(read, text, expected):
    assert read(text) == expected


@table("""
    【1】高血压【2】痛风 => 高血压 痛风
    1-痛风 2-肾结石 => 痛风 肾结石
    高血压-I10 => 高血压
    痛疯 => ~痛风
    牙周炎 => 慢性牙周炎
    急性肾损伤 => 急性肾衰竭
    多发骨转移 => 骨继发恶性肿瘤
    小细胞肺癌 => 肺恶性肿瘤
""")
def test_everyday_typing_reaches_the_tables_own_name(read, text, expected):
    assert read(text) == expected


def test_every_name_reads_as_its_own_term(reader, termbase):
    for term, name in enumerate(termbase.names):
        assert [reading.terms for reading in reader.read(name)] == [((term,),)], name


@table("""
    肺炎待排、痛风 => 肺炎/uncertain 痛风
    肺炎待排+痛风 => 肺炎/uncertain 痛风
    肺炎（已排除）、痛风 => 肺炎/negated 痛风
    肺炎（待排）伴贫血 => 肺炎/uncertain 贫血/uncertain
    肺炎（待排）痛风 => 肺炎/uncertain 痛风/uncertain
    痛风、（疑似）肺炎 => 痛风 肺炎/uncertain
    肺炎（-）、贫血（-）、痛风 => 肺炎/negated 贫血/negated 痛风
""")
def test_a_cue_that_ends_an_item_governs_that_item(read, text, expected):
    assert read(text) == expected


@table("""
    肾衰竭，急性 => 急性肾衰竭
    糖尿病；1型 => 1型糖尿病
    肺炎，陈旧性 => ?肺炎,陈旧性
    痛风，急性 胰腺炎 => 痛风 急性胰腺炎
    先天性髋脱位（双侧） => 先天性髋脱位，双侧
""")
def test_a_qualifier_stays_with_its_diagnosis(read, text, expected):
    assert read(text) == expected


def test_segments_point_into_the_original_text(reader):
    text = "①否\u200d认高血壓　②Ⅱ型糖尿病"
    spans = [text[r.segment.start : r.segment.end] for r in reader.read(text)]
    assert spans == ["高血壓", "Ⅱ型糖尿病"]


WORDS = st.sampled_from(
    [
        *["高血压", "低钾", "肝", "骨折", "胆囊结石", "急性胆囊炎", "气虚证", "否认", "无", "待排"],
        *["父亲", "病史", "待查", "伴", "1.", "2", "I10", "诊断：", "复诊", "Ⅲ"],
        *"，、；？（）：\n ①",
    ]
)


@given(st.lists(WORDS | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_gives_readings_that_lie_within_it(reader, text):
    readings = reader.read(text)
    assert readings
    for reading in readings:
        segment = reading.segment
        assert 0 <= segment.start <= segment.end <= len(text)
        assert len(segment.offsets) == len(segment.text)
        assert all(segment.start <= offset < segment.end for offset in segment.offsets)
        assert reading.terms or not reading.trusted


@given(
    st.lists(st.sampled_from(["痛风", "肺炎", "2型糖尿病", "鑫淼焱病"]), min_size=1, unique=True),
    st.sampled_from(["，", "；", " ", "\n", "\x04", "。"]),
)
def test_no_member_of_a_list_vanishes(reader, names, separator):
    segments = [reading.segment.text for reading in reader.read(separator.join(names))]
    assert segments == list(map(fold, names))


def test_a_saved_reader_reads_alike(reader, termbase, tmp_path):
    reader.save(tmp_path)
    loaded = Reader.load(tmp_path, termbase, KNOWLEDGE)
    for case in CASES[::5]:
        assert loaded.read(case["text"]) == reader.read(case["text"])


def test_another_format_is_refused(reader, termbase, tmp_path):
    reader.save(tmp_path)
    (tmp_path / "names.json").write_text('{"format": 2}')
    with pytest.raises(RrnormError, match="Build the bundle again"):
        Reader.load(tmp_path, termbase, KNOWLEDGE)


def test_a_hospital_can_add_cues_and_remarks(termbase, tmp_path):
    (tmp_path / "cues.tsv").write_text("uncertain\tafter\t待会诊\n", "utf-8")
    (tmp_path / "harmless.tsv").write_text("remark\t-\t-\t东院区\n", "utf-8")
    reader = Reader.build(termbase, Knowledge.shipped(extra=tmp_path))
    readings = reader.read("痛风（东院区），肺炎待会诊")
    assert [(r.trusted, r.segment.assertion) for r in readings] == [
        (True, "present"),
        (True, "uncertain"),
    ]


def test_a_domain_without_tables_still_matches_names():
    termbase = Termbase("en", ["Breast Neoplasms", "Gout"], [["D001943"], ["D006073"]])
    readings = Reader.build(termbase, Knowledge([])).read("breast  neoplasms; GOUT")
    assert [reading.terms for reading in readings] == [((0,),), ((1,),)]
