"""The domains, by name."""

from rrnorm_core.domains.en.domain import English
from rrnorm_core.domains.protocol import Domain
from rrnorm_core.domains.zh.domain import ChineseDiagnoses, ChineseProcedures
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.termbase import Termbase

_KINDS: tuple[type[Domain], ...] = (ChineseProcedures, ChineseDiagnoses, English)
DOMAINS = {kind.name: kind for kind in _KINDS}
"""The narrowest first."""


def infer_domain(termbase: Termbase) -> str:
    """The name of the first domain that suits a code table."""
    return next(name for name, kind in DOMAINS.items() if kind.suits(termbase))


def open_domain(name: str | None, unit: str, knowledge: Knowledge) -> Domain:
    """A domain over a bundle's tables. A `unit` that is not its own borrows another's rules."""
    kinds = [kind for kind in reversed(_KINDS) if kind.unit == unit]
    return next((kind for kind in kinds if kind.name == name), kinds[0])(knowledge)
