import pytest
from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.coding.coder import Coder
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import Alternative, Result
from rrnorm_core.review.cells import Cells
from rrnorm_core.review.codebook import Codebook
from rrnorm_core.review.entries import EntryError, read_entry
from rrnorm_core.review.items import Item
from rrnorm_core.review.wording import Wording
from rrnorm_core.termbase.termbase import Termbase

TERMS = {
    "高血压": ["I10.x00"],
    "2型糖尿病": ["E11.900"],
    "肺结核": ["A16.200"],
    "肺结核,痰涂片(+);培养(-)": ["A15.000"],
    "糖尿病性肾病": ["E11.201+N08.3*"],
    "肾小球疾患": ["N08.800*"],
    "心绞痛": ["I20"],
    "不稳定性心绞痛": ["I20.000"],
    "胃术后": ["Z98.800"],
    "乳腺术后": ["Z98.800"],
    "腺癌": ["M81400/3"],
    "开颅术": ["01.2400"],
}
CODEBOOK = Codebook(Coder(Termbase("e", list(TERMS), list(TERMS.values())), Knowledge.shipped()))


def result(term, start, end, assertion="present", status="review", rivals=(), edition="e"):
    return Result(
        term=term,
        code=TERMS[term][0] if term else None,
        edition=edition,
        assertion=assertion,
        status=status if term else "no_match",
        start=start,
        end=end,
        alternatives=tuple(Alternative(name, TERMS[name][0], None) for name in rivals),
    )


PLAIN = Item("血压高", [result("高血压", 0, 3)])
DOUBTED = Item("肺痨待排", [result("肺结核", 0, 2, "uncertain")])
MIXED = Item(
    "血压高,否认消渴",
    [result("高血压", 0, 3, rivals=["不稳定性心绞痛"]), result(None, 6, 8, "negated")],
)


def read(entry, item=PLAIN, assertion=""):
    return [(c.code, c.assertion) for c in read_entry(entry, assertion, item, CODEBOOK)]


@pytest.mark.parametrize(
    ("entry", "codes"),
    [
        ("确认", ["I10.x00"]),
        (" Confirm ", ["I10.x00"]),
        ("无编码", []),
        ("No code", []),
        ("确认；E11.900", ["I10.x00", "E11.900"]),
        ("确认 E11.900", ["I10.x00", "E11.900"]),
        ("i10.X00 e11.900", ["I10.x00", "E11.900"]),
        ("Ｉ１０．ｘ００，Ｅ１１．９００、\nM81400/3\u200b", ["I10.x00", "E11.900", "M81400/3"]),
        ("E11.900 2型糖尿病; I10.x00高血压; I10.x00", ["E11.900", "I10.x00"]),
        ("A15.000 肺结核，痰涂片（+）；培养（-）; I10.x00", ["A15.000", "I10.x00"]),
        ("2型糖尿病；高血壓", ["E11.900", "I10.x00"]),
        ("E11.201†", ["E11.201+N08.3*"]),
        ("E11.900, N08.800*", ["E11.900", "N08.800*"]),
        ("Z98.800 乳腺术后", ["Z98.800"]),
        ("01.2400", ["01.2400"]),
    ],
)
def test_codes_are_read_as_coders_type_them(entry, codes):
    assert read(entry) == [(code, "present") for code in codes]


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ("I10.x00; E11.999", "E11.999 is not a code of e"),
        ("E11.900 高血压", "E11.900 is 2型糖尿病"),
        ("I20", r"heading.*I20\.000"),
        ("N08.800*", "asterisk"),
        ("Z98.800", "胃术后; Z98.800 乳腺术后"),
        ("无编码; I10.x00", "cannot stand beside"),
        ("；", "holds no code"),
        ("不确认", "neither"),
        ("I10.x00?", "not the name beside it"),
    ],
)
def test_a_doubtful_entry_is_refused(entry, fault):
    with pytest.raises(EntryError, match=fault):
        read(entry)


