"""Reads a text: its segments, and the terms that the sure levels find for them."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from rrnorm_core.domains.zh.bearings import Endings, Homes
from rrnorm_core.domains.zh.circumstances import Histories
from rrnorm_core.domains.zh.clauses import trim, without_codes
from rrnorm_core.domains.zh.homophones import Homophones
from rrnorm_core.domains.zh.lists import ListItem, Lists
from rrnorm_core.domains.zh.matcher import Matcher
from rrnorm_core.domains.zh.names import Found, NameIndex
from rrnorm_core.domains.zh.spreading import Statement
from rrnorm_core.domains.zh.statements import Statements
from rrnorm_core.domains.zh.wording import Wording
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading
from rrnorm_core.records import record
from rrnorm_core.results import Assertion, Method
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import Canonical, canonical, fold
from rrnorm_core.text.segments import Kind, Segment, Stance
from rrnorm_core.text.tables import alias_groups

# Signs that a form gives as its answer, or that strike words out: 高血压:-, ~~高血压~~.
_SIGN = re.compile(
    r"(?<!-)-(?= *(?:$|[\n;,]))|(?<= )[/\\](?= *(?:$|[\n;,]))|~~|!=|<>|\(0\)"
    r"|(?<=:) ?(?:[-/\\_*#~.…]+|00+)(?=$|[ \n;,。|])"
)
# A field that is left empty, in a text that has other fields: 高血压:;痛风:有.
_UNANSWERED = re.compile(r"(?<!诊断):(?= *(?:$|[;,。])|[ \n]+[^ \n:,;\d]+:)")


@record
class _Claim:
    item: ListItem
    stance: Stance = Stance()
    kind: Kind = "diagnosis"
    doubted: bool = False
    number: int = 0
    """See `Segment.item`."""

    @property
    def assertion(self) -> Assertion:
        return self.stance.assertion

    def reading(self) -> Reading:
        part, found = self.item.part, self.item.found
        offsets = tuple(part.offsets)
        start, end = min(offsets), max(offsets) + 1
        segment = Segment(part.text, offsets, start, end, self.stance, self.kind, item=self.number)
        if not found:
            return Reading(segment, doubted=self.doubted)
        trusted, guessed = found.trusted and not self.doubted, found.method == Method.RULE
        return Reading(segment, found.terms, found.method, trusted, self.doubted, guessed=guessed)


def _sites(knowledge: Knowledge) -> set[str]:
    return {fold(row[0]) for row in knowledge.rows("sites")}


def _with_signs(whole: Canonical, claims: list[_Claim]) -> list[_Claim]:
    """The claims, with each of a form's signs in the place and the item of what it answers."""
    if whole.text.isalnum():
        return claims
    signs = [sign.span() for sign in _SIGN.finditer(whole.text)]
    if whole.text.count(":") > 1:
        ends = {claim.item.part.offsets[-1] + 1 for claim in claims if claim.item.part.offsets}
        empty = _UNANSWERED.finditer(whole.text)
        signs += [colon.span() for colon in empty if whole.offsets[colon.start()] in ends]
    for start, end in signs:
        place = sum(min(claim.item.part.offsets) < whole.offsets[start] for claim in claims)
        number = claims[place - 1].number if place else 0
        claims.insert(place, _Claim(ListItem(whole[start:end]), kind="junk", number=number))
    return claims


