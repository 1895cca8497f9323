"""How scores become confidence, and how much confidence is enough."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from rrnorm_core.io.arrays import Stored
from rrnorm_core.match.reading import CHECKED, Reading
from rrnorm_core.results import Method

_RIVALLED = CHECKED | {Method.MODIFIER, Method.SHARED, Method.HOMOPHONE, Method.COMBINATION}
"""The sure levels whose term is not what the text spells."""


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
    disputed: dict[str, list[str]] | None = None
    """By term number, the names that the labels read otherwise; "" stands for any name.

    None in a bundle that was calibrated without counting them.
    """
    sure_subcategory: float | None = None
    """Candidates of one subcategory that are this likely together make it sure."""
    sure_category: float | None = None
    by_subcategory: bool = False
    """A guess is as likely as its subcategory: no labels vouch for the further digits."""
    weighs_rivals: bool = False
    """The labels can choose between this edition's names, so a reading's rivals count."""

    def checks(self, reading: Reading) -> bool:
        """Whether the ranker must see a sure reading."""
        # An abbreviation shares no character with any rival, so their scores say nothing of it.
        rivalled = reading.method in _RIVALLED and not reading.segment.text.isascii()
        return (self.weighs_rivals and rivalled) or self.disputes(reading)

    def disputes(self, reading: Reading) -> bool:
        """Whether labelled rows read this very name otherwise."""
        if reading.method not in CHECKED or self.disputed is None:
            return bool(self.rows) and reading.method in CHECKED
        names = (name for terms in reading.terms for name in self.disputed.get(str(terms[0]), ()))
        return any(name in reading.segment.text for name in names)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """The probability that each candidate is right."""
        return expit(self.slope * logits.astype(np.float64) + self.intercept)

    def confidence(self, probability: float) -> float | None:
        """What a result may claim."""
        return round(probability, 4) if self.rows else None
