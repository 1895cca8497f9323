"""The settings of a build."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.match.config import Matching
from rrnorm_core.neural.config import NeuralConfig
from rrnorm_core.settings import Settings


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
    local_terms: Path | None = None
    knowledge: Path | None = None
    crosswalk: Path | None = None
    grey_list: Path | None = None
    recorded_components: Path | None = None
    """LLM answers to train the local recogniser on."""
    wordnet: Path | None = None
    """A WordNet 3 database, for levels with `matcher: ensemble`."""
    columns: Columns = Columns()
    sheet: str | None = None
    """Of the termbase, in a workbook with several that could be meant."""
    labels_sheet: str | None = None


class Method(Matching):
    """How a bundle is trained. The manifest records these."""

    profile: Literal["fast", "full"] = "fast"
    domain: str | None = None
    """zh_diagnosis, zh_procedure or en. By default, inferred from the termbase."""
    seed: int = Field(0, ge=0)
    keep_unknown_labels: bool = False
    target_precision: float = Field(0.95, gt=0, lt=1)
    synthetic_examples: int | None = Field(None, ge=0)
    """By default, the fewer the labels, the more."""
    atoms: bool = True
    fact_threshold: float = Field(0.4, ge=0, le=1)
    """An atom must be this like some term, by n-gram cosine."""
    atomic_sampling: Literal["local", "llm", "off"] = "local"
    knowledge_enhancement: bool = False
    """Have the LLM list synonyms for the components of the terms."""
    neural: NeuralConfig = NeuralConfig()


class BuildConfig(Method, Sources):
    """Everything that `rrnorm build --config` can set."""

    llm: LlmConfig | None = None
    """With an endpoint, the labelled texts are sent to it, and the local recogniser learns."""
