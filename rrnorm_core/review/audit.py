"""The precision that coders' audits have measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist
from typing import Self

from rrnorm_core.review.decisions import Sample
from rrnorm_core.review.ledger import Ledger

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Precision:
    """How many audited rows had only right codes accepted."""

    right: int
    rows: int

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self | None:
        """None if nothing was audited."""
        return cls(sum(bool(each.upheld) for each in samples), len(samples)) if samples else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest when every row is right."""
        centre, weight = self.right + _Z**2 / 2, self.rows + _Z**2
        spread = _Z * sqrt(self.right * (self.rows - self.right) / self.rows + _Z**2 / 4)
        return max((centre - spread) / weight, 0), min((centre + spread) / weight, 1)


def audited(ledger: Ledger, bundle_id: str, scope: str | None) -> list[Sample]:
    """The verdicts on samples of a scope's rows: under this bundle, or else the last one audited.

    A sample of another scope would weigh its rows wrongly, and another bundle errs in other ways.
    """
    drawn = [each.sample for each in ledger.audits() if each.sample and each.sample.scope == scope]
    if drawn and all(sample.bundle_id != bundle_id for sample in drawn):
        bundle_id = drawn[-1].bundle_id
    return [sample for sample in drawn if sample.bundle_id == bundle_id]
