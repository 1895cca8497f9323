"""RR-Norm's knowledge-guided selector, made listwise.

BERT reads a mention with all its candidates at once, which takes a fraction of the tokens that
pairs would and shows each candidate its rivals. Three one-layer branches each compare the mention
with a candidate through one kind of component, with every other token masked out.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rrnorm_core.neural.backbone import Backbone, BackboneModel, attend
from rrnorm_core.neural.listing import BRANCHES, MARKS, Listing
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.sparse import spread

_WIDTH, _HEADS, _PLACES, _HIDDEN = 96, 4, 32, 256
_OPENING = 4
"""A token's role in a branch is twice its side, plus one if the other side has it; or this."""


def _means(states: Tensor, sizes: Sequence[int]) -> Tensor:
    return torch.segment_reduce(states, "mean", lengths=torch.tensor(sizes, device=states.device))


class Branch(nn.Module):
    """One transformer layer over the backbone's embeddings of one kind of token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _WIDTH))
        self.role, self.place = nn.Embedding(_OPENING + 1, _WIDTH), nn.Embedding(_PLACES, _WIDTH)
        nn.init.normal_(self.place.weight, std=0.1)
        self.attention = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 3 * _WIDTH))
        self.attended = nn.Linear(_WIDTH, _WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(_WIDTH),
            nn.Linear(_WIDTH, 2 * _WIDTH),
            nn.GELU(),
            nn.Linear(2 * _WIDTH, _WIDTH),
        )

    def forward(self, backbone: Backbone, pairs: Sequence[tuple[list[int], list[int]]]) -> Tensor:
        """A vector for each pair of the mention's tokens and a candidate's."""
        order = np.argsort([len(text) + len(term) for text, term in pairs], kind="stable")
        rows, lengths = [], []
        for text, term in (pairs[n] for n in order):
            rows.append((0, _OPENING, 0))
            rows += [(token, int(token in term), at) for at, token in enumerate(text)]
            rows += [(token, 2 + (token in text), at) for at, token in enumerate(term)]
            lengths.append(1 + len(text) + len(term))
        ids, roles, places = np.array(rows).T
        distinct, repeats = np.unique(ids, return_inverse=True)
        # The main path trains the embeddings; a gradient from here would be a whole table more.
        narrowed = self.narrow(backbone.embed(distinct).detach())
        # Plain indexing would sum its gradient in an order that depends on the threads.
        states = nn.functional.embedding(backbone.tensor(repeats), narrowed)
        states = states + self.role(backbone.tensor(roles))
        states = states + self.place(backbone.tensor(np.minimum(places, _PLACES - 1)))
        query, key, value = self.attention(states).unflatten(1, (3, _HEADS, -1)).unbind(1)
        states = states + self.attended(attend(query, key, value, lengths).flatten(1))
        states = states + self.feed(states)
        return _means(states, lengths)[backbone.tensor(np.argsort(order))]


class Selector(BackboneModel):
    """Scores each candidate of a listing."""

    shape_file = "selector.json"

    def __init__(self, backbone: Backbone, branches: bool) -> None:
        super().__init__(backbone, branches=branches)
        self.marks = nn.Linear(MARKS, backbone.width, bias=False)
        nn.init.normal_(self.marks.weight, std=0.008)
        self.branches = nn.ModuleList(Branch(backbone.width) for _ in BRANCHES if branches)
        self.head = nn.Sequential(
            nn.Linear(backbone.width + _WIDTH * len(self.branches), _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, 1),
        )

    def views(self, listings: Sequence[Listing]) -> list[Tensor]:
        """A row for each candidate: from the backbone, then from each branch."""
        backbone = self.backbone
        inputs = backbone.embed(np.concatenate([listing.ids for listing in listings]))
        marks = backbone.tensor(np.concatenate([listing.marks for listing in listings]))
        states = backbone(inputs + self.marks(marks), [len(listing) for listing in listings])
        parts = _means(states, [size for listing in listings for size in listing.sizes])
        place = spread(np.array([len(listing.sizes) for listing in listings]))[1]
        views = [parts[backbone.tensor(place > 0)]]
        for number, branch in enumerate(self.branches):
            kinds = (listing.by_kind[number] for listing in listings)
            views.append(branch(backbone, [(kind[0], term) for kind in kinds for term in kind[1:]]))
        return views

    def forward(self, listings: Sequence[Listing]) -> Tensor:
        """A logit for each candidate of each listing, end to end."""
        return self.head(torch.cat(self.views(listings), dim=1)).squeeze(1)

    def scores(self, listings: Sequence[Listing], runtime: Runtime) -> list[np.ndarray]:
        """The logits of any number of listings, without gradients."""

        def run(batch: list[Listing]) -> Sequence[np.ndarray]:
            cuts = np.cumsum([len(listing.sizes) - 1 for listing in batch])[:-1]
            return np.split(self(batch).cpu().numpy(), cuts)

        return runtime.map(run, listings, [len(listing) for listing in listings])
