import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, RobertaConfig, RobertaModel

from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.decompose.query import Query
from rrnorm_core.domains.zh.domain import ChineseDiagnoses
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.neural.backbone import Backbone, attend_by_length, padded_attention
from rrnorm_core.neural.blend import Blend, cross_fit
from rrnorm_core.neural.cpu import Graph, Int8Index
from rrnorm_core.neural.dense import DenseIndex
from rrnorm_core.neural.encoder import Encoder
from rrnorm_core.neural.export import search_graph
from rrnorm_core.neural.gpu import DeviceIndex
from rrnorm_core.neural.listing import BRANCHES, Lister, TermInfo, kind_letters
from rrnorm_core.neural.networks import open_networks
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.neural.selector import Selector
from rrnorm_core.neural.windows import FINE, windows
from rrnorm_core.retrieve.terms import TermIndex
from rrnorm_core.termbase.termbase import Example, Termbase
from rrnorm_core.training.neural.encoder import EncoderTrainer, softmax_loss, triplet_loss
from tiny_backbone import tiny_config, write_backbone

NAMES = ["胃炎", "肺炎", "肝炎", "脑梗死", "心肌梗死", "高血压", "低血压", "胃溃疡"]
EXAMPLES = [
    Example("中风", (3,)),
    Example("心梗", (4,)),
    Example("血压高", (5,), doubtful=(6,)),
    Example("肺部感染", (1,)),
    Example("胃炎伴中风", (0, 3)),
]
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    texts = [*NAMES, *(example.text for example in EXAMPLES), "癌切除移植左右"]
    return write_backbone(tmp_path_factory.mktemp("backbone"), texts)


@pytest.fixture(scope="module")
def encoder(folder):
    return Encoder(Backbone.pretrained(str(folder), 2), 16).eval()


def runtime(tokens=1024):
    return Runtime(CPU, torch.float32, tokens)


def trainer(folder, **options):
    return EncoderTrainer(NAMES, EXAMPLES, tiny_config(folder, **options).encoder, runtime(), 0)


def assert_agrees_with_transformers(folder):
    backbone = Backbone.pretrained(str(folder), 2).eval()
    texts = backbone.tokenize(["胃炎", "肺炎", "心肌梗死", "高血压"])
    inputs = backbone.embed(np.concatenate([text.ids for text in texts]))
    plain = AutoModel.from_pretrained(folder)
    expected = [plain(torch.tensor(text.ids)[None]).last_hidden_state[0] for text in texts]
    found = backbone(inputs, [len(text) for text in texts])
    torch.testing.assert_close(found, torch.cat(expected), atol=1e-5, rtol=0)


def test_sequences_laid_end_to_end_get_the_states_that_they_would_alone(folder):
    assert_agrees_with_transformers(folder)


def test_roberta_keeps_its_own_position_numbers(tmp_path):
    write_backbone(tmp_path, NAMES)
    shape = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = RobertaConfig(vocab_size=200, num_hidden_layers=2, pad_token_id=0, **shape)
    RobertaModel(config).save_pretrained(tmp_path)
    assert_agrees_with_transformers(tmp_path)


def test_the_backbone_is_cut_to_the_layers_asked_for(folder):
    kept = [len(Backbone.pretrained(str(folder), n).model.encoder.layer) for n in (1, 12)]
    assert kept == [1, 2]


def test_a_folder_with_no_model_is_named(tmp_path):
    with pytest.raises(RrnormError, match=r"neural\.encoder\.backbone"):
        Backbone.pretrained(str(tmp_path), 2)


@settings(max_examples=15)
@given(st.lists(st.text("胃肺炎癌2a ;\ud800😀", max_size=150), min_size=1, max_size=5))
def test_a_vector_does_not_depend_on_its_batch(encoder, texts):
    tokens = encoder.backbone.tokenize(texts)
    alone = encoder.vectors(tokens, runtime(tokens=1))
    np.testing.assert_allclose(encoder.vectors(tokens, runtime()), alone, atol=1e-5)


@given(st.integers(1, 128))
def test_windows_stay_inside_the_text_and_the_whole_comes_first(length):
    found = windows(length, FINE)
    assert found[0].tolist() == [0, length]
    assert (found[:, 0] < found[:, 1]).all()
    assert found.max() == length


def test_the_triplet_loss_is_the_papers():
    cosines = torch.tensor(
        [[1.0, 0.875, -1.0, 0.99]]
    )  # Distances 0, 0.5 and 2; the last is spared.
    right, wrong = torch.tensor([[[1, 0, 0, 0]], [[0, 1, 1, 0]]]).bool()
    assert triplet_loss(cosines, right, wrong, 1.0).item() == pytest.approx(0.25, abs=1e-3)


