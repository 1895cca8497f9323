"""A tiny random BERT, so that tests can build `full` bundles with no download."""

import string

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from rrnorm_core.neural.config import NeuralConfig


def write_backbone(folder, texts):
    """Save a model whose vocabulary has the characters of `texts`, and return its folder."""
    plain = string.ascii_lowercase + string.digits
    characters = sorted(set("".join(texts).lower() + plain + ",;") - set(string.whitespace))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{c}" for c in plain)]
    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(words), encoding="utf-8")
    BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=96,
    )
    BertModel(config).save_pretrained(folder)
    return folder


def tiny_config(backbone, **encoder):
    """Settings that train on that backbone in a few seconds."""
    quick = {"layers": 1, "dimensions": 32, "epochs": 2, "learning_rate": 2e-3}
    return NeuralConfig.parse(
        {
            "encoder": {"backbone": str(backbone), **quick, **encoder},
            "selector": {"epochs": 1, "learning_rate": 1e-3},
            "min_examples": 300,
            "device": "cpu",
        }
    )
