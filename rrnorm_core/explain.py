"""Every step that the pipeline takes on one text."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from rrnorm_core.coding.visit.inputs import row_inputs
from rrnorm_core.coding.visit.stage import VisitStage
from rrnorm_core.decompose.atoms import atoms
from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.judge.cases import Case
from rrnorm_core.judge.exam import Grade
from rrnorm_core.judge.stage import Judge, StoredJudge
from rrnorm_core.judge.verdicts import Verdict
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.rank.candidates import Retriever
from rrnorm_core.rank.options import Option, options
from rrnorm_core.results import TEXT_LIMIT, Method, Result, Suspected
from rrnorm_core.text.spans import Positions

Step = list[dict[str, Any]]


@dataclass(frozen=True)
class Explanation:
    """A table for each step. A step that the text did not need is empty."""

    text: str
    steps: dict[str, Step]
    """`segments`, `components`, `atoms`, `rewrites`, `candidates`, `results`.

    `judge` and `visit` come before the last if a judge or a visit rule had a say.
    """

    def _repr_html_(self) -> str:
        from rrnorm_core.pages.rendering import render

        return render("explanation.html", text=self.text, steps=self.steps)


def explain(
    normalizer: Normalizer,
    text: str,
    *,
    suspected: Suspected = "exclude",
    candidates: int = 8,
    others: Sequence[str] = (),
    sex: str | None = None,
    age: str | None = None,
    department: str | None = None,
) -> Explanation:
    """Explain a text's results, with the winners and the best `candidates` of each mention.

    `others` are the other rows of its visit.

    >>> explain(Normalizer.load("bundle"), "左膝退变伴游离体").steps["candidates"]
    """
    unruled = copy(normalizer)
    unruled.visit_stage = VisitStage(normalizer.coder, Knowledge([]), normalizer.sure_result)
    silent = StoredJudge(Grade(), {}) if normalizer.judge else None
    [before] = unruled.normalize([text], suspected=suspected, judge=silent)
    local, judge = before, _Witness(normalizer.judge) if normalizer.judge else None
    if judge:
        [before] = unruled.normalize([text], suspected=suspected, judge=judge)
    stage, rest = normalizer.visit_stage, normalizer.normalize(others, suspected=suspected)
    texts = [text, *others]
    visit = row_inputs(texts, suspected, *([c] * len(texts) for c in ("v", sex, age, department)))
    results = visit.settled(stage, texts, [stage.settle_text(text, before), *rest])[0]
    [readings], mentions, found, _ = normalizer.analyse([text if len(text) < TEXT_LIMIT else ""])
    ranked = options(mentions, found, normalizer.calibration)
    steps: dict[str, Step] = {
        "segments": [_segment(normalizer, text, reading) for reading in readings],
        "components": [
            {"component": mention.text[part.start : part.end], "kind": part.kind}
            for mention in mentions
            for part in mention.components
            if part.kind != "separator" or mention.text[part.start : part.end] != ";"
        ],
        "atoms": [row for mention in mentions for row in _atoms(normalizer, mention)],
        "rewrites": [
            {"words": m.text[q.start : q.end], "looked up as": q.text, "rule": q.source}
            for m in mentions
            for q in m.queries
            if q.rewritten
        ],
        "candidates": [
            row
            for n, (mention, offered) in enumerate(zip(mentions, ranked, strict=True))
            for row in _Outcomes(normalizer, mention, offered, local).rows(
                candidates, found.retrievers[found.mention == n].tolist()
            )
        ],
        **({"judge": judge.rows} if judge else {}),
        **({"visit": ruled} if (ruled := list(_rules(text, before, results))) else {}),
        "results": [_result(text, result) for result in results],
    }
    return Explanation(text, steps)


class _Witness:
    """A judge that notes down what another says."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.rows: Step = []

    @property
    def grade(self) -> Grade:
        return self._judge.grade

    def verdicts(self, cases: Sequence[Case]) -> Sequence[Verdict | None]:
        found = self._judge.verdicts(cases)
        for verdict in filter(None, found):
            said = [(p.words, p.term, "sure" if p.sure else "likely") for p in verdict.picks]
            said += [(words, "", "harmless") for words in verdict.harmless]
            self.rows += [{"words": w, "term": term, "verdict": how} for w, term, how in said]
        return found


def _segment(normalizer: Normalizer, text: str, reading: Reading) -> dict[str, Any]:
    segment = reading.segment
    if reading.terms:
        names = " + ".join(normalizer.termbase.names[terms[0]] for terms in reading.terms)
        outcome = f"level '{reading.method}': {names}"
    else:
        set_aside = {"junk": "not a diagnosis", "tcm": "traditional medicine: no code"}
        outcome = set_aside.get(segment.kind, "left to the ranker")
    return {
        "words": text[segment.start : segment.end],
        "read as": segment.text,
        "assertion": segment.assertion,
        "outcome": outcome,
    }


