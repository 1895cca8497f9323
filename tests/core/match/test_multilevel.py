from pathlib import Path

import numpy as np
import pytest

from rrnorm_core import BuildConfig, Normalizer, RrnormError
from rrnorm_core.baselines.attention import AttentionEncoder
from rrnorm_core.baselines.wordnet import WordNet
from rrnorm_core.match.config import Level
from rrnorm_core.match.search import Phrase
from rrnorm_core.neural.dense import DenseIndex
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.settings import read_yaml
from tiny_backbone import write_backbone
from vocabularies import DISEASES, build_bundle, english_bundle, labelled

CONF = Path(__file__).parents[3] / "conf"
PLAIN = ["abbreviations", "lower_case", "lemmas", "generic_names", "stop_words"]
NOUNS = """\
  1 A line of the licence.
00000001 03 n 01 entity 0 000 | the root
00000002 03 n 01 thing 0 001 @ 00000001 n 0000 | x
00000003 03 n 01 organ 0 001 @ 00000002 n 0000 | x
00000004 03 n 01 kidney 0 001 @ 00000003 n 0000 | x
00000005 03 n 02 heart 0 pump 0 001 @ 00000003 n 0000 | x
00000006 03 n 01 failure 0 001 @ 00000001 n 0000 | x
"""
ADJECTIVES = "00000001 01 a 01 renal(a) 0 001 \\ 00000004 n 0101 | x\n"


def system(name):
    return read_yaml(CONF / "multilevel" / f"{name}.yaml")


def first(normalizer, text, context=None):
    return normalizer.normalize([text], contexts=[context])[0][0]


def qualified_names():
    """Each name after a word that says nothing, in documents of their own."""
    return [
        labelled(f"{word} {name}", f"MESH:{code}", f"{word} {code}")
        for code, names in DISEASES.items()
        for name in names
        for word in ("severe", "mild", "chronic", "early")
        if name != "DM"
    ]


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wordnet")
    (folder / "data.noun").write_text(NOUNS)
    (folder / "data.adj").write_text(ADJECTIVES)
    return folder


@pytest.fixture(scope="module")
def general(tmp_path_factory):
    labels = [
        labelled("cataract", "MESH:D115", "Myotonic dystrophy causes cataract."),
        labelled("hypertension", "MESH:D107", "Diabetes mellitus with hypertension."),
        labelled("Steinert", "MESH:D105"),
    ]
    others = [{"name": "unused", "modify": PLAIN, "dictionary": "labelled", "matcher": "fuzzy"}]
    levels = system("general")["levels"] + others
    return Normalizer.load(
        english_bundle(tmp_path_factory.mktemp("general"), labels, levels=levels)
    )


@pytest.fixture(scope="module", params=["meta1", "meta2"])
def meta(request, tmp_path_factory, wordnet):
    folder = tmp_path_factory.mktemp(request.param)
    neural = {"encoder": {"backbone": str(write_backbone(folder / "bert", []))}, "device": "cpu"}
    settings = {**system(request.param), "neural": neural, "wordnet": wordnet}
    return Normalizer.load(english_bundle(folder, qualified_names(), **settings), device="cpu")


@pytest.mark.parametrize(
    ("levels", "fault"),
    [
        ([], "at least one"),
        (["ranker", "sure"], "must come last"),
        ([{"name": "a"}, {"name": "a"}], "name of its own"),
        ([{"name": "rule"}], "built-in"),
        ([{"name": "a", "matcher": "lucene"}], "matcher"),
        ([{"name": "a", "modfy": []}], "unknown key"),
    ],
)
def test_faulty_levels_are_refused(levels, fault):
    with pytest.raises(RrnormError, match=fault):
        BuildConfig.parse({"levels": levels})


@pytest.mark.parametrize("number", [1, 2])
def test_a_meta_is_its_hybrid_and_then_the_general_system(number):
    hybrid, meta = (BuildConfig.parse(system(f"{n}{number}")).levels for n in ("hybrid", "meta"))
    assert meta[:-1] == hybrid
    assert meta[-1].model_copy(update={"takes_over": None}) == Level(
        **system("general")["levels"][0]
    )


@pytest.mark.parametrize(
    ("swap", "term", "method"), [(1, "2型糖尿病", "labelled"), (-1, "糖尿病", "exact")]
)
def test_the_order_of_levels_decides(tmp_path, swap, term, method):
    levels = read_yaml(CONF / "build-diagnoses-levels.yaml")["levels"]
    entries = [("E14.900", "糖尿病"), ("E11.900", "2型糖尿病"), ("I10.x00", "高血压")]
    labels = [labelled("糖尿病", "2型糖尿病")]
    bundle = build_bundle(tmp_path, entries, labels, levels=[*levels[:2][::swap], "ranker"])
    found = Normalizer.load(bundle).normalize(["高血压，否认糖尿病"])[0]
    assert [(r.term, r.method, r.assertion) for r in found] == [
        ("高血压", "exact", "present"),
        (term, method, "negated"),
    ]


def hit(normalizer, text, taught=None, **level):
    search = normalizer.cascade.search(Level(name=str(level), modify=PLAIN, **level))
    found = search.find([Phrase(text, None)], taught)[0]
    return found and normalizer.termbase.names[found.answer[0]]


