import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rrnorm_core.domains.zh.synthetic.synthesis import synthesise
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.reading import read_termbase
from rrnorm_core.termbase.termbase import Termbase

KNOWLEDGE = Knowledge.shipped()


@pytest.fixture(scope="module")
def termbase(demo_termbase):
    return read_termbase(demo_termbase, "demo")


@pytest.fixture(scope="module")
def labelled(termbase):
    examples = synthesise(termbase, KNOWLEDGE, 2000, 0)
    return [(e.text, {termbase.names[term] for term in e.terms}) for e in examples]


def test_the_seed_decides_the_texts(termbase):
    first, again, other = (synthesise(termbase, KNOWLEDGE, 50, seed) for seed in (1, 1, 2))
    assert len(first) == 50
    assert first == again != other


def test_texts_hold_one_diagnosis_or_several_or_none_that_the_table_has(labelled):
    assert {0, 1, 2, 3} <= {len(names) for _, names in labelled}


def test_many_labels_are_not_spelt_out_in_their_text(labelled):
    spelt = [name in text for text, names in labelled for name in names]
    assert 0.2 < sum(spelt) / len(spelt) < 0.6


def test_a_carcinoma_usually_earns_its_site_and_its_morphology(labelled):
    both = [
        {f"{organ}恶性肿瘤", "癌"} <= names
        for organ in ("肺", "肝", "胃", "乳腺", "食管", "直肠")
        for text, names in labelled
        if f"{organ}癌" in text
    ]
    assert len(both) > 10
    assert sum(both) > len(both) / 2


def test_a_rewording_that_is_another_term_is_labelled_as_that_term(labelled, termbase):
    literal = [text in names for text, names in labelled if text in termbase.by_name]
    assert sum(literal) > 0.95 * len(literal) > 0


def test_another_domain_gets_one_term_a_text():
    names = ["ataxia telangiectasia", "breast cancer", "cystic fibrosis of the pancreas"]
    termbase = Termbase("medic", names, [["D001260"], ["D001943"], ["D003550"]], {"AT": 0})
    examples = synthesise(termbase, Knowledge([]), 1000, 0)
    assert {example.terms for example in examples} == {(0,), (1,), (2,)}
    assert {"at", "cancer breast"} <= {example.text for example in examples}


@settings(max_examples=10)
@given(st.lists(st.text("肺癌炎左a1 (),", min_size=1, max_size=6), min_size=1, unique=True))
def test_any_table_gives_examples_of_its_own_terms(names):
    examples = synthesise(Termbase("odd", names, [[] for _ in names]), KNOWLEDGE, 30, 0)
    assert len(examples) == 30
    assert all(0 <= term < len(names) for example in examples for term in example.terms)