def _atoms(normalizer: Normalizer, mention: Mention) -> Iterator[dict[str, Any]]:
    decomposer = normalizer.decomposer
    found = atoms(mention.text, mention.components, decomposer.grade)
    if not (decomposer.use_atoms and found):
        return
    asked = {query.text for query in mention.queries if not query.rewritten}
    similarities = decomposer.similarity([atom.text for atom in found]).tolist()
    for atom, similarity in zip(found, similarities, strict=True):
        if atom.text in asked:
            outcome = "kept"
        elif similarity <= decomposer.fact_threshold:
            outcome = f"dropped: no term is more than {decomposer.fact_threshold:.2f} like it"
        else:
            outcome = "dropped: the mention has too many queries"
        yield {"atom": atom.text, "nearest term": round(similarity, 4), "fact check": outcome}


def _rules(text: str, before: list[Result], results: list[Result]) -> Iterator[dict[str, Any]]:
    for result in (result for result in results if result.rule):
        place = (result.start, result.end, result.role)
        former = [r.code for r in before if (r.start, r.end, r.role) == place]
        yield {
            "words": text[result.start : result.end],
            "by themselves": result.code if result.code in former else next(iter(former), None),
            "in the visit": result.code,
            "status": result.status,
            "rule": result.rule,
        }


def _result(text: str, result: Result) -> dict[str, Any]:
    shown = ("code", "term", "assertion", "status", "confidence", "method", "reason")
    return {"evidence": text[result.start : result.end]} | {n: getattr(result, n) for n in shown}


class _Outcomes:
    """The candidates of one mention. Who won is read from the results, not worked out again."""

    def __init__(
        self,
        normalizer: Normalizer,
        mention: Mention,
        offered: Sequence[Option],
        results: Sequence[Result],
    ) -> None:
        self._normalizer, self._mention, self._offered = normalizer, mention, offered
        self._names = normalizer.termbase.names
        self._threshold = normalizer.calibration.choose
        self._settled = {t for reading in mention.readings for ts in reading.terms for t in ts}
        self._results = {r.term: r for r in results if r.assertion == mention.assertion}
        self._winners = [option for option in offered if self._won(option)]

    def rows(self, most: int, retrievers: list[int]) -> Iterator[dict[str, Any]]:
        for rank, option in enumerate(self._offered):
            won = option in self._winners
            if won or rank < most:
                spans = option.evidence.spans()
                explained = " ".join(self._mention.text[start:end] for start, end in spans)
                proposers = (str(one.name).lower() for one in Retriever(retrievers[rank]))
                yield {
                    "code": self._normalizer.coder.hierarchy.choices(option.term)[0].code,
                    "term": self._names[option.term],
                    "score": round(option.probability, 4),
                    "explains": "…".join(explained.split()),
                    "proposed by": ", ".join(proposers),
                    "outcome": "won" if won else "lost",
                    "why": self._why_won(option) if won else self._why_lost(option),
                }

    def _won(self, option: Option) -> bool:
        result = self._results.get(self._names[option.term])
        if result is None or result.method != Method.RANKER:
            return False
        places = [self._mention.offsets[at] for at in option.evidence]
        return any(result.start <= at < result.end for at in places)

    def _why_won(self, option: Option) -> str:
        result, accept = (
            self._results[self._names[option.term]],
            self._normalizer.calibration.accept,
        )
        why = f"reaches {self._threshold:.2f}"
        if option.probability < self._threshold:
            why = "the best guess for words that nothing else explains"
        if result.status == "accepted":
            return f"{why}; accepted"
        if result.status == "excluded":
            return f"{why}; excluded as {result.assertion}"
        doubts = {
            "uncalibrated": "the bundle has too few labels to accept the ranker's results",
            "low_confidence": f"acceptance needs {accept:.2f}"
            if accept is not None
            else "no score met the bundle's target precision",
        }
        return f"{why}; for review: {doubts.get(result.reason or '', result.reason)}"

    def _why_lost(self, option: Option) -> str:
        mention = self._mention
        touched = [
            reading
            for reading, span in zip(mention.readings, mention.spans, strict=True)
            if Positions.span(*span).overlaps(option.evidence)
        ]
        if option.term in self._settled or all(reading.terms for reading in touched):
            return "a sure level settled these words"
        if self._names[option.term] in self._results:
            return "already a result of other words"
        rivals = [w for w in self._winners if w.evidence.overlaps(option.evidence)]
        if option.probability >= self._threshold:
            return "another result covers it"
        why = f"below {self._threshold:.2f}"
        return f"{why}; lost to {self._names[rivals[0].term]}" if rivals else why
