"""Texts as a backbone's tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

LONGEST = 128
TOKENIZER, WEIGHTS = "tokenizer.json", "weights.safetensors"
"""Files in a stored model's folder."""


@dataclass(frozen=True)
class Tokens:
    """A text's token ids, the opening token first, and the characters that each one covers."""

    ids: np.ndarray
    spans: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)


def tokenize(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Tokens]:
    """Tokens of each text. The closing token is dropped: it is a tenth of a term's cost."""
    encodings = (tokenizer.encode(text.encode(errors="replace").decode()) for text in texts)
    return [Tokens(np.array(e.ids[:-1]), np.array(e.offsets[:-1])) for e in encodings]
