"""The pipeline: read and match, decompose, retrieve and rank, rescore, choose, and the gate."""

from collections.abc import Sequence
from typing import NamedTuple

from rrnorm_core.batching import batches, map_behind, text_inputs, without_collection
from rrnorm_core.coding.visit.inputs import Cells, row_inputs
from rrnorm_core.decompose.mentions import Answers, Mention, unsettled
from rrnorm_core.match.cascade import Contexts
from rrnorm_core.match.reading import Reading
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.results import Result, Suspected
from rrnorm_core.stages import Stages


class Analysis(NamedTuple):
    """What is known of a batch before any term is chosen."""

    readings: list[list[Reading]]
    """For each text, its segments with what the levels found."""
    mentions: list[Mention]
    """What the levels left to the ranker."""
    candidates: Candidates
    texts: Sequence[str]


class Normalizer(Stages):
    """Codes texts with a bundle.

    >>> normalizer = Normalizer.load("bundle")
    >>> for result in normalizer.normalize(["左膝退变伴游离体"])[0]:
    ...     print(result.code, result.term, result.status)
    """

    def normalize(
        self,
        texts: Sequence[str | None],
        *,
        contexts: Contexts | None = None,
        components: Answers | None = None,
        suspected: Suspected | Sequence[Suspected] = "exclude",
        visits: Cells = None,
        sexes: Cells = None,
        ages: Cells = None,
        departments: Cells = None,
    ) -> list[list[Result]]:
        """One list of results for each text, in order, and never an empty one.

        `contexts` holds the document around each text, for bundles whose levels read it.
        `components` holds an LLM's components for each text, or None where it gave none.
        `suspected="inpatient"` counts suspected diagnoses, as the inpatient coding rule does; a
        list gives each text its own rule. Texts with one value in `visits` are coded together,
        for the patient that `sexes`, `ages` and `departments` describe. Each helps alone.

        >>> normalizer.normalize(["孕32周", "贫血"], visits=[7, 7])[1][0].code
        'O99.008'
        """
        rows = row_inputs(texts, suspected, visits, sexes, ages, departments)
        coded = self._coded(texts, contexts, components, rows.rule_for_texts)
        return rows.settled(self.visit_stage, texts, coded)

    def _coded(
        self,
        texts: Sequence[str | None],
        contexts: Contexts | None,
        components: Answers | None,
        suspected: Suspected,
    ) -> list[list[Result]]:
        """Each text's results as a visit of one row."""
        inputs = text_inputs(texts, components, contexts, self.reads_context)
        readable = [each for each in dict.fromkeys(inputs) if not each.fault]
        apply = map_behind if self.neural and self.neural.on_gpu else map
        ranked = (self._ranked(*batch) for batch in batches(readable))
        analyses = apply(self._rescored, ranked)
        proposals = (row for found in analyses for row in self.chooser.proposals(*found))
        chosen = (self.gate.results(proposal, suspected) for proposal in proposals)
        with without_collection():
            pairs = zip(readable, chosen, strict=True)
            results = {each: self.visit_stage.settle_text(each.text, own) for each, own in pairs}
        return [list(results.get(each) or self._error(each.fault)) for each in inputs]

    def analyse(
        self,
        texts: Sequence[str],
        components: Answers | None = None,
        contexts: Contexts | None = None,
    ) -> Analysis:
        """The steps before the choice."""
        return self._rescored(self._ranked(texts, components, contexts))

    def _ranked(
        self, texts: Sequence[str], components: Answers | None, contexts: Contexts | None
    ) -> Analysis:
        readings = self.cascade.read(texts, contexts)
        mentions = unsettled(readings, calibrated=bool(self.calibration.rows))
        if mentions:
            mentions = self.decomposer.decompose(mentions, components)
        return Analysis(readings, mentions, self.ranker.rank(mentions, self.threads), texts)

    def _rescored(self, found: Analysis) -> Analysis:
        if not (self.neural and found.mentions):
            return found
        return found._replace(candidates=self.neural.rescore(found.mentions, found.candidates))

    def _error(self, reason: str | None) -> list[Result]:
        return [Result(edition=self.edition, status="error", reason=reason)]
