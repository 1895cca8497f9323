import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rrnorm_core.decompose.answers import KINDS, align, read_answers
from rrnorm_core.decompose.atoms import atoms, fact_check, project
from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.query import Query
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.domains.zh.domain import ChineseDiagnoses
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import canonical, fold

GRADE = ChineseDiagnoses.grade
NAMES = dict(zip("dsom|x", KINDS, strict=True))
PIECES = [*"左膝肝肺癌炎伴并、,;(术后3级 aⅢ足\ud800", "游离体", "待查", "高血压", "并指"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
quick = settings(derandomize=True, deadline=None, max_examples=150)


def answer(marked):
    """'左膝s 退变d' as an LLM would give it."""
    return {"label_result": [{"原词": w[:-1], "类别": NAMES[w[-1]]} for w in marked.split()]}


def show(text, components):
    letters = {KINDS[name]: letter for letter, name in NAMES.items()}
    return " ".join(text[c.start : c.end] + letters[c.kind] for c in components)


def phrases(text, components):
    return " ".join(atom.text for atom in atoms(text, components, GRADE))


@pytest.fixture(scope="module")
def dictionary():
    return Recogniser(Knowledge.shipped())


@pytest.fixture(scope="module")
def trained():
    answers = {}
    for site in ("膝", "肘", "肩", "胃", "肺"):
        for disease in ("囊肿", "结核", "损伤", "脓肿"):
            text = f"左{site}{disease}伴出血"
            answers[text] = align(text, answer(f"左{site}s {disease}d 伴| 出血d"))
    recogniser = Recogniser(Knowledge.shipped())
    recogniser.train(answers)
    return recogniser


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("左膝s 退变d 伴| 游离体d", "左膝退变 左膝游离体 游离体"),
        ("左m 膝s 重度m 退变d 伴| 积液d", "左膝重度退变 左膝积液 积液"),
        ("左膝s 退变d ,| 高血压d", "左膝退变 高血压"),
        ("肝s 、| 肺s 多发m 转移d", "肝多发转移 肺多发转移"),
        ("肝s 肾s 囊肿d", "肝肾囊肿 肝囊肿 肾囊肿"),
        ("胃s 溃疡d 伴| 肠s 梗阻d", "胃溃疡 肠梗阻"),
        ("直肠s 癌d 术后o", "直肠癌 直肠术后 术后"),
        ("高血压d 极高危m ;| 贫血d 重度m", "高血压极高危 贫血重度"),
        ("高血压d 3级m 冠心病d", "高血压3级 冠心病"),
        ("高血压d 2型m 糖尿病d", "高血压 2型糖尿病"),
        ("骨折d 股骨s", "骨折 股骨骨折 股骨"),
        ("肺s ;| 贫血d", "肺 贫血"),
        ("1x 头痛d 待查x", "头痛"),
    ],
)
def test_components_combine_into_atoms(marked, expected):
    text = "".join(word[:-1] for word in marked.split())
    assert phrases(text, align(text, answer(marked))) == expected


def test_punctuation_that_an_answer_dropped_still_resets_the_site():
    parts = [Component(0, 1, "site"), Component(1, 2, "disease"), Component(3, 5, "operation")]
    assert atoms("肺癌,化疗", parts, GRADE) == [
        Query("肺癌", 0, 2, "atom"),
        Query("化疗", 3, 5, "atom"),
    ]


@pytest.mark.parametrize(
    "text", ["肝、肺" * 300 + "癌伴" * 500, "急性" * 400 + "肺" + "炎伴" * 500]
)
def test_atoms_stay_in_proportion_to_a_long_text(dictionary, text):
    found = atoms(text, dictionary.recognise([text])[0], GRADE)
    assert 0 < sum(len(atom.text) for atom in found) < len(text)


def test_fact_check_keeps_all_of_a_mention_whose_atoms_all_fail():
    kept = fact_check(np.array([0.9, 0.7, 0.2, 0.3]), np.array([0, 0, 5, 5]), 0.7)
    assert kept.tolist() == [True, False, True, True]


def test_projection_follows_characters_through_folding():
    text = '"宮頸 癌Ⅲ期，貧血"'
    folded = canonical(text).folded()
    parts = align(text, answer("宫颈s 癌d III期m 贫血d"))
    assert show(text, parts) == "宮頸s 癌d Ⅲ期m ，| 貧血d"
    assert show(folded.text[1:6], project(parts, folded.offsets[1:6])) == "颈s 癌d iiim"


