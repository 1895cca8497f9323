import re

from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.edges import ByEdge

EXPRESSIONS = [cell for row in Knowledge.shipped().rows("harmless") for cell in row[3:] if cell]
EXPRESSIONS += ["[^炎]+", ".级", "(?i:A)b", "a?", "(?<=左)侧(?!壁)", r"\w\d*"]
ITEMS = [(expression, [expression]) for expression in EXPRESSIONS]
FIRST, LAST = ByEdge(ITEMS), ByEdge(ITEMS, last=True)


@given(st.data())
def test_no_expression_is_ruled_out_for_a_text_that_it_matches(data):
    expression = data.draw(st.sampled_from(EXPRESSIONS))
    text = data.draw(st.from_regex(re.compile(expression, re.ASCII)))
    for match in re.finditer(expression, text, re.ASCII):
        if match[0]:
            assert expression in FIRST.at(match[0][0])
            assert expression in LAST.at(match[0][-1])
            assert expression in FIRST.anywhere(text)


def test_a_character_rules_out_the_expressions_that_cannot_have_it_there():
    items = {"side": ["[左右]侧?"], "stage": [r"\d期", "(?:早|晚)期"]}.items()
    assert [ByEdge(items).at(char) for char in "左晚3期"] == [["side"], ["stage"], ["stage"], []]
    assert [ByEdge(items, last=True).at(char) for char in "左侧3期"] == [
        ["side"],
        ["side"],
        [],
        ["stage"],
    ]
