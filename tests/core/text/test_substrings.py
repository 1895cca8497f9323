from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.text.spans import Positions
from rrnorm_core.text.substrings import SubstringIndex

WORDS = st.text("胃肺炎癌a𠮷", max_size=6)


@given(st.lists(WORDS), WORDS.filter(bool))
def test_the_index_finds_what_a_scan_finds(texts, word):
    found = sorted(set(SubstringIndex(texts).holders(word)))
    assert found == [n for n, t in enumerate(texts) if word in t]


@given(st.sets(st.integers(0, 70)), st.sets(st.integers(0, 70)))
def test_positions_behave_as_sets(first, second):
    a, b = (Positions.of((n, n + 1) for n in places) for places in (first, second))
    assert list(a) == sorted(first)
    assert set(a.without(b)) == first - second
    assert set(a.within(b)) == first & second
    assert a.overlaps(b) == bool(first & second)
