from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core import BuildConfig, Normalizer, RrnormError
from rrnorm_core.batching import CONTEXT_LIMIT
from rrnorm_core.domains.registry import infer_domain, open_domain
from rrnorm_core.domains.zh.vetoes import Vetoes
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.abbreviations import definitions, expand
from rrnorm_core.match.words import EVERY, Words
from rrnorm_core.rank.candidates import Candidates, Retriever
from rrnorm_core.termbase.reading import read_termbase
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.training.config import with_domain
from tiny_backbone import write_backbone
from vocabularies import english_bundle, labelled, procedures_bundle

CONF = Path(__file__).parents[3] / "conf"
ENGLISH = Termbase("x", ["Asthma"], [["J45.909"]])
OPERATIONS = Termbase("x", ["全髋关节置换"], [["81.5100"]])
LABELS = [
    *[labelled("sugar disease", "MESH:D106")] * 2,
    *[labelled("organ failure", "MESH:D110")] * 2,
    labelled("organ failure", "MESH:D111"),
    labelled("workup", "CUI-less"),
    labelled("HBOC", "MESH:D101##MESH:D102"),
    labelled("HLD", "MESH:D104", "Hepatic lenticular disease (HLD) is rare."),
]


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    return Normalizer.load(english_bundle(tmp_path_factory.mktemp("english"), LABELS))


@pytest.fixture(scope="module")
def procedures(tmp_path_factory):
    return Normalizer.load(procedures_bundle(tmp_path_factory.mktemp("procedures")))


def code(normalizer, text, context=None):
    return normalizer.normalize([text], contexts=[context])[0]


def test_the_domain_is_inferred_from_the_termbase(demo_termbase):
    diagnoses = read_termbase(demo_termbase, "demo")
    local_codes = Termbase("x", ["阑尾切除术"], [["S001"]])
    found = [infer_domain(table) for table in (diagnoses, OPERATIONS, local_codes, ENGLISH)]
    assert found == ["zh_diagnosis", "zh_procedure", "zh_procedure", "en"]


def test_a_builds_settings_override_its_domains():
    chosen = {"levels": ["sure", "ranker"], "neural": {"encoder": {"epochs": 1}}}
    config = with_domain(BuildConfig.parse(chosen), ENGLISH)
    assert (config.unit, config.levels) == ("word", ("sure", "ranker"))
    assert (config.neural.encoder.epochs, "MiniLM" in config.neural.encoder.backbone) == (1, True)
    with pytest.raises(RrnormError, match="en, zh_diagnosis, zh_procedure"):
        with_domain(BuildConfig(domain="../en"), ENGLISH)


@pytest.mark.parametrize(("name", "table"), [("english", ENGLISH), ("procedures", OPERATIONS)])
def test_the_example_configurations_show_the_defaults(name, table):
    shown = with_domain(BuildConfig.load(CONF / f"build-{name}.yaml"), table)
    default = with_domain(BuildConfig(), table)
    assert shown == default.model_copy(update={"levels": default.steps})


@pytest.mark.parametrize(
    ("context", "text", "meant"),
    [
        ("We saw Wilson disease (WD) twice.", "severe WD", "severe Wilson disease"),
        ("Dystrophy is rare. Myotonic dystrophy (DM) is not.", "DM", "Myotonic dystrophy"),
        ("The choroideremia gene (CHM) was cloned.", "CHM", "choroideremia"),
        ("Of the renal cell carcinomas (RCCs), one", "RCC", "renal cell carcinomas"),
        ("In CF (cystic fibrosis) mucus is thick.", "CF", "cystic fibrosis"),
        ("Wilson disease (WD) and late WD (LWD)", "LWD", "late Wilson disease"),
        ("Wilson disease (WD)", "Wilson disease (WD)", "Wilson disease"),
        ("Wilson disease (WD)", "WDR5 deficiency", "WDR5 deficiency"),
        ("Uniparental disomy (UPD (14)) was seen.", "UPD", "Uniparental disomy"),
        ("in spinal muscular atrophy (SMA type I)", "SMA", "spinal muscular atrophy"),
        ("globoid cell leukodystrophy (Krabbe disease; GCL)", "GCL", "globoid cell leukodystrophy"),
        ("It was seen in two families (HD).", "HD", "HD"),
    ],
)
def test_a_context_defines_abbreviations(context, text, meant):
    assert expand(text, definitions(context, {"gene"})) == meant


