import json
import shutil
import subprocess
import sys
import threading

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from rrnorm_core import Normalizer, build
from rrnorm_core.bundle.manifest import write_manifest
from rrnorm_core.errors import RrnormError
from rrnorm_core.neural.cpu import GRAPHS
from rrnorm_core.neural.gpu import TorchNetworks
from rrnorm_core.neural.listing import Lister
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.tokens import tokenize
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.training.config import BuildConfig
from rrnorm_core.training.migrate import migrate
from tiny_backbone import tiny_config, write_backbone

TERMS = {
    "I10": "高血压",
    "I21.9": "急性心肌梗死",
    "I63.9": "脑梗死",
    "J18.9": "肺炎",
    "K25.9": "胃溃疡",
    "K29.5": "慢性胃炎",
    "K35.8": "急性阑尾炎",
    "K80.2": "胆囊结石",
    "N20.0": "肾结石",
    "S72.0": "股骨颈骨折",
}
PHRASES = {"胆囊里有石头": "胆囊结石", "肺上发炎": "肺炎", "胃里有个溃疡面": "胃溃疡"}
TEXTS = [*PHRASES, "左肾多发小结石伴肺上发炎", "股骨颈陈旧骨折不愈合", "阑尾急性发炎;血压偏高"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    rows = "".join(f"{code}\t{name}\n" for code, name in TERMS.items())
    (folder / "terms.tsv").write_text(f"code\tname\n{rows}", encoding="utf-8")
    labels = [
        {"text": f"{text}{days}天", "normalized_result": name}
        for text, name in PHRASES.items()
        for days in range(2, 12)
    ]
    (folder / "labels.json").write_text(json.dumps(labels), encoding="utf-8")
    write_backbone(folder / "backbone", [*TERMS.values(), *TEXTS])
    return folder


def build_full(files, out, neural=None, labels=True, **options):
    steps = []
    neural = neural or tiny_config(files / "backbone")
    config = BuildConfig(profile="full", neural=neural, synthetic_examples=300, **options)
    labels = files / "labels.json" if labels else None
    manifest = build(files / "terms.tsv", "test", out, labels, config, steps.append)
    return manifest, " ".join(step for step in steps if "epoch" in step)


@pytest.fixture(scope="module")
def built(files):
    return build_full(files, files / "bundle")[0]


@pytest.fixture(scope="module")
def full(files, built):
    return Normalizer.load(files / "bundle", device="cpu")


def terms(normalizer, text):
    return [result.term for result in normalizer.normalize([text])[0]]


def test_a_full_bundle_codes_what_its_labels_taught(full):
    assert [terms(full, text) for text in PHRASES] == [[name] for name in PHRASES.values()]


def test_overlapping_the_stages_as_for_a_gpu_keeps_each_texts_results(full, monkeypatch):
    monkeypatch.setattr("rrnorm_core.batching.BATCH", 2)
    texts = [*TEXTS, "肺炎", None, "高血压"]
    in_turn = full.normalize(texts)
    monkeypatch.setattr(type(full.neural), "on_gpu", True)
    assert full.normalize(texts) == in_turn


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_codes_as_a_cpu_does(files, full):
    on_gpu = Normalizer.load(files / "bundle", device="cuda")
    assert on_gpu.neural.on_gpu
    assert [terms(on_gpu, text) for text in TEXTS] == [terms(full, text) for text in TEXTS]


def test_a_gpus_workers_open_the_bundle_for_themselves(files, full, monkeypatch):
    monkeypatch.setattr("rrnorm_core.workers._WORTH_FRESH", 2)
    shared = Normalizer.load(files / "bundle", device="cpu", workers=2)
    monkeypatch.setattr(shared.neural.recall.networks, "on_gpu", True)
    shared._coded = None  # A forked worker would inherit this.
    assert shared.normalize(TEXTS) == full.normalize(TEXTS)
    shared._workers.close()


def test_a_bundle_loads_in_silence_and_holds_no_pickle(files, built, capfd):
    Normalizer.load(files / "bundle")
    assert capfd.readouterr() == ("", "")
    kinds = {name.rpartition(".")[2] for name in built.files if name.startswith("neural/")}
    assert kinds == {"safetensors", "json", "faiss", "npy", "onnx"}


def test_weights_are_as_readable_as_the_rest_of_the_bundle(files, built):
    assert len({(files / "bundle" / name).stat().st_mode for name in built.files}) == 1


def test_a_bundle_does_not_record_where_the_work_was_done(files, built):
    for path in (files / "bundle" / "neural").rglob("*.json"):
        assert str(files) not in path.read_text(encoding="utf-8")


def test_dense_recall_proposes_terms_that_the_ranker_did_not(full):
    mentions = full.analyse(["胆囊里有石头"])[1]
    found = full.neural.rescore(mentions, Candidates.join([]))
    assert "胆囊结石" in [full.termbase.names[term] for term in found.term]
    assert ((found.evidence > 0) & (found.evidence < 1 << 6)).all()


def test_scores_do_not_depend_on_the_batch(full):
    together = full.analyse(TEXTS)[2]
    alone = Candidates.join([full.analyse([text])[2] for text in TEXTS])
    assert together.term.tolist() == alone.term.tolist()
    np.testing.assert_allclose(together.logit, alone.logit, atol=1e-4)


@pytest.mark.parametrize("limit", [1, 3])
def test_threads_keep_to_the_limit_and_score_a_batch_as_one_would(full, monkeypatch, limit):
    alone, score, used = full.analyse(TEXTS)[2], type(full.neural).score, []

    def counted(*arguments):
        used.append(threading.current_thread() is threading.main_thread())
        return score(*arguments)

    monkeypatch.setattr("rrnorm_core.neural.stage._FEWEST_MENTIONS", 1)
    monkeypatch.setattr(type(full.neural), "score", counted)
    with threadpool_limits(limit):
        shared = full.analyse(TEXTS)[2]
    assert used == [limit == 1] * limit
    assert (shared.mention.tolist(), shared.term.tolist()) == (
        alone.mention.tolist(),
        alone.term.tolist(),
    )
    np.testing.assert_allclose(shared.logit, alone.logit, atol=1e-4)


def test_a_cpu_codes_without_torch_and_goes_on_after_a_fork(files, built):
    script = f"""
import os, signal, sys
from rrnorm_core import Normalizer
normalizer = Normalizer.load({str(files / "bundle")!r}, device="cpu", threads=1)
coded = normalizer.normalize({TEXTS!r})
assert not {{"torch", "transformers"}} & set(sys.modules)
if not os.fork():
    signal.alarm(60)
    os._exit(normalizer.normalize({TEXTS!r}) != coded)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_eight_bits_agree_with_the_torch_modules_that_a_gpu_runs(files, full):
    runtime, recall = Runtime(torch.device("cpu"), torch.float32, 64), full.neural.recall
    exact = TorchNetworks(files / "bundle" / "neural", runtime)
    texts = tokenize(exact.tokenizer, [*TEXTS, "肺", "胃" * 200])
    for rounded, states in zip(recall.networks.states(texts), exact.states(texts), strict=True):
        assert np.linalg.norm(rounded - states) < 0.03 * np.linalg.norm(states)
    lister = Lister(exact.tokenizer, recall.index, recall.info)
    mentions = full.analyse(TEXTS).mentions
    listings = [lister.listing(each, terms) for each in mentions for terms in ([3], [0, 4, 7])]
    rounded, scores = (np.concatenate(each.scores(listings)) for each in (recall.networks, exact))
    np.testing.assert_allclose(rounded, scores, atol=0.02 * np.ptp(scores))


def test_no_weight_can_overflow_on_a_cpu_without_vnni(files, built):
    graphs = [onnx.load(path).graph for path in (files / "bundle").rglob("*.onnx")]
    tensors = [onnx.numpy_helper.to_array(each) for graph in graphs for each in graph.initializer]
    largest = max(abs(each.astype(int)).max() for each in tensors if each.dtype == np.int8)
    assert 2 * 255 * largest < 2**15


def test_a_bundle_without_graphs_gets_them_from_migration(files, built, full, tmp_path):
    bundle = shutil.copytree(files / "bundle", tmp_path / "bundle", ignore=lambda *_: [GRAPHS])
    (bundle / "manifest.json").unlink()
    write_manifest(bundle, built.edition, built.settings, built.summary, built.shipped)
    assert Normalizer.load(bundle, device="cpu").normalize(TEXTS) == full.normalize(TEXTS)
    assert migrate(bundle).files == built.files


@settings(max_examples=25)
@given(st.text("肺胃结石炎左伴;?2a😀\ue000\u0301", min_size=1, max_size=150))
def test_any_text_gets_results_with_evidence_inside_it(full, text):
    results = full.normalize([text])[0]
    assert results
    assert all(0 <= result.start <= result.end <= len(text) for result in results)


def test_the_same_seed_gives_the_same_bundle(files, built, tmp_path):
    assert build_full(files, tmp_path / "bundle")[0].files == built.files


def test_a_rebuild_trains_only_the_model_whose_settings_changed(files, built, tmp_path):
    shutil.copytree(files / "bundle.work", tmp_path / "bundle.work")
    assert build_full(files, tmp_path / "bundle", fact_threshold=0.5)[1] == ""
    neural = tiny_config(files / "backbone")
    plain = neural.selector.model_copy(update={"branches": False})
    _, trained = build_full(
        files, tmp_path / "bundle", neural.model_copy(update={"selector": plain})
    )
    assert trained == "Training the selector, epoch 1 of 1"


def test_other_labels_do_not_reuse_a_model_and_none_are_needed(files, built, tmp_path):
    shutil.copytree(files / "bundle.work", tmp_path / "bundle.work")
    assert "encoder" in build_full(files, tmp_path / "bundle", labels=False)[1]
    assert terms(Normalizer.load(tmp_path / "bundle"), "左肾多发小结石") == ["肾结石"]


def test_the_papers_encoder_alone_can_be_chosen(files, tmp_path):
    neural = tiny_config(files / "backbone", loss="triplet", atomic_sampling=True)
    manifest, _ = build_full(
        files, tmp_path / "bundle", neural.model_copy(update={"selector": None})
    )
    assert not [name for name in manifest.files if "selector" in name]
    assert terms(Normalizer.load(tmp_path / "bundle"), "肺上发炎") == ["肺炎"]


def test_a_table_of_one_term_builds(files, tmp_path):
    (tmp_path / "terms.tsv").write_text("code\tname\nN20.0\t肾结石\n", encoding="utf-8")
    build_full(tmp_path, tmp_path / "bundle", tiny_config(files / "backbone"), labels=False)
    assert terms(Normalizer.load(tmp_path / "bundle"), "左肾多发小结石") == ["肾结石"]


def test_a_missing_backbone_stops_the_build_before_anything_is_written(files, tmp_path):
    with pytest.raises(RrnormError, match="Cannot use the backbone"):
        build_full(files, tmp_path / "bundle", tiny_config(tmp_path / "absent"))
    assert not list(tmp_path.iterdir())
