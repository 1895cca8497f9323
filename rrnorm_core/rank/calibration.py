"""How scores become confidence, and how much confidence is enough."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from rrnorm_core.io.arrays import Stored


@dataclass(frozen=True)
class Calibration(Stored):
    """The defaults are those of a bundle with too few labels to calibrate on."""

    rows: int = 0
    """How many held-out rows it was measured on."""
    slope: float = 1.0
    intercept: float = 0.0
    choose: float = 0.35
    """A candidate this likely becomes a result."""
    accept: float | None = None
    """A result this likely is accepted. None: only the sure levels are."""
    doubt: float = 0.0
    """A checked sure reading less likely than this goes to review."""
    sure: dict[str, float] = field(default_factory=dict)
    """The confidence of each sure level, where the ranker does not check it."""
    last_resort: float | None = None
    """A mention with no other result gets its best candidate, if that is this likely."""

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """The probability that each candidate is right."""
        return expit(self.slope * logits.astype(np.float64) + self.intercept)

    def confidence(self, probability: float) -> float | None:
        """What a result may claim."""
        return round(probability, 4) if self.rows else None
