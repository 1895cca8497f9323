import pytest
from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.codes import CodeRanges
from rrnorm_core.text.canonical import canonical, fold
from rrnorm_core.text.forms import name_forms
from rrnorm_core.text.patterns import any_pattern

KNOWLEDGE = Knowledge.shipped()


@pytest.mark.parametrize(
    ("typed", "folded"),
    [
        ("膽囊結石", "胆囊结石"),
        ("Ｔ２ＤＭ", "t2dm"),
        ("Ⅱ型\u00a0糖尿病", "ii型糖尿病"),
        ("\ufeff高\u200b血压", "高血压"),
        ('"心境\\[情感\\]障碍"', "心境[情感]障碍"),
        (" Breast \n Cancer ", "breast cancer"),
        ("②2型糖尿病", "②2型糖尿病"),
    ],
)
def test_fold_gives_one_spelling(typed, folded):
    assert fold(typed) == folded


def test_offsets_survive_characters_that_grow_or_vanish():
    folded = canonical("\u200bⅢ度 房室").folded()
    assert folded.text == "iii度房室"
    assert list(folded.offsets) == [1, 1, 1, 2, 4, 5]


@given(st.text(st.characters() | st.sampled_from("腦 Ⅲa\n①（")))
def test_each_character_comes_from_the_one_at_its_offset(text):
    whole = canonical(text)
    assert whole.folded().text == fold(text)
    assert list(whole.offsets) == sorted(whole.offsets)
    for char, offset in zip(whole.text, whole.offsets, strict=True):
        assert char in canonical(text[offset]).text


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("未特指的肺炎", "肺炎"),
        ("脂肪肝，不可归类在他处者", "脂肪肝"),
        ("睑板腺囊肿[霰粒肿]", "霰粒肿"),
        ("指[趾]端硬化", "趾端硬化"),
        ("溃疡性(慢性)全结肠炎", "溃疡性全结肠炎"),
        ("外阴瘙痒(症)", "外阴瘙痒"),
    ],
)
def test_a_name_has_forms_without_its_optional_words(name, form):
    forms = name_forms(name, KNOWLEDGE)
    assert forms[0] == fold(name)
    assert form in forms


@pytest.mark.parametrize(
    ("name", "other"),
    [("过敏性紫癜(关节型)", "过敏性紫癜"), ("双上肢后天性缺失[任何水平]", "任何水平")],
)
def test_a_bracket_that_gives_detail_is_no_optional_word(name, other):
    assert other not in name_forms(name, KNOWLEDGE)


def test_code_ranges_include_the_children_of_their_ends():
    ranges = CodeRanges.parse("I60-I64,K")
    assert [ranges.cover([code]) for code in ("I64.x00", "I65.0", "K80.2", "I59")] == [
        True,
        False,
        True,
        False,
    ]


def test_a_faulty_expression_in_a_table_is_named():
    with pytest.raises(RrnormError, match="复诊"):
        any_pattern(["门诊(复诊"])
