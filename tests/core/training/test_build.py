import json
from copy import copy
from dataclasses import replace
from pathlib import Path

import pytest

from llm_server import LlmServer
from rrnorm_core import BuildConfig, Normalizer, RrnormError, build
from rrnorm_core.domains.zh.synthetic.synthesis import synthesise
from rrnorm_core.examiner import Examiner
from rrnorm_core.judge.exam import EXAM_ROWS
from rrnorm_core.judge.records import RECORDS, Records
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.settings import read_yaml
from rrnorm_core.termbase.reading import read_termbase
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.training import build as building
from rrnorm_core.training.config import with_domain
from rrnorm_core.training.migrate import rebuild

QUICK = {"synthetic_examples": 100}
LOCAL_WORD = [
    {"text": f"{when}起鬼饭疙瘩", "normalized_result": "支气管哮喘"} for when in "春夏秋冬早晚昼夜"
]


def write(path, rows):
    path.write_text(json.dumps(rows, ensure_ascii=False), encoding="utf-8")
    return path


@pytest.fixture
def small_table(tmp_path):
    path = tmp_path / "table.tsv"
    path.write_text("code\tname\nJ45.9\t支气管哮喘\nI10\t高血压\nK29.7\t胃炎\n", encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def labelled(tmp_path_factory, demo_termbase):
    folder, termbase = tmp_path_factory.mktemp("labelled"), read_termbase(demo_termbase, "demo")
    rows = [
        {"text": e.text, "normalized_result": "##".join(termbase.names[t] for t in e.terms) or "O"}
        for e in synthesise(termbase, Knowledge.shipped(), 1500, seed=7)
    ]
    unknown = [{"text": f"本院特有病{n}型", "normalized_result": "本院特有病"} for n in range(8)]
    labels = write(folder / "labels.json", rows + LOCAL_WORD + unknown)
    config = BuildConfig(keep_unknown_labels=True, target_precision=0.9, **QUICK)
    build(demo_termbase, "demo", folder / "bundle", labels, config)
    return Normalizer.load(folder / "bundle")


def test_labels_teach_a_hospitals_own_word(labelled):
    (results,) = labelled.normalize(["又起鬼饭疙瘩"])
    (result,) = (result for result in results if result.term)
    assert (result.term, result.method) == ("支气管哮喘", "ranker")
    assert 0 < result.confidence <= 1


def test_a_kept_unknown_label_has_no_code_and_goes_to_review(labelled):
    (results,) = labelled.normalize(["本院特有病"])
    assert [(r.term, r.code, r.status) for r in results] == [("本院特有病", None, "review")]


def test_enough_labels_give_a_threshold_that_meets_the_target(labelled):
    summary = labelled.manifest.summary
    assert 0.5 <= summary["accept_threshold"] < 1
    assert summary["held_out"]["accepted"]["precision"] >= 90


def test_the_tables_own_names_come_back_as_themselves_after_training(labelled):
    names = labelled.termbase.names
    found = [
        [result.term for result in results if result.role == "diagnosis" or result.term == name]
        for name, results in zip(names, labelled.normalize(names), strict=True)
    ]
    assert found == [[name] for name in names]


def test_a_few_labels_calibrate_nothing_and_the_build_is_seeded(small_table, tmp_path):
    labels, config = write(tmp_path / "labels.json", LOCAL_WORD), BuildConfig(**QUICK)
    first = build(small_table, "test", tmp_path / "bundle", labels, config)
    assert first.summary["accept_threshold"] is None
    assert build(small_table, "test", tmp_path / "bundle", labels, config) == first


def test_an_interrupted_build_leaves_the_old_bundle_and_nothing_else(
    small_table, tmp_path, monkeypatch
):
    out = tmp_path / "bundles" / "main"
    old = build(small_table, "old", out, config=BuildConfig(**QUICK))

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(building, "write_manifest", interrupt)
    with pytest.raises(KeyboardInterrupt):
        build(small_table, "new", out, config=BuildConfig(**QUICK))
    assert list(out.parent.iterdir()) == [out]
    assert Normalizer.load(out).bundle_id == old.bundle_id


def test_a_folder_of_other_files_is_never_replaced(small_table, tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "some other program"}')
    with pytest.raises(RrnormError, match="not a bundle"):
        build(small_table, "test", tmp_path)
    assert small_table.exists()


def test_labels_from_nowhere_are_refused_before_anything_is_written(small_table, tmp_path):
    labels = write(tmp_path / "labels.json", [{"text": "脚气", "normalized_result": "足癣"}])
    with pytest.raises(RrnormError, match="--labels-termbase"):
        build(small_table, "test", tmp_path / "out" / "bundle", labels)
    assert not (tmp_path / "out").exists()


def test_an_llm_teaches_a_build_and_is_paid_once(small_table, tmp_path):
    labels = write(tmp_path / "labels.json", LOCAL_WORD)
    synonym = {"parts": [{"word": "胃炎", "kind": "disease", "synonyms": ["心口火"]}]}
    with LlmServer({"胃炎": synonym}) as server:
        llm = {"base_url": server.base_url, "model": "test", "requests_per_minute": 60_000}
        llm["extra_body"] = {"key": "sk-secret"}
        config = BuildConfig(llm=llm, knowledge_enhancement=True, atomic_sampling="llm", **QUICK)
        build(small_table, "test", tmp_path / "bundle", labels, config)
        build(small_table, "test", tmp_path / "bundle", labels, config)
    assert [server.texts.count(text) for text in ("胃炎", LOCAL_WORD[0]["text"])] == [1, 1]
    stored = [path.read_bytes() for path in (tmp_path / "bundle").rglob("*.json*")]
    assert not any(b"sk-secret" in file or b"127.0.0.1" in file for file in stored)
    # What the LLM taught outlasts a rebuild, with the endpoint gone.
    assert "recogniser/tagger.npz" in rebuild(tmp_path / "bundle").files
    _, (mention,), *_ = Normalizer.load(tmp_path / "bundle").analyse(["心口火很重"])
    assert any("胃炎" in query.text for query in mention.queries)


def test_a_history_term_survives_the_rankers_check_of_its_disease(labelled):
    (results,) = labelled.normalize(["既往胃癌，已治愈"])
    assert [result.code[:3] for result in results if result.status == "accepted"] == ["Z85"]


def test_the_ranker_accepts_nothing_that_a_neighbouring_denial_may_reach(labelled):
    trusting = copy(labelled)
    trusting.calibration = replace(labelled.calibration, accept=0)
    texts = ["支气管的哮喘", "否认高血压，支气管的哮喘", "说不准支气管的哮喘"]
    statuses = [
        [result.status for result in results if result.term == "支气管哮喘"]
        for results in trusting.normalize(texts)
    ]
    assert statuses == [["accepted"], ["review"], ["review"]]


@pytest.mark.parametrize("text", ["木得重度支气管的哮喘", "黑蒙蒙重度支气管的哮喘"])
def test_an_unknown_word_holds_back_the_rankers_term_wherever_it_stands(labelled, text):
    trusting = copy(labelled)
    trusting.calibration = replace(labelled.calibration, accept=0)
    (results,) = trusting.normalize([text])
    assert [result.status for result in results if result.term == "支气管哮喘"] == ["review"]


def test_the_example_configuration_lists_every_setting_at_its_default():
    listed = read_yaml(Path(__file__).parents[3] / "conf" / "build.yaml")
    assert listed == BuildConfig().model_dump(mode="json")


def test_a_chosen_setting_beats_the_domains_even_at_the_general_default():
    english = Termbase("e", ["gout"], [["D1"]])
    assert not with_domain(BuildConfig(choose=None), english).atoms
    assert with_domain(BuildConfig(atoms=True), english).atoms
    assert with_domain(BuildConfig(choose=None), english).choose == 0.5


def test_the_judges_exam_shows_labelled_rows_as_if_they_were_new(labelled):
    examiner = Examiner(labelled, LlmConfig(base_url="http://127.0.0.1:8000/v1", model="unused"))
    rows = examiner.exam_rows
    assert len(rows) == EXAM_ROWS

    def mistakes(cases):
        pairs = zip(cases, rows, strict=True)
        return sum(bool(c) and {*c.settled, *c.chosen} != set(row.right) for c, row in pairs)

    learnt = labelled.cases([row.case.text for row in rows])
    assert mistakes([row.case for row in rows]) > mistakes(learnt)

    def quotes_itself(row, source):
        precedents = json.loads(examiner.question(row.case, source)).get("precedents", ())
        return row.case.text in [text for text, *_ in precedents]

    assert not any(quotes_itself(row, row.source) for row in rows)
    assert any(quotes_itself(row, None) for row in rows)


def test_a_build_learns_from_verdicts_but_never_takes_them_for_labels(tmp_path, small_table):
    verdicts, bundle = tmp_path / "out.jsonl", tmp_path / "bundle"
    terms = {row["text"]: "支气管哮喘" for row in LOCAL_WORD} | {"胃痛": "高血压", "怪病": "火星热"}
    rows = (
        {"text": text, "patient": "张三", "results": [{"term": term, "method": "judge"}]}
        for text, term in terms.items()
    )
    verdicts.write_text("\n".join(map(json.dumps, rows)))
    labels = write(tmp_path / "labels.json", [{"text": "胃痛", "normalized_result": "胃炎"}])
    build(small_table, "small", bundle, labels, BuildConfig(verdicts=verdicts, **QUICK))
    verdicts.unlink()
    summary = rebuild(bundle).summary
    assert (summary["labelled_rows"], summary["judged_rows"]) == (1, len(LOCAL_WORD))
    assert Normalizer.load(bundle).normalize(["又起鬼饭疙瘩"])[0][0].term == "支气管哮喘"
    precedents = Records.load(bundle / "inputs" / RECORDS).precedents
    assert [precedent.text for precedent in precedents] == ["胃痛"]
    assert "patient" not in (bundle / "inputs" / "verdicts.jsonl").read_text()
