"""A domain is a folder of knowledge tables, with the build settings that suit it."""

import re
from typing import Any

from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import SHIPPED
from rrnorm_core.settings import read_yaml
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.training.config import BuildConfig

_HAN = re.compile("[一-鿿]")
_OPERATION_CODE = re.compile(r"\d\d(?:\.[\dx]|$)")


def infer_domain(termbase: Termbase) -> str:
    """By the script of the names and, for Chinese, whether they are of operations."""
    half = len(termbase) / 2
    if sum(bool(_HAN.search(name)) for name in termbase.names) < half:
        return "en"
    operations = sum(
        name.endswith("术") or any(map(_OPERATION_CODE.match, codes))
        for name, codes in zip(termbase.names, termbase.codes, strict=True)
    )
    return "zh_procedure" if operations > half else "zh_diagnosis"


def with_domain(config: BuildConfig, termbase: Termbase) -> BuildConfig:
    """The configuration with its domain named, and the domain's settings where it has none."""
    domain = config.domain or infer_domain(termbase)
    known = sorted({table.parent.name for table in SHIPPED.glob("*/*.tsv")})
    if domain not in known:
        raise RrnormError(f"There is no domain '{domain}'. Choose from: {', '.join(known)}.")
    path = SHIPPED / domain / "defaults.yaml"
    defaults = read_yaml(path) if path.exists() else {}
    given = config.model_dump(exclude_unset=True)
    chosen = {name: value for name, value in given.items() if value is not None}
    return BuildConfig.parse(_over(chosen | {"domain": domain}, defaults))


def _over(chosen: Any, defaults: Any) -> Any:
    if not (isinstance(chosen, dict) and isinstance(defaults, dict)):
        return chosen
    return defaults | {name: _over(value, defaults.get(name)) for name, value in chosen.items()}