class Reader:
    """Segmentation, assertion and the sure levels, over one termbase.

    >>> reader = Reader.build(termbase, Knowledge.shipped())
    >>> [(r.segment.text, r.segment.assertion) for r in reader.read("1.高血压 2.肺癌待排")]
    [('高血压', 'present'), ('肺癌', 'uncertain')]
    """

    def __init__(self, index: NameIndex, homophones: Homophones, knowledge: Knowledge) -> None:
        self._index = index
        self._homophones = homophones
        self._wording = knowledge.shared(Wording)
        self._matcher = matcher = Matcher(index, homophones, self._wording, knowledge)
        self._statements = Statements(matcher, self._wording, knowledge)
        self._lists = Lists(matcher, self._wording, _sites(knowledge))
        self._endings, self._homes = Endings(matcher, self._wording), Homes(knowledge)
        self._histories = Histories(index, knowledge)

    @classmethod
    def build(cls, termbase: Termbase, knowledge: Knowledge) -> "Reader":
        """Index the termbase."""
        index = NameIndex.build(termbase, knowledge)
        spelt = [*termbase.names, *knowledge.words("spellings")]
        words = [
            *index.keys,
            *map(fold, spelt),
            *chain(*(g.every for g in alias_groups(knowledge))),
        ]
        looks = knowledge.words("look_alikes")
        return cls(index, Homophones.build(words, index, _sites(knowledge), looks), knowledge)

    def save(self, folder: Path) -> None:
        """Write the indexes."""
        folder.mkdir(parents=True, exist_ok=True)
        self._index.save(folder)
        self._homophones.save(folder)

    @classmethod
    def load(cls, folder: Path, termbase: Termbase, knowledge: Knowledge) -> "Reader":
        """Read what `save` wrote, with the termbase and knowledge that it was built from."""
        index = NameIndex.load(folder, termbase, knowledge)
        return cls(index, Homophones.load(folder, index, _sites(knowledge)), knowledge)

    def phrase(self, text: str, segment: Segment) -> str:
        """A segment's own words, which include any that it shares with its list."""
        return segment.text

    def read(self, text: str, context: str | None = None) -> list[Reading]:
        """The readings of a text, in order. There is always at least one."""
        whole = canonical(text)
        folded = whole.folded()
        if folded.text and (found := self._own_name(text, folded.text)):
            doubted = self._wording.is_placeholder(folded.text)
            return [_Claim(ListItem(folded, found), doubted=doubted).reading()]
        uncoded = without_codes(whole)
        statements = self._statements.read(uncoded)
        if any(statement.kind == "tcm" for statement in statements):
            # Beside a syndrome, 眩晕 may be the traditional disease of that name.
            for statement in statements:
                shared = self._wording.tcm_shared.fullmatch(statement.part.text)
                statement.doubted |= bool(shared) and not statement.headed
        claims = [claim for statement in statements for claim in self._claims(statement)]
        if len(claims) > 1:
            present = ";".join(c.item.part.text for c in claims if c.assertion == "present")
            claims = [self._spread(self._among_others(claim), present) for claim in claims]
            texts = [claim.item.part.text for claim in claims]
            claims = [
                replace(claim, doubted=True) if self._homes.is_unsure(texts, place) else claim
                for place, claim in enumerate(claims)
            ]
        if not claims and uncoded.text != whole.text:
            claims = [self._typed_code(trim(folded))]
        if claims:
            claims = _with_signs(whole, claims)
        readings = [each.reading() for claim in claims for each in self._with_history(claim)]
        junk = Segment(folded.text, tuple(folded.offsets), 0, len(text), kind="junk")
        return readings or [Reading(junk)]

    def _own_name(self, text: str, folded: str) -> Found | None:
        """The term that the table spells just so, whatever cues or commas its name holds."""
        termbase = self._index.termbase
        found = self._index.find(folded)
        if not found:
            return None
        for term in found.terms[0]:
            if termbase.names[term] == text.strip():
                return Found(((term,),), Method.EXACT)
        spaced = len(text.split()) > 1
        return found if not spaced and fold(termbase.names[found.terms[0][0]]) == folded else None

    def _typed_code(self, code: Canonical) -> _Claim:
        """A code alone may be from another edition, so a coder must confirm it."""
        term = self._by_code.get(code.text.strip("()[]"))
        return _Claim(
            ListItem(code, None if term is None else Found(((term,),), Method.CODE, False))
        )

    @cached_property
    def _by_code(self) -> dict[str, int]:
        codes = self._index.termbase.codes
        return {code.lower(): term for term, own in enumerate(codes) for code in own}

    def _claims(self, statement: Statement) -> list[_Claim]:
        if statement.kind != "diagnosis":
            return [_Claim(ListItem(statement.part), kind=statement.kind, number=statement.item)]
        items = self._lists.divide(statement.part)
        claims, reaches = [], True
        # In 胎儿肾积水、腹水 the ascites may be the fetus's too.
        subjects = (
            n for n, i in enumerate(items[:-1]) if self._wording.subject.search(i.part.text)
        )
        anothers = next(subjects, len(items))
        sharers = set(self._endings.sharers(items))
        for place, item in reversed(list(enumerate(items))):
            last = place == len(items) - 1
            reaches = last or "all" in statement.after or (reaches and item.borrowed)
            # 胃炎、胃息肉? doubts the polyp for certain, and the gastritis perhaps.
            unsure = set() if reaches else statement.after & {"uncertain", "query"}
            lasts = self._wording.lasting.search
            if statement.own_history and not (reaches or statement.before or lasts(item.part.text)):
                unsure |= statement.after & {"history"}
            meanings = statement.before | (statement.after - unsure)
            meanings |= {"uncertain"} if item.alternative else set()
            stance = self._stance(meanings, item, statement.ongoing)
            doubted = statement.doubted or bool(unsure) or place > anothers or place in sharers
            claims.append(_Claim(item, stance, doubted=doubted, number=statement.item))
        return claims[::-1]

    def _stance(self, meanings: set[str], item: ListItem, ongoing: bool) -> Stance:
        if not item.found and self._wording.cured.search(item.part.text):
            meanings = meanings | {"resolved"}
        if not meanings:
            return Stance()
        words = f"{item.part.text} {self._index.name(item.found)}" if item.found else item.part.text
        doubted = "uncertain" in meanings or ("query" in meanings and self._is_disease(item))
        lasts = ongoing or self._wording.lasting.search(words)
        return Stance(
            "other" if "other" in meanings else "relative" if "family" in meanings else "patient",
            "denied"
            if meanings & {"negated", "dismissed"}
            else "doubted"
            if doubted
            else "affirmed",
            "past" if "resolved" in meanings or ("history" in meanings and not lasts) else "now",
        )

    def _is_disease(self, item: ListItem) -> bool:
        """肺癌待查 doubts the cancer, while 胸痛待查 only seeks the cause."""
        finding = self._wording.finding
        if finding.search(item.part.text):
            return False
        if item.found:
            if finding.search(self._index.name(item.found)):
                return False
            return not any(code.startswith("R") for code in self._index.codes(item.found))
        return bool(self._wording.disease.search(item.part.text))

    def _among_others(self, claim: _Claim) -> _Claim:
        """Beside other diagnoses, a vague word or a bare histology is left to the ranker."""
        part, found = claim.item.part, claim.item.found
        if found and (self._wording.vague.fullmatch(part.text) or self._index.is_morphology(found)):
            return replace(claim, item=ListItem(part))
        return claim

    def _spread(self, claim: _Claim, text: str) -> _Claim:
        found = claim.item.found
        if not found or found.method != Method.RULE:
            return claim
        return replace(claim, item=replace(claim.item, found=self._matcher.spread(found, text)))

    def _with_history(self, claim: _Claim) -> list[_Claim]:
        """A past or a relative's disease, and the term for that history, which is present."""
        if claim.assertion not in ("history", "family") or not claim.stance.earns_history:
            return [claim]
        part, disease = claim.item.part, claim.item.found
        found = self._histories.find(part.text, disease, claim.assertion)
        if not found:
            return [claim]
        history = replace(claim, item=ListItem(part, found), stance=Stance())
        return [claim, history] if disease else [history]
