"""The settings of a build."""

from pathlib import Path
from typing import Any

from rrnorm_core.config import BundleSettings
from rrnorm_core.domains.registry import DOMAINS, infer_domain
from rrnorm_core.errors import RrnormError
from rrnorm_core.knowledge import SHIPPED
from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.settings import Settings, read_yaml
from rrnorm_core.termbase.termbase import Termbase


class Columns(Settings):
    """Column names, for files whose own headers leave them in doubt."""

    code: str | None = None
    name: str | None = None
    text: str | None = None
    label: str | None = None


class Sources(Settings):
    """The files that a bundle is built from, beside the termbase and the labels."""

    labels_termbase: Path | None = None
    """The edition that the labels were written in."""
    morphology: Path | None = None
    local_terms: Path | None = None
    knowledge: Path | None = None
    crosswalk: Path | None = None
    grey_list: Path | None = None
    recorded_components: Path | None = None
    """LLM answers to train the local recogniser on."""
    verdicts: Path | None = None
    """Texts that a judge has coded, as `rrnorm normalize --llm` writes them."""
    wordnet: Path | None = None
    """A WordNet 3 database, for levels with `matcher: ensemble`."""
    columns: Columns = Columns()
    sheet: str | None = None
    """Of the termbase, in a workbook with several that could be meant."""
    labels_sheet: str | None = None


class BuildConfig(BundleSettings, Sources):
    """Everything that `rrnorm build --config` can set."""

    llm: LlmConfig | None = None
    """With an endpoint, the labelled texts are sent to it, and the local recogniser learns."""


def with_domain(config: BuildConfig, termbase: Termbase) -> BuildConfig:
    """The configuration with its domain named, and the domain's settings where it has none."""
    domain = config.domain or infer_domain(termbase)
    if domain not in DOMAINS:
        known = ", ".join(sorted(DOMAINS))
        raise RrnormError(f"There is no domain '{domain}'. Choose from: {known}.")
    path = SHIPPED / domain / "defaults.yaml"
    defaults = read_yaml(path) if path.exists() else {}
    given = config.model_dump(exclude_unset=True)
    chosen = {name: value for name, value in given.items() if value is not None}
    return BuildConfig.parse(_over(chosen | {"domain": domain}, defaults))


def _over(chosen: Any, defaults: Any) -> Any:
    if not (isinstance(chosen, dict) and isinstance(defaults, dict)):
        return chosen
    return defaults | {name: _over(value, defaults.get(name)) for name, value in chosen.items()}
