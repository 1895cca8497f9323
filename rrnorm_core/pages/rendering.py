"""Fills the templates. Every value is escaped."""

from functools import cache, partial
from math import ceil, floor, log10
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rrnorm_core.io.writer import replacing
from rrnorm_core.pages.labels import CHINESE
from rrnorm_core.pages.language import Language, in_language


def render(template: str, language: Language = "en", /, **values: Any) -> str:
    """The HTML of one of the files in `templates`."""
    return _environment(language).get_template(template).render(values)


def save(path: str | Path, page: str) -> None:
    """Write a page, whole or not at all."""
    with replacing(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


@cache
def _environment(language: Language) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "share": _share, "short": _short, "ticks": _ticks}
    environment.filters["label"] = lambda name: (
        CHINESE.get(name, name) if language == "zh" else name
    )
    environment.globals["t"] = partial(in_language, language)
    return environment


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _share(part: float, whole: float) -> str:
    """A percentage that never rounds a few to none, or most to all."""
    if 0 < part < whole and not 0.0005 <= part / whole < 0.9995:
        return "<0.1%" if part < whole / 2 else ">99.9%"
    return f"{part / whole:.1%}" if whole else "–"


def _short(number: float) -> str:
    size, unit = (1e6, "M") if number >= 1e6 else (1e3, "k") if number >= 1e3 else (1, "")
    return f"{number / size:g}{unit}"


def _ticks(largest: float) -> list[int]:
    """Round whole numbers for an axis from zero to at least `largest`."""
    rough = max(largest / 4, 1)
    power = 10 ** floor(log10(rough))
    step = next(power * n for n in (1, 2, 5, 10) if power * n >= rough)
    return [step * n for n in range(max(ceil(largest / step), 1) + 1)]