def test_dictionaries_and_queries_narrow_the_search(general):
    assert hit(general, "lens opacity", dictionary="seen") == "Cataract"
    assert hit(general, "pneumonia", dictionary="seen") is None
    assert hit(general, "steinert", dictionary="labelled") == "Myotonic Dystrophy"
    assert hit(general, "steinert", np.array([True, True, False]), dictionary="labelled") is None
    assert hit(general, "blood pressure", matcher="fuzzy", query="all_words") == "Hypertension"
    assert hit(general, "bad pressure", matcher="fuzzy", query="all_words") is None
    assert hit(general, "bad pressure", matcher="fuzzy") == "Hypertension"
    assert hit(general, "bad pressure", matcher="fuzzy", min_score=0.9) is None


def test_a_tie_needs_a_disambiguation(general):
    assert hit(general, "DM") is None
    assert hit(general, "DM", disambiguation="majority") == "Myotonic Dystrophy"
    # "Hemophilia A" is as near, but only the other has a second name with one of these words.
    tied = {"text": "hemophilia disease", "matcher": "fuzzy"}
    assert hit(general, **tied) is None
    assert hit(general, **tied, disambiguation="similarity") == "Hemophilia B"


def test_the_general_system_forgives_spelling_but_accepts_nothing_uncalibrated(general):
    result = first(general, "hypertensoin")
    assert (result.term, result.method) == ("Hypertension", "general")
    assert (result.status, result.reason, result.confidence) == ("review", "uncalibrated", None)
    result = first(general, "zzz")
    assert (result.status, result.reason, result.method) == ("no_match", "no_candidate", None)


@pytest.mark.parametrize(
    ("context", "term"),
    [
        ("DM wastes muscle.", "Myotonic Dystrophy"),
        ("DM is treated with insulin.", "Diabetes Mellitus"),
        ("She has DM. A cataract was found.", "Myotonic Dystrophy"),
        ("She has DM. Hypertension was found.", "Diabetes Mellitus"),
    ],
)
def test_the_context_settles_an_ambiguous_name(general, context, term):
    result = first(general, "DM", context)
    assert result.term == term
    assert {term, *(other.term for other in result.alternatives)} == {
        "Myotonic Dystrophy",
        "Diabetes Mellitus",
    }


def test_a_meta_matches_then_ranks_then_falls_back(meta):
    texts = ["Mild cataract", "lens opacity", "hypertensoin", "DM"]
    found = [first(meta, text, "She takes insulin.") for text in texts]
    assert [(result.term, result.method) for result in found] == [
        ("Cataract", "labelled"),
        ("Cataract", "seen"),
        ("Hypertension", "general"),
        ("Diabetes Mellitus", "general"),
    ]
    ranked = meta.cascade.search(meta.cascade.settings.own_levels[-2])
    phrases = [Phrase(text, None) for text in ("mild early lung cancer", "late heart failure")]
    names = [meta.termbase.names[found.answer[0]] for found in ranked.find(phrases)]
    assert names == ["Lung Neoplasms", "Heart Failure"]


def test_attention_explains_itself_and_serves_as_a_recall_encoder(meta):
    folder = meta.cascade.store.folder / "attention"
    if not folder.exists():
        with pytest.raises(RrnormError, match="no level"):
            meta.cascade.explain("cataract")
        return
    tokens, weights = zip(*meta.cascade.explain("Mild cataract"), strict=True)
    assert "".join(tokens) == "mildcataract"
    assert sum(weights) == pytest.approx(1) and len(set(weights)) > 1
    encoder, runtime = AttentionEncoder.load(folder), Runtime.choose("cpu")
    names = encoder.backbone.tokenize(["pneumonia", "cataract"])
    vectors = encoder.vectors(names, runtime)
    assert np.allclose(vectors, encoder.pooled(names).detach().numpy(), atol=1e-5)
    (nearest,) = DenseIndex.of(vectors).nearest(encoder.states(names[1:], runtime), 1, ())
    assert nearest.tolist() == [1]


def test_a_trained_matcher_needs_labels(tmp_path):
    neural = {"encoder": {"backbone": str(write_backbone(tmp_path / "bert", []))}}
    with pytest.raises(RrnormError, match="learns from labels"):
        english_bundle(tmp_path, **system("hybrid2"), neural=neural)


def test_a_guess_is_accepted_only_as_far_as_held_out_labels_bear_it_out(tmp_path):
    wrong = [labelled(f"{n} of {n + 1} lung cancer", "MESH:D112") for n in range(150)]
    right = [
        labelled(n, f"MESH:{c}", str(k))
        for c, ns in DISEASES.items()
        for n in ns
        for k in range(20)
    ]
    right = [row for row in right if row["text"] != "DM"]
    normalizer = Normalizer.load(english_bundle(tmp_path, wrong + right, **system("general")))
    sure, loose = first(normalizer, "hypertensoin"), first(normalizer, "3 of 4 lung cancer")
    assert (sure.status, loose.status) == ("accepted", "review")
    assert loose.confidence < 0.5 < 0.95 <= sure.confidence


def test_wordnet_knows_related_words_and_minds_their_order(wordnet, tmp_path):
    net = WordNet.read(wordnet)
    assert net.likeness("renal", "kidney") > net.likeness("renal", "heart") > 0
    assert net.likeness("heart", "failure") == 0
    phrases = ["kidney failure", "failure kidney", "renal failure", "unknown words"]
    same, turned, related, other = (
        net.similarity(phrases[0].split(), phrase.split(), {}) for phrase in phrases
    )
    assert same == pytest.approx(1) and other < turned < same and other < related < same
    with pytest.raises(RrnormError, match="not a WordNet database"):
        WordNet.read(tmp_path)