def test_a_doubtful_term_is_neither_pulled_nor_pushed():
    cosines = torch.tensor([[0.6, 0.6, 0.6]], requires_grad=True)
    right, wrong = torch.tensor([[[1, 0, 0]], [[0, 1, 0]]]).bool()
    softmax_loss(cosines, right, wrong).backward()
    assert cosines.grad.sign().tolist() == [[-1, 1, 0]]


@pytest.mark.parametrize("epoch", [0, 1])
def test_right_and_doubtful_terms_are_never_negatives(folder, epoch):
    mined = trainer(folder).negatives(epoch)
    assert any(len(terms) for terms in mined)
    for terms, example in zip(mined, EXAMPLES, strict=True):
        assert not set(terms) & {*example.terms, *example.doubtful}


@pytest.mark.parametrize("online", [True, False])
def test_online_negatives_follow_the_model(folder, tmp_path, online):
    training = trainer(folder, epochs=5, online_negatives=online)
    before = [terms.tolist() for terms in training.negatives(1)]
    training.train(tmp_path / "checkpoint", print)
    assert ([terms.tolist() for terms in training.negatives(1)] != before) == online


@pytest.mark.parametrize("loss", ["softmax", "triplet"])
def test_the_encoder_learns_a_name_with_no_character_in_common(folder, tmp_path, loss):
    training = trainer(folder, epochs=30, loss=loss)
    training.train(tmp_path / "checkpoint", print)
    encoder = training.encoder
    states = encoder.states(encoder.backbone.tokenize(["中风", "心梗", "肺部感染"]), runtime())
    assert [terms[0] for terms in training.index().nearest(states, 1)] == [3, 4, 1]


def test_interrupted_training_resumes_to_the_same_weights(folder, tmp_path):
    def interrupt(step):
        if "epoch 3" in step:
            raise KeyboardInterrupt

    whole = trainer(folder, epochs=4)
    whole.train(tmp_path / "whole", print)
    with pytest.raises(KeyboardInterrupt):
        trainer(folder, epochs=4).train(tmp_path / "broken", interrupt)
    resumed, steps = trainer(folder, epochs=4), []
    resumed.train(tmp_path / "broken", steps.append)
    assert len(steps) == 2
    torch.testing.assert_close(
        resumed.encoder.state_dict(), whole.encoder.state_dict(), atol=0, rtol=0
    )


def listing(backbone, words, name="胃炎切除"):
    """For a modifier, a site, a disease and an operation, with one candidate."""
    text = "".join(words)
    kinds = [(0, 1, "modifier"), (1, 2, "site"), (2, 3, "disease"), (3, 5, "operation")]
    mention = Mention(0, text, (), "present", (), (), [Component(*kind) for kind in kinds])
    mention = replace(mention, queries=[Query(text, 0, 5, "mention")])
    parts = [Component(0, 1, "site"), Component(1, 2, "disease"), Component(2, 4, "operation")]
    index = TermIndex.build(Termbase("test", [name], [["K29.7"]]), ChineseDiagnoses(Knowledge([])))
    info = TermInfo([kind_letters(4, parts)], np.zeros(1))
    return Lister(backbone.tokenizer, index, info).listing(mention, [0])


@pytest.mark.parametrize(
    ("words", "name", "kind"),
    [
        (("左", "肺", "炎", "切除"), "胃炎切除", "site"),
        (("左", "胃", "癌", "切除"), "胃炎切除", "disease"),
        (("左", "胃", "炎", "移植"), "胃炎切除", "operation"),
        (("右", "胃", "炎", "切除"), "胃炎切除", None),
        (("左", "胃", "炎", "切除"), "肝炎切除", "site"),
        (("左", "胃", "炎", "切除"), "胃癌切除", "disease"),
        (("左", "胃", "炎", "切除"), "胃炎移植", "operation"),
    ],
)
def test_each_branch_depends_on_its_own_tokens_and_no_others(encoder, words, name, kind):
    selector = Selector(encoder.backbone, branches=True).eval()
    before = selector.views([listing(encoder.backbone, ("左", "胃", "炎", "切除"))])
    after = selector.views([listing(encoder.backbone, words, name)])
    changed = [not torch.allclose(*views, atol=1e-6) for views in zip(before, after, strict=True)]
    assert changed == [True, *(branch == kind for branch in BRANCHES)]


@pytest.mark.parametrize("branches", [True, False])
def test_components_move_the_score_only_through_the_branches(encoder, branches):
    selector = Selector(encoder.backbone, branches).eval()
    plain = listing(encoder.backbone, ("左", "胃", "炎", "切除"))
    rotated = replace(plain, by_kind=[*plain.by_kind[1:], plain.by_kind[0]])
    assert (selector([plain]).item() != selector([rotated]).item()) == branches


