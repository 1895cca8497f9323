"""Finds and loads the trained matchers. Importable without torch."""

from typing import TYPE_CHECKING

from rrnorm_core.match.dictionary import LevelDictionary
from rrnorm_core.match.search import Scorer
from rrnorm_core.match.store import LevelStore

if TYPE_CHECKING:
    from rrnorm_core.baselines.attention import Attention
    from rrnorm_core.baselines.ensemble import Ensemble
    from rrnorm_core.baselines.ranking import Similarity


def model_class(matcher: str) -> "type[Attention | Ensemble]":
    """The model behind `attention` or `ensemble`."""
    from rrnorm_core.baselines import attention, ensemble

    return attention.Attention if matcher == "attention" else ensemble.Ensemble


class TrainedMatchers:
    """A bundle's `MatcherModels`. Each is loaded when a level first needs it."""

    def __init__(self, store: LevelStore, device: str | None) -> None:
        self._store, self._device = store, device
        self._models: dict[str, Similarity] = {}

    def scorer(self, matcher: str, dictionary: LevelDictionary) -> Scorer:
        """A model, ready to score one dictionary's entries."""
        from rrnorm_core.baselines.ranking import Ranking

        return Ranking(self._model(matcher), dictionary)

    def token_weights(self, phrase: str) -> list[tuple[str, float]]:
        """Each token of a phrase, with its share of the attention."""
        encoder = self._model("attention").encoder
        (tokens,) = encoder.backbone.tokenize([phrase])
        weights = encoder.weigh([tokens])[2].tolist()
        return [(phrase[a:b], w) for (a, b), w in zip(tokens.spans, weights, strict=True)][1:]

    def _model(self, matcher: str) -> "Similarity":
        if matcher not in self._models:
            folder, names = self._store.folder / matcher, self._store.names
            self._models[matcher] = model_class(matcher).load(folder, names, self._device)
        return self._models[matcher]
