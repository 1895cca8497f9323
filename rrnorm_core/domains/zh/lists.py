"""Divides a clause into its diagnoses: lists, shared sites and heads, names run together."""

from dataclasses import dataclass, replace
from itertools import pairwise

from rrnorm_core.domains.zh.clauses import brackets, trim
from rrnorm_core.domains.zh.matcher import Matcher
from rrnorm_core.domains.zh.names import Found
from rrnorm_core.domains.zh.wording import Wording
from rrnorm_core.records import record
from rrnorm_core.results import Method
from rrnorm_core.termbase.codes import subcategory
from rrnorm_core.text.canonical import Canonical

_LONGEST_NAME = 24
_LONGEST_RUN = 80
_MOST_JOINED = 5
_WITH, _CAUSED = "伴", "性"


@record
class ListItem:
    """One diagnosis of a clause."""

    part: Canonical
    found: Found | None = None
    borrowed: bool = False
    """It shares words with the next item, and so shares the cues that follow that one."""
    alternative: bool = False
    """It is one side of an "or"."""


@dataclass(slots=True)
class _Slot:
    start: int
    end: int
    joint: str
    item: ListItem


class Lists:
    """Cuts only where no diagnosis is torn; the rest stays whole for the ranker."""

    def __init__(self, matcher: Matcher, wording: Wording, sites: set[str]) -> None:
        self._matcher = matcher
        self._index = matcher.index
        self._wording = wording
        self._sites = sites

    def divide(self, part: Canonical) -> list[ListItem]:
        """The items of a folded clause that has no cues."""
        if found := self._matcher.match(part.text):
            return [ListItem(part, found)]
        slots = self._slots(part) if self._wording.joint.search(part.text) else []
        if len(slots) < 2:
            return self._run_together(part) or [ListItem(part)]
        self._share_heads(slots)
        self._share_sites(slots)
        self._doubt_leads(slots)
        groups = [[slots[0]]]
        for slot in slots[1:]:
            if self._parts_from(groups[-1][-1], slot):
                groups.append([])
            groups[-1].append(slot)
        return [item for group in groups for item in self._settle(part, group)]

    def _combined(self, first: ListItem, second: ListItem) -> ListItem | None:
        """The table's one term for two that the doctor joined: 胆囊多发结石伴急性胆囊炎."""
        for a, b in ((first, second), (second, first)):
            if not a.found or not b.found:
                return None
            head, tail = self._index.name(a.found), self._index.name(b.found)
            found = self._index.find(head + _WITH + tail)
            if found and self._wording.complication.search(self._index.name(found)):
                joint = Canonical(_WITH, a.part.offsets[-1:])
                trusted = found.trusted and a.found.trusted and b.found.trusted
                return ListItem(
                    a.part + joint + b.part, Found(found.terms, Method.COMBINATION, trusted)
                )
        return None

    def _endings(self, item: ListItem) -> list[str]:
        return self._index.endings(self._index.name(item.found)) if item.found else []

    def _slots(self, part: Canonical) -> list[_Slot]:
        """The stretches between joining words, with names that contain such a word kept whole."""
        text = part.text
        shielded = {i for span in brackets(text) for i in range(*span)}
        spans, start, joint = [], 0, ""
        for match in self._wording.joint.finditer(text):
            if match.start() > start and match.start() not in shielded:
                spans.append((start, match.start(), joint))
                start, joint = match.end(), match[0]
        if start < len(text):
            spans.append((start, len(text), joint))
        slots, first = [], 0
        while first < len(spans):
            start, _, joint = spans[first]
            for last in range(min(first + _MOST_JOINED, len(spans)) - 1, first - 1, -1):
                piece = trim(part[start : spans[last][1]])
                if found := self._matcher.match(piece.text):
                    break
            if found and self._wording.siteless.fullmatch(piece.text):
                found = None
            slots.append(_Slot(start, spans[last][1], joint, ListItem(piece, found)))
            first = last + 1
        return slots

    def _share_heads(self, slots: list[_Slot]) -> None:
        """低钾、低钠血症: an item that is no diagnosis takes the end of the next."""
        for place in range(len(slots) - 2, -1, -1):
            slot, donor = slots[place], slots[place + 1]
            if slot.item.found or self._wording.complication.fullmatch(donor.joint):
                continue
            if self._wording.complete.fullmatch(slot.item.part.text):
                continue
            own, lent = slot.item.part, donor.item.part
            shared = self._wording.shared.match(own.text)
            lead = own[: shared.end()] if shared else own[:0]
            for cut in range(1, min(len(lent.text), _LONGEST_NAME)):
                if not self._parallel(own.text[len(lead.text) :], lent.text[:cut]):
                    continue
                if found := self._sure(own + lent[cut:]):
                    slot.item = ListItem(own + lent[cut:], found, borrowed=True)
                    self._share_lead(lead, slots[place + 1 :])
                    break

    def _share_lead(self, lead: Canonical, later: list[_Slot]) -> None:
        """外伤性肝、脾破裂: the spleen's rupture is traumatic too."""
        for slot in later if lead.text and not self._wording.side.fullmatch(lead.text) else ():
            if not self._wording.shared.match(slot.item.part.text):
                part = lead + slot.item.part
                slot.item = replace(slot.item, part=part, found=self._sure(part))
            if not slot.item.borrowed:
                break

    def _share_sites(self, slots: list[_Slot]) -> None:
        """子宫肌瘤及腺肌病: an item that is no diagnosis takes the site of the one before."""
        for donor, slot in pairwise(slots):
            if slot.item.found or not donor.item.found:
                continue
            if self._wording.elsewhere.search(slot.item.part.text):
                continue
            lent = donor.item.part
            for cut in range(min(len(lent.text) - 1, _LONGEST_NAME), 0, -1):
                if self._is_site(lent.text[:cut]):
                    part = lent[:cut] + slot.item.part
                    if found := self._sure(part):
                        trusted = found.trusted and not self._related(donor.item, slot.item)
                        # In 肝炎、结核 the tuberculosis is a diagnosis alone, and may be anywhere.
                        alone = slot.joint == "、" and self._wording.vague.fullmatch(
                            slot.item.part.text
                        )
                        slot.item = (
                            ListItem(part, replace(found, trusted=not alone))
                            if trusted
                            else slot.item
                        )
                    break

    def _doubt_leads(self, slots: list[_Slot]) -> None:
        """慢性鼻炎、咽炎: the pharyngitis is probably chronic, and that changes its category."""
        lead = None
        for donor, slot in pairwise(slots):
            lent, own, found = donor.item.part, slot.item.part, slot.item.found
            if shared := self._wording.shared.match(lent.text):
                lead = lent[: shared.end()]
            if not lead or not own.text or self._wording.shared.match(own.text):
                lead = None
                continue
            # A cause reaches further than a side or a course: 酒精性肝炎和肝硬化.
            caused = _CAUSED in lead.text[2:]
            led = self._sure(lead + own) if caused or lent.text[-1] == own.text[-1] else None
            if not led:
                lead = None
            elif not (found and self._agree(led, found, finely=caused)):
                slot.item = ListItem(lead + own, replace(led, trusted=False))

    def _agree(self, one: Found, other: Found, finely: bool) -> bool:
        """Whether two readings share a category or, if `finely`, a subcategory."""
        ours, theirs = (set(map(subcategory, self._index.codes(each))) for each in (one, other))
        agree = self._index.agree([one.terms[0][0], other.terms[0][0]])
        return agree and not (finely and ours and theirs and ours.isdisjoint(theirs))

    def _sure(self, part: Canonical) -> Found | None:
        found = self._matcher.match(part.text)
        return (
            replace(found, method=Method.SHARED)
            if found and found.method != Method.HOMOPHONE
            else None
        )

    def _is_site(self, text: str) -> bool:
        side = self._wording.side.match(text)
        return text in self._sites or bool(side and text[side.end() :] in self._sites)

    def _parallel(self, own: str, replaced: str) -> bool:
        """Whether two words can fill one place: two sites, or 低钾 and 低钠."""
        if self._is_site(replaced):
            return self._is_site(own) or len(own) == len(replaced)
        return len(own) == len(replaced) and (
            len(own) == 1 or own[0] == replaced[0] or own[-1] == replaced[-1]
        )

    def _parts_from(self, before: _Slot, slot: _Slot) -> bool:
        """Whether a list can be cut here, even if a sure level explains only one side."""
        if not self._wording.parting.fullmatch(slot.joint) or before.item.borrowed:
            return False
        left, right = before.item, slot.item
        if not left.found and not self._wording.complete.fullmatch(left.part.text):
            return False
        if right.found:
            return right.found.method != Method.SHARED
        stands = self._wording.separate.match(right.part.text) or (
            slot.joint == "+" and self._wording.complete.fullmatch(right.part.text)
        )
        return bool(stands) and len(right.part.text) > 2

    def _settle(self, part: Canonical, group: list[_Slot]) -> list[ListItem]:
        """The items of a group if all are sure, else the group as one item."""
        whole = trim(part[group[0].start : group[-1].end])
        slots, group = group, []
        for slot in slots:
            named = [slot.item] if slot.item.found else self._run_together(slot.item.part)
            if not named:
                return [ListItem(whole)]
            group += [
                replace(slot, item=item, joint="" if n else slot.joint)
                for n, item in enumerate(named)
            ]
        items = [slot.item for slot in group]
        for before, slot in pairwise(group):
            if self._wording.complication.fullmatch(slot.joint) and self._tied(
                before.item, slot.item
            ):
                return [ListItem(whole)]
        if any(self._wording.choice.fullmatch(slot.joint) for slot in group[1:]):
            return [replace(item, alternative=True) for item in items]
        kept = items[:1]
        for slot in group[1:]:
            joined = self._wording.complication.fullmatch(slot.joint)
            both = self._combined(kept[-1], slot.item) if joined else None
            kept[-1:] = [both] if both else [kept[-1], slot.item]
        return kept

    def _tied(self, first: ListItem, second: ListItem) -> bool:
        """Whether two neighbours may be one diagnosis that no sure level can name."""
        return not self._combined(first, second) and self._related(first, second)

    def _related(self, first: ListItem, second: ListItem) -> bool:
        """Whether a name goes on from the first item much as the second does."""
        text = self._index.key(second.part.text)
        for ending in self._endings(first):
            # 糖尿病性高血压 names a cause, which 糖尿病合并高血压 does not claim.
            caused = _CAUSED + text in ending and not self._wording.joint.search(ending)
            own = ending.removeprefix(_WITH)
            alike = text[-3:] in ending or ending.startswith(text[:3])
            if not caused and (alike or (len(own) > 1 and own in text)):
                return True
        return False

    def _run_together(self, part: Canonical) -> list[ListItem] | None:
        """高血压冠心病: the items, if the whole divides into names."""
        if not 3 < len(part.text) <= _LONGEST_RUN:
            return None
        if not (items := self._names_from(part, 0, set())):
            return None
        shielded = {
            part.offsets[i] for start, end in brackets(part.text) for i in range(start, end)
        }
        if any(item.part.offsets[0] in shielded for item in items[1:]):
            return None
        if any(self._tied(a, b) for a, b in pairwise(items)):
            return None
        return items

    def _names_from(self, part: Canonical, start: int, dead: set[int]) -> list[ListItem] | None:
        text = part.text
        if start and (last := self._standing(text[start:], self._matcher.match(text[start:]))):
            return [ListItem(part[start:], last)]
        side = self._wording.side.match(text, start)
        firsts = (start, side.end()) if side else (start,)
        reach = max(first + self._index.reach(text[first:]) for first in firsts)
        for end in range(min(start + _LONGEST_NAME, len(text) - 2, reach), start + 1, -1):
            name = text[start:end]
            if end in dead or not (
                self._index.find(name) or (side and self._index.find(text[side.end() : end]))
            ):
                continue
            if self._matcher.rivals.is_clinical(text[end - 2 : end + 2]):
                continue  # The cut would tear a word: 流感病毒感染 is not 流感 and 病毒感染.
            if found := self._standing(name, self._matcher.match(name)):
                if rest := self._names_from(part, end, dead):
                    return [ListItem(part[start:end], found), *rest]
                dead.add(end)
        return None

    def _standing(self, text: str, found: Found | None) -> Found | None:
        """What was found, if it is a diagnosis in its own right."""
        if not found or found.method == Method.HOMOPHONE or self._index.is_morphology(found):
            return None
        return None if len(text) < 2 or self._wording.siteless.fullmatch(text) else found
