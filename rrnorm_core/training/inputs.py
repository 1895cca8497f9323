"""Reads and checks everything that a build starts from, before anything is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rrnorm_core.coding.visit.rules import Rules
from rrnorm_core.errors import RrnormError, require_extra
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.results import TEXT_LIMIT
from rrnorm_core.termbase.insurance import Insurance
from rrnorm_core.termbase.labels import LabelledText, LabelReport, place_labels, read_labels
from rrnorm_core.termbase.local import add_local
from rrnorm_core.termbase.morphology import add_morphology
from rrnorm_core.termbase.reading import read_termbase
from rrnorm_core.termbase.termbase import Example, Termbase
from rrnorm_core.training.config import BuildConfig, with_domain
from rrnorm_core.training.judged import read_judged


@dataclass(frozen=True)
class Inputs:
    """The user's files, read."""

    termbase: Termbase
    knowledge: Knowledge
    insurance: Insurance | None
    labelled: list[LabelledText]
    """As the file has them. `examples` has them placed in the termbase."""
    examples: list[Example]
    label_report: LabelReport | None
    config: BuildConfig
    """With its domain, and the domain's settings."""
    verdicts: Sequence[LabelledText] = ()
    """Texts with a judge's terms."""

    @cached_property
    def judged(self) -> list[Example]:
        """The verdicts whose terms are all in the termbase. A label for the same text wins."""
        labelled = {row.text for row in self.labelled}
        _, examples, _ = place_labels(self.verdicts, self.termbase)
        usable = (e for e in examples if not e.lost and len(e.text) < TEXT_LIMIT)
        return [example for example in usable if example.text not in labelled]


def read_inputs(path: Path, edition: str, labels: Path | None, config: BuildConfig) -> Inputs:
    """Read the termbase, the labels and the other files that the configuration names."""
    columns = config.columns
    termbase = read_termbase(
        path, edition, code_column=columns.code, name_column=columns.name, sheet=config.sheet
    )
    config = with_domain(config, termbase)
    _check(edition, labels, config)
    if config.morphology:
        termbase = add_morphology(termbase, config.morphology)
    if config.local_terms:
        termbase = add_local(termbase, config.local_terms)
    insurance = None
    if config.crosswalk or config.grey_list:
        insurance = Insurance.read(config.crosswalk, config.grey_list, termbase)
    knowledge = Knowledge.shipped(str(config.domain), config.knowledge)
    Rules(knowledge).check()
    verdicts = read_judged(config.verdicts) if config.verdicts else ()
    if not labels:
        return Inputs(termbase, knowledge, insurance, [], [], None, config, verdicts)
    rows = read_labels(
        labels, text_column=columns.text, label_column=columns.label, sheet=config.labels_sheet
    )
    source = read_termbase(config.labels_termbase, "labels") if config.labels_termbase else None
    termbase, examples, report = place_labels(
        rows, termbase, source=source, keep_unknown=config.keep_unknown_labels
    )
    if not any(example.terms for example in examples):
        raise RrnormError(
            f"No label in {labels} is a name or code of {path}. If they were written in another "
            "edition, name its table with --labels-termbase."
        )
    usable = [example for example in examples if len(example.text) < TEXT_LIMIT]
    return Inputs(termbase, knowledge, insurance, rows, usable, report, config, verdicts)


def _check(edition: str, labels: Path | None, config: BuildConfig) -> None:
    if not edition.strip():
        raise RrnormError("The edition needs a name: a code means nothing without one.")
    if config.labels_termbase and not labels:
        raise RrnormError("--labels-termbase names the edition of --labels, which is not given.")
    if config.knowledge and not Knowledge([config.knowledge]).tables():
        raise RrnormError(f"{config.knowledge} is not a folder of .tsv knowledge tables.")
    if not config.llm and (config.knowledge_enhancement or config.atomic_sampling == "llm"):
        raise RrnormError("knowledge_enhancement and `atomic_sampling: llm` need an `llm` section.")
    if config.profile == "full" or any(level.trained for level in config.own_levels):
        require_extra("neural")
        from rrnorm_core.training.neural.trainer import check_neural

        check_neural(config.neural)
