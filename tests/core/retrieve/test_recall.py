import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core.decompose.mentions import WIDTH, gather
from rrnorm_core.rank.candidates import Retriever
from rrnorm_core.rank.pairs import Pairs
from rrnorm_core.rank.ranker import featurise
from rrnorm_core.retrieve import positions
from rrnorm_core.retrieve.memory import EditCosts, Memory
from rrnorm_core.retrieve.queries import Queries
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.sparse import indicator, ranks
from rrnorm_core.termbase.termbase import Example, Termbase
from rrnorm_core.text.ngrams import Grams


def mentions_of(normalizer, text):
    return normalizer.decomposer.decompose(gather(0, normalizer.reader.read(text)))


@given(st.sets(st.integers(0, WIDTH - 1)))
def test_position_sets_know_their_size_and_bounds(members):
    packed = np.array([sum(1 << member for member in members)], np.uint64)
    start, end = positions.bounds(packed)
    assert positions.count(packed)[0] == len(members)
    assert (start[0], end[0]) == ((min(members), max(members) + 1) if members else (0, 0))


@given(st.lists(st.text("肝肾囊肿𠮷a", max_size=8), min_size=1, max_size=5))
def test_a_text_has_the_same_grams_in_any_company(texts):
    together = Grams.of_characters(texts, longest=3).matrix()
    for row, text in enumerate(texts):
        wanted = {text[at : at + n] for n in (1, 2, 3) for at in range(len(text) - n + 1)}
        assert together[row].nnz == len(wanted)
        assert list(together[row].indices) == list(
            Grams.of_characters([text], longest=3).matrix().indices
        )


def test_ranks_count_within_each_group():
    assert list(ranks(np.array([2, 0, 2, 0, 2]), np.array([1, 5, 3, 7, 3]))) == [2, 1, 0, 0, 1]


def test_a_shared_site_reaches_the_second_atom(normalizer):
    (mention,) = mentions_of(normalizer, "左膝肿痛伴多枚游离体形成")
    atoms = [query.text for query in mention.queries if query.source == "atom"]
    assert any("膝" in atom and "游离体" in atom and "肿痛" not in atom for atom in atoms)


def test_denied_segments_are_ranked_apart_from_present_ones(normalizer):
    found = {m.assertion: m.text for m in mentions_of(normalizer, "胃窦部浅溃疡，无出血")}
    assert found == {"present": "胃窦部浅溃疡", "negated": "出血"}


def test_a_long_segment_is_ranked_in_windows_that_lose_nothing(normalizer):
    text = "肝区隐痛腹胀乏力纳差" * 30
    mentions = mentions_of(normalizer, text)
    assert max(len(mention.text) for mention in mentions) <= WIDTH
    assert {at for mention in mentions for at in mention.offsets} == set(range(len(text)))


def recalled(normalizer, text, examples):
    termbase = Termbase("test", ["荨麻疹", "胃炎", "本院风团"], [["L50.9"], ["K29.7"], []])
    index = TermIndex.build(termbase, normalizer.domain)
    queries = Queries.of(mentions_of(normalizer, text), index.weight, index.domain)
    pairs = Pairs.recall(queries, index, Memory.fit(examples, [], index))
    flags = zip(pairs.term, pairs.retrievers.tolist() if len(pairs) else [], strict=True)
    return {termbase.names[term]: Retriever(own) for term, own in flags}


def test_candidates_say_which_retrievers_proposed_them(normalizer):
    def retrievers(text, name):
        found = normalizer.analyse([text]).candidates
        return Retriever(found.retrievers[found.term == normalizer.termbase.by_name[name]].item())

    assert retrievers("高血压，支气管哮喘夜里明显些", "支气管哮喘") == Retriever.LEXICAL
    assert Retriever.SURE in retrievers("肺炎，支气管哮喘夜里明显些", "肺炎")


def test_every_feature_has_a_name_of_its_own(normalizer):
    ranker = normalizer.ranker
    mentions = mentions_of(normalizer, "支气管哮喘")
    (features,) = featurise(mentions, ranker.index, ranker.memory, labelled=False)
    assert len(set(features.names)) == features.dense.shape[1]
    best = features.candidates.term[features.column("cosine").argmax()]
    assert normalizer.termbase.names[best] == "支气管哮喘"


def test_labels_recall_a_term_with_no_character_in_common(normalizer):
    assert "荨麻疹" not in recalled(normalizer, "鬼饭疙瘩", [])
    assert recalled(normalizer, "鬼饭疙瘩", [Example("起鬼饭疙瘩", (0,))]) == {
        "荨麻疹": Retriever.MEMORY
    }


def test_a_kept_label_is_no_candidate_in_a_fold_that_never_saw_it(normalizer):
    assert "本院风团" not in recalled(normalizer, "本院风团", [Example("胃炎", (1,))])
    assert "本院风团" in recalled(normalizer, "本院风团", [Example("风团", (2,))])


def test_edit_costs_tell_words_that_labels_keep_from_those_that_they_drop(normalizer):
    index, term = normalizer.ranker.index, normalizer.termbase.by_name["肺炎"]
    texts = ["左肺炎", "左侧肺炎", "左下肺炎", "左肺感染"]
    terms = indicator(np.arange(4), np.full(4, term), (4, len(index)))
    edits = EditCosts.fit(texts, terms, index)
    left, lung, inflamed = map(ord, "左肺炎")
    assert edits.deletion[lung] > edits.deletion[ord("脑")] > edits.deletion[left]
    assert edits.insertion[lung] > edits.insertion[inflamed]
    assert edits.keywords[term, lung] > edits.keywords[term, ord("下")]