def test_the_batch_is_halved_after_running_out_of_memory():
    def run(batch):
        if len(batch) > 2:
            raise torch.cuda.OutOfMemoryError
        return [text[::-1] for text in batch]

    small = runtime()
    assert small.map(run, NAMES, [len(name) for name in NAMES]) == [name[::-1] for name in NAMES]
    assert small.tokens < 8


def test_no_room_for_one_text_is_an_error_and_not_a_loop():
    def run(batch):
        raise torch.cuda.OutOfMemoryError

    with pytest.raises(RrnormError, match="too little free memory"):
        runtime().map(run, NAMES, [len(name) for name in NAMES])


@pytest.mark.parametrize("terms", [1, 5, 129, 3001])
def test_the_search_in_eight_bits_finds_terms_as_near_as_the_exact_one_does(terms):
    vectors = np.random.default_rng(0).normal(size=(terms + 70, 64)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    exact, queries = DenseIndex.of(vectors[:terms]), vectors[terms:]
    cosines, places = Int8Index(exact.index, Graph(search_graph(exact))).search(queries, 6)
    nearest = exact.search(queries, 6)[0]
    np.testing.assert_allclose(cosines, nearest, atol=0.01)
    np.testing.assert_allclose(
        np.einsum("qd,qkd->qk", queries, vectors[places]), nearest, atol=0.02
    )


def test_the_search_on_a_device_equals_the_exact_one():
    vectors = np.random.default_rng(0).normal(size=(2400, 16)).astype(np.float32)
    exact, queries = DenseIndex.of(vectors[:50]), vectors[50:]
    cosines, places = DeviceIndex.on(Runtime.choose(), exact).search(queries, 6)
    np.testing.assert_allclose(cosines, exact.search(queries, 6)[0], atol=1e-4)
    np.testing.assert_array_equal(places[:, 0], exact.search(queries, 1)[1][:, 0])


@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_a_missing_device_is_named(device):
    with pytest.raises(RrnormError, match=f"no device '{device}'.*cpu"):
        open_networks(Path("unread"), device)


@pytest.mark.parametrize(
    ("card", "built", "usable"),
    [
        ((7, 0), "sm_75 sm_80 sm_90 compute_90", False),
        ((6, 1), "sm_50 sm_60 sm_70", True),
        ((8, 9), "sm_75 sm_86 sm_90a", True),
        ((8, 0), "sm_75 sm_86", False),
        ((12, 0), "sm_80 sm_90", False),
        ((12, 0), "sm_90 compute_90", True),
        ((10, 3), "sm_100 sm_120", True),
        ((9, 4), "gfx90a gfx942", True),
    ],
)
def test_a_card_needs_kernels_in_this_build_of_torch(card, built, usable, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla")
    monkeypatch.setattr(torch.cuda, "get_arch_list", built.split)
    if usable:
        assert Runtime.choose("cuda:0").dtype == torch.float16
    else:
        with pytest.raises(RrnormError, match=r"no kernels for Tesla.*'cpu'"):
            Runtime.choose("cuda:0")


def test_attention_on_a_gpu_leaves_cudnn_out(monkeypatch):
    allowed = []

    def attention(query, key, value, mask):
        backends = torch.backends.cuda
        allowed.append((backends.cudnn_sdp_enabled(), backends.mem_efficient_sdp_enabled()))
        return value

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attention)
    padded_attention([2, 3], CPU)(*[torch.ones(5, 2, 4)] * 3)
    assert allowed == [(False, True)]


@settings(max_examples=20)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_a_gpus_attention_equals_a_cpus(lengths):
    three = torch.randn(3, sum(lengths), 2, 8, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        padded_attention(lengths, CPU)(*three), attend_by_length(*three, lengths)
    )


def test_the_blend_trusts_a_measure_that_helps_and_ignores_noise():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 2))
    right = rng.logistic(size=4000) < 2 * features[:, 0]
    helpful, noise, _ = Blend.fit(np.zeros(4000), features, right).weights
    assert math.isclose(helpful, 2, abs_tol=0.35)
    assert abs(noise) < 0.1


def test_blended_logits_for_calibration_have_not_seen_their_own_labels():
    rng = np.random.default_rng(0)
    features, right, rows = rng.normal(size=(60, 3)), rng.random(60) < 0.5, np.arange(60) // 3
    usable = np.ones(60, bool)
    before = cross_fit(np.zeros(60), features, right, usable, rows)[1]
    after = cross_fit(np.zeros(60), features, right ^ (rows == 0), usable, rows)[1]
    assert (before[:3] == after[:3]).all()
    assert (before[3:6] != after[3:6]).all()
