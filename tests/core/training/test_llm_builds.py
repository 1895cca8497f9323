import json

import pytest

from llm_server import LlmServer
from rrnorm_core import BuildConfig, Normalizer, build
from rrnorm_core.decompose.asking import recognise_cached
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.llm.cache import AnswerCache
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.training.enhancement import enhance
from rrnorm_core.training.sampling import LabelledAtoms, assign_atoms
from volume import volume

TEXTS = ["肺炎", "贫血", "高血压", "肺炎"]
KNEE = LabelledAtoms("左膝退变伴游离体", ["左膝退变", "左膝游离体"], ["膝关节游离体", "膝骨关节病"])


def connect(server, model="test"):
    return LlmClient(
        LlmConfig(base_url=server.base_url, model=model, requests_per_minute=60_000, concurrency=1)
    )


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(Knowledge.shipped())


def test_a_stopped_build_pays_only_for_what_is_missing(tmp_path):
    with LlmServer(faults=[None, "junk", "402"]) as server:
        with pytest.raises(RrnormError, match="credit"):
            recognise_cached(connect(server), TEXTS, tmp_path)
        [path] = tmp_path.iterdir()
        path.write_bytes(path.read_bytes() + b'\n{"torn": [')
        found = recognise_cached(connect(server), TEXTS, tmp_path)
        assert recognise_cached(connect(server), TEXTS, tmp_path) == found
        assert server.texts == ["肺炎", "贫血", "高血压", "贫血", "高血压"]
        recognise_cached(connect(server, "another"), ["肺炎"], tmp_path)
    assert list(found) == TEXTS[:3]
    assert len(server.requests) == 6


def test_answers_outlive_a_kill_in_a_folder_that_refuses_appends(tmp_path, monkeypatch):
    cache = volume(tmp_path / "volume", monkeypatch)
    with LlmServer() as server:
        with monkeypatch.context() as killed:
            killed.setattr(AnswerCache, "close", lambda _: None)
            found = recognise_cached(connect(server), TEXTS, cache)
        assert recognise_cached(connect(server), TEXTS, cache) == found
    assert len(server.requests) == 3
    assert [path.stat().st_mode & 0o777 for path in cache.iterdir()] == [0o600]


def test_the_released_cache_is_still_read(tmp_path):
    (tmp_path / "synonyms-v1.1.jsonl").write_text('\n{"key": [1]}\n{"torn": [')
    AnswerCache(tmp_path, "synonyms-v1").close()
    assert AnswerCache(tmp_path, "synonyms-v1").get("key") == [1]


def test_a_taught_build_works_in_a_folder_that_refuses_appends(tmp_path, monkeypatch):
    table, labels = tmp_path / "table.csv", tmp_path / "labels.csv"
    table.write_text("code,name\nK29.7,胃炎\nJ18.9,肺炎\nD64.9,贫血\n", encoding="utf-8")
    labels.write_text("text,label\n胃部炎症,胃炎\n肺部炎症,肺炎\n", encoding="utf-8")
    out = volume(tmp_path / "volume", monkeypatch) / "bundle"
    synonym = {"parts": [{"word": "胃炎", "kind": "disease", "synonyms": ["心口火"]}]}
    with LlmServer({"胃炎": synonym}) as server:
        llm = {"base_url": server.base_url, "model": "test", "requests_per_minute": 60_000}
        build(table, "test", out, labels, BuildConfig(llm=llm, knowledge_enhancement=True))
    assert ["胃炎", "心口火"] in Normalizer.load(out).knowledge.rows("synonyms")


def test_distilled_words_complete_and_replace_components(tmp_path):
    parts = [
        {"word": "腘窝", "kind": "site", "synonyms": ["膝盖窝", "腘窝", "窝", "#a\tb", "无"]},
        {"word": "囊肿", "kind": "disease", "synonyms": None, "abbreviations": ["CYST"]},
        {"word": "肝脏", "kind": "site", "synonyms": ["肝部"]},
        "nonsense",
    ]
    with LlmServer({"腘窝囊肿": {"parts": parts}}) as server:
        tables = enhance(connect(server), ["腘窝囊肿", "肺炎"], Knowledge([]), tmp_path / "cache")
    assert tables == {
        "synonyms": [["囊肿", "cyst"], ["腘窝", "膝盖窝"]],
        "diseases": [["囊肿"]],
        "sites": [["腘窝"]],
    }
    for table, rows in tables.items():
        (tmp_path / f"{table}.tsv").write_text("\n".join(map("\t".join, rows)), encoding="utf-8")
    knowledge = Knowledge([tmp_path])
    assert [c.kind for c in Recogniser(knowledge).complete("膝盖窝囊肿", [])] == ["site", "disease"]
    assert "腘窝囊肿" in [rewrite.text for rewrite in Lexicon(knowledge).rewrite("膝盖窝囊肿")]


def test_the_local_aligner_gives_each_term_its_atom(lexicon):
    samples = [
        KNEE,
        LabelledAtoms("肺癌,贫血", ["肺癌", "贫血"], ["贫血", "肺恶性肿瘤", "癌"]),
        LabelledAtoms("头痛,头晕", ["头痛", "头晕"], ["白内障"]),
        LabelledAtoms("待查", [], ["发热"]),
    ]
    assert assign_atoms(samples, lexicon) == [[1, 0], [1, 0, 0], [None], [None]]


@pytest.mark.parametrize(
    ("choices", "expected"),
    [([0, None], [0, None]), ([0, 7], [1, 0]), ([0], [1, 0]), ([True, 0], [1, 0])],
)
def test_the_llm_assigns_atoms_unless_its_answer_is_bad(lexicon, tmp_path, choices, expected):
    def answer(number, question):
        server.answers[question] = {"choices": choices}

    with LlmServer(faults=answer) as server:
        assert assign_atoms([KNEE], lexicon, (connect(server), tmp_path)) == [expected]


def test_a_record_number_is_masked_in_atoms_too(lexicon, tmp_path):
    sample = LabelledAtoms("肺炎,贫血住院号4071", ["肺炎", "贫血4071"], ["肺炎"])
    with LlmServer() as server:
        assign_atoms([sample], lexicon, (connect(server), tmp_path))
    assert json.loads(server.texts[0])["atoms"] == {"0": "肺炎", "1": "贫血****"}
