"""RR-Norm's knowledge-guided selector, made listwise.

BERT reads a mention with all its candidates at once, which takes a fraction of the tokens that
pairs would and shows each candidate its rivals. Three one-layer branches each compare the mention
with a candidate through one kind of component, with every other token masked out.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rrnorm_core.neural.backbone import Attention, Backbone, BackboneModel, attention_within
from rrnorm_core.neural.listing import BRANCHES, MARKS, OPENING, Listing, branch_pairs, pair_tokens
from rrnorm_core.neural.runtime import Runtime
from rrnorm_core.sparse import spread

_WIDTH, _HEADS, _PLACES, _HIDDEN = 96, 4, 32, 256


def _means(states: Tensor, sizes: Sequence[int]) -> Tensor:
    return torch.segment_reduce(states, "mean", lengths=torch.tensor(sizes, device=states.device))


class Branch(nn.Module):
    """One transformer layer over the backbone's embeddings of one kind of token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _WIDTH))
        self.role, self.place = nn.Embedding(OPENING + 1, _WIDTH), nn.Embedding(_PLACES, _WIDTH)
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
        tokens = [pair_tokens(*pairs[n]) for n in order]
        lengths = [len(pair) for pair in tokens]
        ids, roles, places = np.concatenate(tokens).T
        distinct, repeats = np.unique(ids, return_inverse=True)
        # The main path trains the embeddings; a gradient from here would be a whole table more.
        narrowed = self.narrow(backbone.embed(distinct).detach())
        # Plain indexing would sum its gradient in an order that depends on the threads.
        inputs = nn.functional.embedding(backbone.tensor(repeats), narrowed)
        attention = attention_within(lengths, inputs.device)
        states = self.states(inputs, backbone.tensor(roles), backbone.tensor(places), attention)
        return _means(states, lengths)[backbone.tensor(np.argsort(order))]

    def states(self, inputs: Tensor, roles: Tensor, places: Tensor, attention: Attention) -> Tensor:
        """A state for each token, from its narrowed embedding."""
        states = inputs + self.role(roles) + self.place(places.clamp(max=_PLACES - 1))
        three = self.attention(states).reshape(-1, 3, _HEADS, _WIDTH // _HEADS).unbind(1)
        states = states + self.attended(attention(*three).flatten(1))
        return states + self.feed(states)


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
            views.append(branch(backbone, branch_pairs(listings, number)))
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
