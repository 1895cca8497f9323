"""The pipeline: read and match, decompose, retrieve and rank, choose, judge, and the gate."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from rrnorm_core.batching import TextInput, batches, map_behind, text_inputs, without_collection
from rrnorm_core.coding.decided import Applier, Decided
from rrnorm_core.coding.visit.inputs import Cells, row_inputs
from rrnorm_core.decompose.mentions import Answers, Mention, unsettled
from rrnorm_core.errors import RrnormError
from rrnorm_core.judge.cases import Case, case_of
from rrnorm_core.judge.stage import Judge
from rrnorm_core.match.cascade import Contexts
from rrnorm_core.match.proposal import Proposal
from rrnorm_core.match.reading import Reading, is_open
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.options import by_text
from rrnorm_core.results import Result, Suspected
from rrnorm_core.stages import Stages
from rrnorm_core.workers import QUICK, SLOW, Workers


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

    ask_components: Callable[[Sequence[str]], Answers] | None = None
    judge: Judge | None = None
    """`Consultant.attach` sets these two. Without them no text leaves the process."""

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
        judge: Judge | None = None,
        decided: Decided | None = None,
    ) -> list[list[Result]]:
        """One list of results for each text, in order, and never an empty one.

        `contexts` holds the document around each text, for bundles whose levels read it.
        `components` holds an LLM's components for each text, or None where it gave none.
        `suspected="inpatient"` counts suspected diagnoses, as the inpatient coding rule does; a
        list gives each text its own rule. Texts with one value in `visits` are coded together,
        for the patient that `sexes`, `ages` and `departments` describe. Each helps alone.
        `judge` gives verdicts for this call, in place of any that is attached.
        `decided` holds coders' decisions, which override those that the bundle was built from.

        >>> normalizer.normalize(["孕32周", "贫血"], visits=[7, 7])[1][0].code
        'O99.008'
        """
        rows = row_inputs(texts, suspected, visits, sexes, ages, departments)
        inputs = text_inputs(texts, components, contexts, self.reads_context)
        distinct, judge = list(dict.fromkeys(inputs)), judge or self.judge
        if judge or self.ask_components or not self._workers.suit(distinct):
            found = self._coded(distinct, rows.rule_for_texts, decided, judge)
        else:
            with without_collection():
                found = self._workers.map(distinct, rows.rule_for_texts, decided)
        coded = dict(zip(distinct, found, strict=True))
        return rows.settled(self.visit_stage, texts, [list(coded[each]) for each in inputs])

    def _coded(
        self,
        inputs: Sequence[TextInput],
        suspected: Suspected,
        decided: Decided | None,
        judge: Judge | None = None,
    ) -> list[list[Result]]:
        """Each distinct text's results as a visit of one row."""
        decided, applier = self._with_own(decided), Applier(self.coder, suspected)
        whole = {
            each: applier.results(each.text, codes)
            for each in (inputs if decided.texts else ())
            if (codes := decided.texts.get(each.text)) is not None
        }
        readable = [each for each in inputs if not (each.fault or each in whole)]
        analyses = self._analyses(readable, decided)
        proposals = (p for found in analyses for p in self._judged(found, decided, judge))
        chosen = (self.gate.results(proposal, suspected) for proposal in proposals)
        # Calls to an endpoint do leave cycles behind.
        with nullcontext() if self.judge or self.ask_components else without_collection():
            pairs = zip(readable, chosen, strict=True)
            results = {each: self.visit_stage.settle_text(each.text, own) for each, own in pairs}
        results |= whole
        return [results.get(each) or self._error(each.fault) for each in inputs]

    @cached_property
    def _workers(self) -> Workers:
        if self.neural and self.neural.on_gpu:
            work = partial(_coded_afresh, (self.folder, self.bundle_id, self.device))
            return Workers(self.workers, work, fresh=True)
        return Workers(self.workers, self._coded, shares=SLOW if self.neural else QUICK)

    def analyse(
        self,
        texts: Sequence[str],
        components: Answers | None = None,
        contexts: Contexts | None = None,
    ) -> Analysis:
        """The steps before the choice."""
        return self._rescored(self._ranked(texts, components, contexts, decided=self.decided))

    def cases(
        self,
        texts: Sequence[str | None],
        contexts: Contexts | None = None,
        components: Answers | None = None,
        decided: Decided | None = None,
    ) -> list[Case | None]:
        """What the judge would be shown of each text; None if it needs no coder. Asks nothing."""
        inputs = text_inputs(texts, components, contexts, self.reads_context)
        decided = self._with_own(decided)
        undecided = (each for each in inputs if decided.texts.get(each.text) is None)
        readable = [each for each in dict.fromkeys(undecided) if not each.fault]
        analyses = self._analyses(readable, decided, ask=False)
        found = (case for a in analyses for case in self._cases(a, self._proposals(a, decided)))
        cases = dict(zip(readable, found, strict=True))
        return [cases.get(each) for each in inputs]

    def are_open(self, texts: Sequence[str | None], contexts: Contexts | None = None) -> list[bool]:
        """Whether the levels leave any of each text to the ranker, so that components may help."""
        inputs = text_inputs(texts, None, contexts, self.reads_context)
        readable = [each for each in inputs if not each.fault]
        read = self.cascade.read([r.text for r in readable], [r.context for r in readable])
        found = dict(zip(readable, map(is_open, read), strict=True))
        return [found.get(each, False) for each in inputs]

    def _with_own(self, decided: Decided | None) -> Decided:
        return self.decided | decided if decided else self.decided

    def _analyses(
        self, inputs: Sequence[TextInput], decided: Decided, ask: bool = True
    ) -> Iterator[Analysis]:
        apply = map_behind if self.neural and self.neural.on_gpu else map
        ranked = (self._ranked(*batch, decided=decided, ask=ask) for batch in batches(inputs))
        return apply(self._rescored, ranked)

    def _proposals(self, found: Analysis, decided: Decided) -> list[Proposal]:
        proposals = self.chooser.proposals(*found)
        if decided.phrases and self.reads_inner_phrases:
            return [self.inner_phrases.amended(proposal, decided) for proposal in proposals]
        return proposals

    def _judged(self, found: Analysis, decided: Decided, judge: Judge | None) -> list[Proposal]:
        proposals = self._proposals(found, decided)
        if not judge:
            return proposals
        return self.judge_stage.judged(proposals, self._cases(found, proposals), judge)

    def _cases(self, found: Analysis, proposals: Sequence[Proposal]) -> list[Case | None]:
        ranked = by_text(len(proposals), found.mentions, found.candidates, self.calibration)
        rows = zip(proposals, ranked, strict=True)
        return [case_of(*row, self.gate, self.ranker.index) for row in rows]

    def _ranked(
        self,
        texts: Sequence[str],
        components: Answers | None,
        contexts: Contexts | None,
        *,
        decided: Decided,
        ask: bool = True,
    ) -> Analysis:
        readings = self.cascade.read(texts, contexts)
        if decided.phrases:
            pairs = zip(texts, readings, strict=True)
            readings = [self.phrases.decide(*pair, decided.phrases) for pair in pairs]
        if ask and self.ask_components:
            given = components or [None] * len(texts)
            wanted = [r for r, read in enumerate(readings) if is_open(read) and not given[r]]
            asked = dict(zip(wanted, self.ask_components([texts[r] for r in wanted]), strict=True))
            components = [asked.get(row, own) for row, own in enumerate(given)]
        mentions = unsettled(readings, self.calibration.checks)
        if mentions:
            mentions = self.decomposer.decompose(mentions, components)
        return Analysis(readings, mentions, self.ranker.rank(mentions, self.threads), texts)

    def _rescored(self, found: Analysis) -> Analysis:
        if not (self.neural and found.mentions):
            return found
        return found._replace(candidates=self.neural.rescore(found.mentions, found.candidates))

    def _error(self, reason: str | None) -> list[Result]:
        return [Result(edition=self.edition, status="error", reason=reason)]


@cache
def _opened(folder: Path, bundle_id: str, device: str | None) -> Normalizer:
    normalizer = Normalizer.load(folder, device=device, threads=1)
    if normalizer.bundle_id != bundle_id:
        raise RrnormError(f"{folder} was rebuilt after it was loaded. Load it again.")
    return normalizer


def _coded_afresh(bundle: tuple[Path, str, str | None], *arguments: Any) -> list[list[Result]]:
    """A share of the texts, in a worker that opens the bundle for itself."""
    return _opened(*bundle)._coded(*arguments)
