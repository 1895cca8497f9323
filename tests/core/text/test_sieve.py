import re

from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.patterns import any_pattern, any_word, scanning
from rrnorm_core.text.sieve import Sieve, numbers

EXPRESSIONS = [cell for row in Knowledge.shipped().rows("harmless") for cell in row[3:] if cell]
ODD = ["[^炎]+", ".级", "(?i:A)b", "a?", "(?<=左)侧(?!壁)", r"\w\d*", r"(?:甲|)\s", r"[\]^-]期"]
ODD += ["(?<=肝)(?=肾|脾)", "(?=a?)b", "(?=.)c"]
EXPRESSIONS += ODD
SIEVE = Sieve(EXPRESSIONS)


@given(st.data())
def test_no_expression_is_ruled_out_for_a_text_that_it_matches(data):
    expression = data.draw(st.sampled_from(EXPRESSIONS) | st.sampled_from(ODD))
    number = EXPRESSIONS.index(expression)
    text = data.draw(st.from_regex(re.compile(expression, re.ASCII)))
    for match in re.finditer(expression, text, re.ASCII):
        assert number in numbers(SIEVE.within(text))
        if match[0]:
            assert number in numbers(SIEVE.starting(match[0][0]) & SIEVE.ending(match[0][-1]))
    if not any(char.isdecimal() and not char.isascii() for char in text):
        assert scanning(any_pattern([expression])).findall(text) == re.findall(expression, text)


def test_characters_rule_out_the_expressions_that_cannot_have_them():
    sieve = Sieve(["[左右]侧?", r"\d期", "(?:早|晚)期", "复发"])
    assert [sieve.starting(char) for char in "左晚3期"] == [0b1, 0b100, 0b10, 0]
    assert [sieve.ending(char) for char in "左侧3期"] == [0b1, 0b1, 0, 0b110]
    assert [sieve.within(text) for text in ("左乳癌复发", "复查发热", "")] == [0b1001, 0, 0]
    assert Sieve([]).within("肺炎") == 0


def test_the_longest_word_wins_and_signs_are_plain():
    assert any_word(["排", "排除", "a+", "排除了"]).findall("排除a+aa排") == ["排除", "a+", "排"]