@pytest.mark.parametrize("entry", ["问张三", "13912345678", "I10.x00 问张三"])
def test_a_refusal_quotes_no_free_typing(entry):
    with pytest.raises(EntryError) as caught:
        read(entry)
    assert entry[-2:] not in str(caught.value)


def test_a_code_keeps_the_texts_assertion_unless_the_coder_sets_one():
    assert read("确认", DOUBTED) == [("A16.200", "uncertain")]
    assert read("A15.000", DOUBTED) == [("A15.000", "uncertain")]
    assert read("确认", DOUBTED, "确诊") == [("A16.200", "present")]
    assert read("A16.200【既往】; I10.x00 高血压 [present]", DOUBTED) == [
        ("A16.200", "history"),
        ("I10.x00", "present"),
    ]


def test_in_a_mixed_text_each_code_takes_the_assertion_of_its_part():
    assert read("确认; E11.900", MIXED) == [("I10.x00", "present"), ("E11.900", "negated")]
    assert read("I20.000", MIXED) == [("I20.000", "present")]
    with pytest.raises(EntryError, match=r"E11.900 \[negated\] or E11.900 \[present\]"):
        read("E11.900", MIXED)
    with pytest.raises(EntryError, match="mark single codes"):
        read("确认; E11.900", MIXED, "确诊")


def test_nothing_can_be_confirmed_without_a_suggestion():
    with pytest.raises(EntryError, match="no code was suggested"):
        read("确认", Item("不适", [result(None, 0, 2)]))


def test_a_sheet_of_another_edition_needs_the_name_beside_a_typed_code():
    item = Item("血压高", [result("高血压", 0, 3, edition="older")])
    assert read("确认", item) == [("I10.x00", "present")]
    assert read("E11.900 2型糖尿病", item) == [("E11.900", "present")]
    with pytest.raises(EntryError, match="the sheet is for older"):
        read("E11.900", item)


def test_each_choice_is_one_code_and_drops_no_other_diagnosis():
    results = [result("高血压", 0, 3, status="accepted"), result("心绞痛", 4, 7, "uncertain")]
    item = Item("高血压,心绞痛?", results)
    options = Cells(CODEBOOK, Wording("en")).options(item)
    assert options == ["I20.000 不稳定性心绞痛 [replaces 2]", "no code"]
    assert read(options[0], item) == [("I10.x00", "present"), ("I20.000", "uncertain")]
    assert read("I20.000【改第2条】; 2型糖尿病 [改第1条]", item)[0] == ("E11.900", "present")
    with pytest.raises(EntryError, match="no suggestion 3"):
        read("I20.000 [改第3条]", item)


def test_a_phrases_right_code_is_offered_without_the_wrong_one_beside_it():
    item = Item("血压高", [result("高血压", 0, 3), result("肺结核", 0, 3)], kind="phrase")
    assert Cells(CODEBOOK, Wording("zh")).options(item)[1:3] == ["I10.x00 高血压", "A16.200 肺结核"]


@pytest.mark.parametrize(
    "entry", ["I10; E11.9", "i10 E11.9", "I10 高血压；E11.9 糖尿病", "I10,E11.9"]
)
def test_every_short_code_is_answered_with_the_full_ones(entry):
    with pytest.raises(
        EntryError, match=r"(?i)I10 is too short.*I10.x00 高血压.*E11.900 2型糖尿病"
    ):
        read(entry)


PIECES = [*TERMS, *(codes[0] for codes in TERMS.values()), "确认", "无编码", "[疑似]", *" ;,\n(+1"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6))
def test_any_typing_gives_the_editions_codes_or_a_refusal(pieces):
    try:
        codes = read_entry("".join(pieces), "", MIXED, CODEBOOK)
    except EntryError:
        return
    assert all(c.code in TERMS[c.term] and 0 <= c.start < c.end <= len(MIXED.text) for c in codes)
