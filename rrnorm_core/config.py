"""The settings that a bundle records."""

from typing import Literal

from pydantic import Field

from rrnorm_core.match.config import Matching
from rrnorm_core.neural.config import NeuralConfig


class BundleSettings(Matching):
    """How a bundle was trained, and how it reads."""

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
