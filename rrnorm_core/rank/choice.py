"""Chooses each text's set of terms from the levels' readings and the ranked candidates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice

from rrnorm_core.decompose.mentions import Mention
from rrnorm_core.match.proposal import Match, Proposal, Scored
from rrnorm_core.match.reading import Reading
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.candidates import Candidates
from rrnorm_core.rank.options import Option, Ranked, by_text, explained
from rrnorm_core.rank.ranker import Ranker
from rrnorm_core.rank.unlabelled import BEST_GUESS_SHARE, with_closest_names, with_underrated
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import category, is_morphology, subcategory
from rrnorm_core.termbase.equivalents import closest
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Positions, Span

ALTERNATIVES = 4
OVERRULED = 0.5
BEST_GUESS = 0.5
"""Where nothing else explains a segment, this share of the usual threshold is enough."""
_CERTAIN = 0.9
"""A term this likely is always shown. With labels, so is any that they say to choose."""
_LIKELY = 0.5
"""So is one this likely, unless it is the text with another first character."""
_LEAST_SHOWN, _SHARED = 0.01, 2 / 3
"""Any other must be this likely, and the text must have this much of its name."""
_MOST_SUMMED = 0.99
"""Candidates are scored one by one, so a group's probabilities may add up to more than 1."""
_RIVAL = 0.05
"""A sure reading with a rival this likely is right much less often than one with none."""
_LACKING = 0.6
"""Another term this likely belongs beside the reading's own, as a tumour's morphology may."""
_VOUCHING = ("alias", "pattern", "synonym")
"""The lexicon's rules that account for every word which they rewrite."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Guess(Match):
    """A match that the ranker has weighed, with the summed probability of each of its groups."""

    in_subcategory: float
    in_category: float


@dataclass(frozen=True)
class Chooser:
    """Proposes terms. It accepts none: that is for the gate."""

    calibration: Calibration
    ranker: Ranker
    termbase: Termbase

    def proposals(
        self,
        readings: Sequence[Sequence[Reading]],
        mentions: Sequence[Mention],
        candidates: Candidates,
        texts: Sequence[str],
    ) -> list[Proposal]:
        """One for each text."""
        ranked = by_text(len(texts), mentions, candidates, self.calibration)
        return [self.propose(*row) for row in zip(texts, readings, ranked, strict=True)]

    def propose(self, text: str, read: Sequence[Reading], ranked: list[Ranked]) -> Proposal:
        """The proposal for one text."""
        seen = {id(reading) for mention, _ in ranked for reading in mention.readings}
        # An open segment that no mention holds was too long, and its mentions hold its windows.
        readings = [
            r for r in read if id(r) not in seen and (r.terms or r.segment.kind != "diagnosis")
        ]
        matches = [match for reading in readings for match in self._read(reading, [])]
        for mention, offered in ranked:
            if not self.ranker.labelled:
                least = BEST_GUESS * self.calibration.choose
                offered = with_closest_names(
                    mention, offered, least, self.ranker.index, self.termbase
                )
            contested = self._contested(mention, offered)
            mention = self._without_overruled(mention, contested)
            chosen = self._choose(mention, offered)
            readings += mention.readings
            for reading, near in zip(mention.readings, contested, strict=True):
                matches += self._read(reading, near)
            matches += [self._guess(mention, option, offered, chosen) for option in chosen]
        if ranked:
            places = {id(reading.segment): place for place, reading in enumerate(read)}
            readings.sort(key=lambda r: (r.segment.start, places.get(id(r.segment), 0)))
        return Proposal(text, readings, matches, partial(self._suggest, ranked))

    def _contested(self, mention: Mention, offered: list[Option]) -> list[list[Option]]:
        """For each reading, the options for its words if the labels speak against it, else none.

        They do if they dispute its name, or make the ranker credit another term for its words.
        A low score alone says only that the labels never met it.
        """
        settled = {term for r in mention.readings for terms in r.terms for term in terms}
        morphology, contested = self.ranker.index.morphology, []
        for reading, span in zip(mention.readings, mention.spans, strict=True):
            near = []
            if self.calibration.checks(reading):
                own, places = {t for terms in reading.terms for t in terms}, Positions.span(*span)
                near = [o for o in offered if o.term in own or o.evidence.overlaps(places)]
                roles = {morphology[term] for term in own}
                rivalled = any(
                    o.probability >= (_RIVAL if morphology[o.term] in roles else _LACKING)
                    for o in near
                    if o.term not in settled
                )
                near = near if rivalled or self.calibration.disputes(reading) else []
            contested.append(near)
        return contested

    def _without_overruled(self, mention: Mention, contested: list[list[Option]]) -> Mention:
        """Leave to the ranker each contested reading that is likely wrong, or lacks a term."""
        if not any(contested):
            return mention
        settled = {term for r in mention.readings for terms in r.terms for term in terms}
        readings = []
        for reading, near in zip(mention.readings, contested, strict=True):
            likely = {option.term for option in near if option.probability >= OVERRULED}
            lacks = any(o.probability >= _LACKING and o.term not in settled for o in near)
            overruled = lacks or (near and any(likely.isdisjoint(each) for each in reading.terms))
            readings.append(
                Reading(reading.segment, doubted=reading.doubted) if overruled else reading
            )
        return replace(mention, readings=tuple(readings))

    def _read(self, reading: Reading, near: list[Option]) -> Iterator[Match]:
        """A level's terms. `near` has the ranker's options for the same words, if it contests."""
        segment, method = reading.segment, reading.method or ""
        counts, likely = self.ranker.memory.term_counts, {o.term: o.probability for o in near}
        for equivalents in reading.terms:
            term = equivalents[0]
            if method != Method.EXACT and self.ranker.labelled:
                term = max(equivalents, key=lambda t: (likely.get(t, 0), counts[t]))
            elif method != Method.EXACT:
                term = closest(equivalents, segment.text, self.termbase)
            confident = reading.trusted
            confidence = self.calibration.sure.get(method, 1.0 if confident else None)
            others = [other for other in equivalents if other != term]
            kind: Callable[..., Match] = Match
            prefix = self._prefix(term, confident, confident)
            if reading.configured:
                confidence, others = reading.confidence, list(reading.runners_up)
            elif likely:
                confidence = self.calibration.confidence(likely[term])
                confident &= likely[term] >= self.calibration.doubt
                fine, broad = self._summed(term, near)
                kind = partial(Guess, in_subcategory=fine, in_category=broad)
                prefix = prefix and self._sure_prefix(term, fine, broad)
            yield kind(
                term=term,
                method=method,
                segments=(segment,),
                start=segment.start,
                end=segment.end,
                confidence=confidence,
                confident=confident,
                whole=not reading.guessed,
                sure_prefix=prefix,
                code=reading.code,
                vouched=frozenset(segment.offsets if method == Method.DECISION else ()),
                alternatives=tuple((other, None) for other in others[:ALTERNATIVES]),
            )

    def _choose(self, mention: Mention, offered: list[Option]) -> list[Option]:
        settled = {term for r in mention.readings for terms in r.terms for term in terms}
        unsettled = [places for _, places in _open_segments(mention)]
        anywhere = Positions.union(unsettled)
        free = [o for o in offered if o.term not in settled and o.evidence.overlaps(anywhere)]
        likely = (option for option in free if option.probability >= self.calibration.choose)
        chosen = [option for option in likely if self._shown(mention, option)]
        if bare := self.calibration.by_subcategory:
            chosen = with_underrated(mention, free, chosen, self.ranker.index, self.calibration)
        if self.ranker.index.domain.one_phrase:  # A second term needs words of its own.
            chosen = [o for n, o in enumerate(chosen) if o.evidence.without(explained(chosen[:n]))]
        if bare:
            chosen = [o for n, o in enumerate(chosen) if not self._repeats(o, chosen[:n])]
        floor = (BEST_GUESS_SHARE if bare else BEST_GUESS) * self.calibration.choose
        for segment in unsettled:
            if not explained(chosen).overlaps(segment):
                guesses = (o for o in free if o.probability >= floor and self._shown(mention, o))
                chosen += [option for option in guesses if option.evidence.overlaps(segment)][:1]
        last_resort = self.calibration.last_resort
        if last_resort is not None and not chosen and not settled:
            return [option for option in free[:1] if option.probability >= last_resort]
        return chosen

    def _repeats(self, option: Option, better: list[Option]) -> bool:
        """Whether a likelier equivalent, or term of its subcategory, explains the same words."""
        return any(
            not option.evidence.without(other.evidence)
            and (
                self._groups(option.term)[0] & self._groups(other.term)[0]
                or not set(self.ranker.index.term_forms(option.term)).isdisjoint(
                    self.ranker.index.term_forms(other.term)
                )
            )
            for other in better
        )

    def _shown(self, mention: Mention, option: Option) -> bool:
        """Whether a coder could see why a term is suggested: 月经稀少 for 骨量减少 costs trust."""
        by_labels, probability = not self.calibration.by_subcategory, option.probability
        if probability >= (self.calibration.choose if by_labels else _CERTAIN):
            return True
        if self.ranker.index.domain.one_phrase:
            return True
        if probability < _LEAST_SHOWN:
            return False
        written, forms = (
            set("".join(q.text for q in mention.queries)),
            self.ranker.index.term_forms(option.term),
        )
        # A name may add a first word to the text, but not change it: 听力减退 for 记忆力减退.
        adds = any(not Positions.span(*span).without(option.evidence) for span in mention.spans)
        kept = [form for form in forms if adds or form[0] in written]
        if probability >= _LIKELY:
            return bool(kept) or not any(form[1:] in mention.text for form in forms)
        return any(len(set(form) & written) >= _SHARED * len(set(form)) for form in kept)

    def _guess(
        self, mention: Mention, option: Option, offered: list[Option], chosen: list[Option]
    ) -> Match:
        """The match for one of the ranker's terms."""
        index, evidence = self.ranker.index, option.evidence
        shares = [
            (len(evidence.within(places)), own, places) for own, places in _open_segments(mention)
        ]
        # One character in common with another segment is a coincidence.
        least = min(max(share for share, _, _ in shares), 2)
        touched = [(own, places) for share, own, places in shares if share >= least]
        components = (Positions.span(part.start, part.end) for part in mention.components)
        words = Positions.union([evidence, *filter(evidence.overlaps, components)])
        inside = Positions.union(places for _, places in touched)
        offsets = _offsets(mention, inside if index.domain.one_phrase else words.within(inside))
        forms = self.ranker.index.term_forms(option.term)
        rules = (
            q for q in mention.queries if q.source in _VOUCHING and q.text in forms and not q.loose
        )
        categories = self._groups(option.term)[1]
        near = [other for other in offered if other.evidence.overlaps(evidence)]
        rivals = (
            (other.term, self.calibration.confidence(other.probability))
            for other in near
            if other not in chosen
            and index.morphology[other.term] == index.morphology[option.term]
            and (categories & self._groups(other.term)[1] or self._shown(mention, other))
        )
        accept = self.calibration.accept
        in_subcategory, in_category = self._summed(option.term, near)
        likely = option.probability
        if self.calibration.by_subcategory:
            likely = max(likely, min(in_subcategory, _MOST_SUMMED))
        return Guess(
            term=option.term,
            method=Method.RANKER,
            segments=tuple(own for own, _ in touched),
            start=min(offsets),
            end=max(offsets) + 1,
            confidence=self.calibration.confidence(likely),
            confident=accept is not None and likely >= accept,
            sure_prefix=self._sure_prefix(option.term, in_subcategory, in_category),
            in_subcategory=in_subcategory,
            in_category=in_category,
            vouched=frozenset(at for q in rules for at in mention.offsets[q.start : q.end]),
            alternatives=tuple(islice(rivals, ALTERNATIVES)),
        )

    def _summed(self, term: int, near: list[Option]) -> tuple[float, float]:
        """How likely some words are to mean a term of this one's subcategory, and its category."""
        (subcategories, categories), fine, broad = self._groups(term), 0.0, 0.0
        for other in near:
            own_fine, own_broad = self._groups(other.term)
            if not categories.isdisjoint(own_broad):
                broad += other.probability
                fine += other.probability * (not subcategories.isdisjoint(own_fine))
        return fine, broad

    def _sure_prefix(self, term: int, in_subcategory: float, in_category: float) -> str | None:
        fine, broad = self.calibration.sure_subcategory, self.calibration.sure_category
        return self._prefix(
            term,
            fine is not None and in_subcategory >= fine,
            broad is not None and in_category >= broad,
        )

    def _groups(self, term: int) -> tuple[frozenset[str], frozenset[str]]:
        return _groups(*self.termbase.codes[term])

    def _prefix(self, term: int, subcategory_is_sure: bool, category_is_sure: bool) -> str | None:
        """As much of a term's code as is sure, and as all of its codes agree on."""
        if not (subcategory_is_sure or category_is_sure):
            return None
        subcategories, categories = self._groups(term)
        if len(categories) != 1:
            return None
        # A name may stand at C34 as well as at C34.9.
        finer = subcategories - categories
        return min(finer if subcategory_is_sure and len(finer) == 1 else categories)

    def _suggest(self, ranked: list[Ranked], span: Span) -> tuple[Scored, ...]:
        """The best candidates for a stretch of the original text."""
        found = []
        for mention, offered in ranked:
            inside = (n for n, at in enumerate(mention.offsets) if span[0] <= at < span[1])
            places = Positions.of((n, n + 1) for n in inside)
            found += [o for o in offered if o.evidence.overlaps(places) and self._shown(mention, o)]
        confidence = self.calibration.confidence
        return tuple((o.term, confidence(o.probability)) for o in found[:ALTERNATIVES])


@lru_cache(maxsize=1 << 13)
def _groups(*codes: str) -> tuple[frozenset[str], frozenset[str]]:
    """Some codes' subcategories and their categories, morphology aside."""
    sites = [code for code in codes if not is_morphology(code)]
    return frozenset(map(subcategory, sites)), frozenset(map(category, sites))


def _open_segments(mention: Mention) -> list[tuple[Segment, Positions]]:
    """The segments that no level has read, each with its positions in the mention."""
    spans = zip(mention.readings, mention.spans, strict=True)
    return [
        (reading.segment, Positions.span(*span)) for reading, span in spans if not reading.terms
    ]


def _offsets(mention: Mention, places: Positions) -> list[int]:
    return [mention.offsets[place] for place in places]