@pytest.mark.parametrize(
    ("modify", "text", "key"),
    [
        ([], "Wilson's Disease", "Wilson Disease"),
        (["lower_case"], "Sjögren Syndrome", "sjogren syndrome"),
        (["lower_case", "stop_words"], "Cancer of the Breast", "cancer breast"),
        (["lower_case", "stop_words"], "Hemophilia A", "hemophilia a"),
        (["lemmas"], "haemorrhagic tumours", "hemorrhagic tumor"),
        (["lemmas"], "neuropathies and stenoses", "neuropathy and stenosis"),
        (["lower_case", "abbreviations"], "HTN crisis", "hypertension crisis"),
        (["lower_case", "generic_names"], "Coumadin poisoning", "warfarin poisoning"),
        (EVERY, "Diabetes, Type II", "2 diabete type"),
        (["lower_case"], "HER2(-)乳腺癌", "her 2 - 乳 腺 癌"),
    ],
)
def test_modifications(modify, text, key):
    assert Words(Knowledge.shipped("en")).key(text, modify) == key


@pytest.mark.parametrize(
    ("text", "codes", "method", "status"),
    [
        ("wilson's disease", ["D104"], "exact", "accepted"),
        ("HTN", ["D107"], "exact", "accepted"),
        ("Cancers, Ovarian", ["D102"], "modified", "accepted"),
        ("Coumadin poisoning", ["D113"], "modified", "accepted"),
        ("Sugar diseases", ["D106"], "labelled", "accepted"),
        ("HBOC", ["D101", "D102"], "labelled", "accepted"),
        ("HLD", ["D104"], "labelled", "accepted"),
        ("organ failure", ["D110"], "labelled", "review"),
        ("severe pnemonia", ["D112"], "ranker", "review"),
        ("hepatic failure", ["D116"], "ranker", "review"),
        ("no evidence of pneumonia", ["D112"], "exact", "excluded"),
        ("family history of breast cancer", ["D101"], "exact", "excluded"),
        ("  Denies: pneumonia ", ["D112"], "exact", "excluded"),
        ("pneumonia, ruled out.", ["D112"], "exact", "excluded"),
        ("family history of stroke", ["D117"], "exact", "accepted"),
        ("possible heart failure", ["D111"], "exact", "excluded"),
    ],
)
def test_english_phrases(english, text, codes, method, status):
    found = [(r.code, r.method, r.status) for r in code(english, text)]
    assert found == [(f"MESH:{own}", method, status) for own in codes]


@pytest.mark.parametrize(
    ("name", "unit", "rules"),
    [
        ("zh_procedure", "character", "zh_procedure"),
        ("en", "word", "en"),
        ("en", "character", "zh_diagnosis"),
        ("zh_procedure", "word", "en"),
    ],
)
def test_another_unit_borrows_another_domains_rules(name, unit, rules):
    assert open_domain(name, unit, Knowledge.shipped(name)).name == rules


def test_a_list_is_looked_up_item_by_item(english):
    (mention,) = english.analyse(["lung and ovarian cancers"])[1]
    assert {"lung cancer", "ovarian cancer"} <= {query.text for query in mention.queries}


def test_a_label_may_say_that_there_is_no_concept(english):
    (result,) = code(english, "Workup")
    found = (result.code, result.status, result.method, result.reason)
    assert found == (None, "no_match", "labelled", "no_concept")


def test_one_text_is_coded_by_each_of_its_contexts(english):
    contexts = ["Myotonic dystrophy (DM) is", "Diabetes mellitus (DM) is", None]
    muscle, sugar, bare = english.normalize(["DM"] * 3, contexts=contexts)
    assert [(r.code, r.status) for r in muscle + sugar] == [
        ("MESH:D105", "accepted"),
        ("MESH:D106", "accepted"),
    ]
    assert "accepted" not in {result.status for result in bare}