@pytest.mark.parametrize(
    ("text", "marked", "expected"),
    [
        ("肛裂并感染", "肛裂d 感染d 并|", "肛裂d 并| 感染d"),
        ("股癣,毛囊炎", "股癣d ，| 毛囊炎d", "股癣d ,| 毛囊炎d"),
        ("原发不孕", "原发性不孕d", "原发不孕d"),
        ("胃炎;胃溃疡", "胃s 炎d 胃s 溃疡d", "胃s 炎d ;| 胃s 溃疡d"),
        ("头痛、头晕", "头痛、头晕d", "头痛d 、| 头晕d"),
        ("腰4/5椎间盘突出", "腰4/5椎间盘s 突出d", "腰4/5椎间盘s 突出d"),
    ],
)
def test_imperfect_answers_are_aligned(text, marked, expected):
    assert show(text, align(text, answer(marked))) == expected


@pytest.mark.parametrize(
    "junk",
    [
        None,
        {"label_result": []},
        {"label_result": ["肺炎"]},
        {"label_result": [{"原词": "左侧肺炎伴积液", "类别": "disease name"}]},
        answer("左侧m"),
        answer("左侧m 肺炎d 伴| 积液d 待查x"),
        answer("左侧肺炎伴积液|"),
        answer("左侧m 肾s 输尿管s 结石d 伴| 积水d"),
        answer("肺炎d 左侧m " * 9),
    ],
)
def test_junk_answers_are_refused(junk):
    assert align("左侧肺炎伴积液", junk) is None


@quick
@given(
    TEXTS, st.lists(st.tuples(TEXTS, st.sampled_from(list(KINDS))), max_size=3), st.integers(0, 9)
)
def test_aligned_components_are_ordered_spans_of_the_text(text, extra, cut):
    words = [(text[cut:], "发病内容"), (text[:cut], "发病范围"), *extra]
    parts = align(text, [{"原词": word, "类别": kind} for word, kind in words]) or []
    edges = [0, *(edge for part in parts for edge in (part.start, part.end)), len(text)]
    assert edges == sorted(edges)
    assert all(part.start < part.end for part in parts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("左膝退变伴游离体", "左膝退变 左膝游离体 游离体"),
        ("肝、肺转移", "肝转移 肺转移"),
        ("右手并指", "右手并指"),
        ("叶酸不足", "叶酸不足"),
        ("头痛待查", "头痛"),
    ],
)
def test_the_dictionary_decomposes_without_training(dictionary, text, expected):
    assert phrases(text, dictionary.recognise([text])[0]) == expected


def test_without_tables_only_punctuation_splits():
    text = "breast cancer,gout"
    found = atoms(text, Recogniser(Knowledge([])).recognise([text])[0], GRADE)
    assert [atom.text for atom in found] == ["breast cancer", "gout"]


def test_completion_fills_in_what_the_llm_left_out(dictionary):
    text = "左膝退变伴游离体"
    whole = dictionary.complete(text, align(text, answer("左膝s 退变d")))
    assert show(text, whole) == "左膝s 退变d 伴| 游离体d"


def test_training_teaches_the_llms_habits_and_survives_saving(trained, dictionary, tmp_path):
    text = "左踝囊肿伴出血"
    trained.save(tmp_path)
    loaded = Recogniser.load(tmp_path, Knowledge.shipped())
    assert show(text, dictionary.recognise([text])[0]).startswith("左m 踝s")
    assert show(text, loaded.recognise([text])[0]) == "左踝s 囊肿d 伴| 出血d"


@quick
@given(st.lists(TEXTS.map(fold), max_size=4))
def test_components_cover_each_text_whatever_its_batch(dictionary, trained, texts):
    for recogniser in (dictionary, trained):
        for text, parts in zip(texts, recogniser.recognise(texts), strict=True):
            assert "".join(text[part.start : part.end] for part in parts) == text
            assert [parts] == recogniser.recognise([text])
            assert all(
                set(a.text) <= set(text[a.start : a.end] + " ") for a in atoms(text, parts, GRADE)
            )


def test_recorded_answers_are_read_and_a_wrong_file_is_named(tmp_path):
    path = tmp_path / "answers.json"
    rows = [{"text": "肺炎", **answer("肺s 炎d")}, {"text": "贫血", **answer("肺炎d")}]
    path.write_text(json.dumps(rows))
    assert read_answers(path) == {"肺炎": [Component(0, 1, "site"), Component(1, 2, "disease")]}
    path.write_text('[{"text": "肺炎"}]')
    with pytest.raises(RrnormError, match="label_result"):
        read_answers(path)
