"""Results and evaluations as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rrnorm_core.normalizer import Normalizer
from rrnorm_core.pages.rendering import render, save
from rrnorm_core.results import Result


@dataclass(frozen=True, repr=False)
class Page:
    """HTML that a notebook displays when it ends a cell."""

    html: str

    def save(self, path: str | Path) -> None:
        """Write it to a file."""
        save(path, self.html)

    def _repr_html_(self) -> str:
        return self.html


def results_page(texts: Sequence[str | None], results: Sequence[Sequence[Result]]) -> Page:
    """Each text with its results, and the words that each was read from.

    >>> results_page(texts, normalizer.normalize(texts))
    """
    rows = [(t if isinstance(t, str) else "", r) for t, r in zip(texts, results, strict=True)]
    return Page(render("results.html", rows=rows))


def evaluation_page(normalizer: Normalizer, figures: dict[str, Any]) -> Page:
    """An evaluation's figures with the precision and coverage curve. It holds no texts."""
    target = 100 * normalizer.manifest.settings.target_precision
    precisions = [point["precision"] for point in figures["curve"]]
    if figures["accepted"]["recall"]:
        precisions.append(figures["accepted"]["precision"])
    lowest = int(min([*precisions, target, 95]) - 0.01) // 10 * 10
    return Page(
        render(
            "evaluation.html",
            manifest=normalizer.manifest,
            calibrated=bool(normalizer.calibration.rows),
            figures=figures,
            target=target,
            lowest=max(lowest, 0),
        )
    )