def test_a_term_that_the_context_names_becomes_a_candidate(english):
    def candidates(context):
        found = english.ranker.recalled(english.analyse(["atp7b"], contexts=[context])[1])
        return {english.termbase.names[term] for term in found.term}

    assert "Hepatolenticular Degeneration" not in candidates(None)
    assert "Hepatolenticular Degeneration" in candidates("It causes Wilson's disease.")


def test_a_full_bundle_finds_a_term_by_any_synonym_and_trains_nothing(tmp_path):
    encoder = {"backbone": str(write_backbone(tmp_path / "bert", [])), "dimensions": 32}
    neural = {"encoder": encoder, "device": "cpu"}
    full = Normalizer.load(english_bundle(tmp_path, LABELS, profile="full", neural=neural))
    assert not full.neural.selector
    mentions = full.analyse(["christmas diseasez"])[1]
    found = full.neural.rescore(mentions, Candidates.join([]))
    assert "Hemophilia B" in [full.termbase.names[term] for term in found.term]
    assert set(found.retrievers.tolist()) == {Retriever.DENSE}
    texts = ["severe pnemonia", "hepatic failure"]
    together = full.normalize(texts)
    assert [results[0].code for results in together] == ["MESH:D112", "MESH:D116"]
    assert together == [code(full, text) for text in texts]


def test_a_context_has_its_own_limit_where_it_is_read(english, procedures):
    assert code(english, "cataract", "x" * (CONTEXT_LIMIT - 1))[0].code == "MESH:D115"
    (result,) = code(english, "cataract", "x" * CONTEXT_LIMIT)
    assert (result.status, result.reason) == ("error", "context_too_long")
    assert code(procedures, "阑尾切除术", "x" * CONTEXT_LIMIT)[0].code == "47.0901"
    with pytest.raises(RrnormError, match="one item for each text"):
        english.normalize(["cataract"], contexts=[])


WORDS = [
    "lung",
    "cancer",
    "DM",
    "(DM)",
    "and",
    "no",
    "of",
    "?",
    "ß",
    "癌",
    "\0",
    "\ud800",
    "x" * 70,
]
PHRASES = st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=6).map(" ".join)


@given(st.lists(st.tuples(PHRASES, st.none() | PHRASES), min_size=1, max_size=3))
def test_any_english_text_has_results_within_it_whatever_its_batch(english, rows):
    texts, contexts = zip(*rows, strict=True)
    for (text, context), results in zip(
        rows, english.normalize(texts, contexts=contexts), strict=True
    ):
        assert results and results == code(english, text, context)
        assert all(0 <= result.start <= result.end <= len(text) for result in results)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("胆囊切除术+肠粘连松解术", [("51.2200", "accepted"), ("54.5902", "accepted")]),
        ("右肾上腺肿瘤切除术", [("07.2100", "review")]),
        ("左股骨钢板取出术", [("78.6501", "review")]),
        ("拟行阑尾切除术", [("47.0901", "excluded")]),
        ("未行胆囊切除术", [("51.2200", "excluded")]),
        ("阑尾切除术史", [("47.0901", "excluded")]),
        ("无", [(None, "not_diagnosis")]),
    ],
)
def test_operations(procedures, text, expected):
    assert [(result.code, result.status) for result in code(procedures, text)] == expected


@pytest.mark.parametrize("joint", ["+", "术+", "术及", "术、"])
def test_no_operation_of_a_list_vanishes(procedures, joint):
    text = f"右侧肾上腺肿物切除{joint}甲状腺肿物切除术"
    assert [result.code for result in code(procedures, text)] == ["07.2100", "06.3100"]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("腰椎髓核切除术", "颈椎髓核摘除术", "contradiction_spine"),
        ("腹腔镜胃部分切除术", "腹腔镜中转开腹胃部分切除术", "contradiction_route"),
        ("胸腔镜下肺叶切除术", "开胸右肺上叶切除", "contradiction_route"),
        ("胸腔镜下肺叶切除术", "胸腔镜右肺叶切除", None),
    ],
)
def test_another_level_or_route_is_not_accepted(name, text, reason):
    assert Vetoes(Knowledge.shipped("zh_procedure")).reason(name, text, guessed=True) == reason
