from datetime import UTC, datetime

import pytest

from rrnorm_core.review.codebook import Codebook
from rrnorm_core.review.decisions import Decision
from rrnorm_core.review.entries import read_entry
from rrnorm_core.review.items import UNSETTLED, Item
from rrnorm_core.review.ledger import Ledger
from rrnorm_core.review.planning import Planner

ROWS = {"HBX": 1, "1.hbx。": 2, "高血压,HBX": 2, "齁病": 4, "HBX；下面长包": 3, "高血压": 9}


@pytest.fixture(scope="module")
def waiting(normalizer):
    def items(rows, decisions=()):
        coded = normalizer.normalize(list(rows), decided=Ledger(decisions).decided())
        found = (Item(text, own, rows[text]) for text, own in zip(rows, coded, strict=True))
        return [item for item in found if any(r.status in UNSETTLED for r in item.results)]

    return items


@pytest.fixture(scope="module")
def decide(normalizer):
    def decision(item, entry=None):
        kind, words, _ = item.subject
        codes = read_entry(entry, "", item, Codebook(normalizer.coder)) if entry else ()
        return Decision(
            text=words, kind=kind, codes=codes, by_text=not entry, edition="demo", decided_by="王"
        )

    return decision


def test_phrases_come_once_in_the_order_of_the_rows_that_they_finish(normalizer, waiting):
    plan = Planner(normalizer, Ledger(), waiting(ROWS)).plan(10)
    assert [(item.phrase, item.rows) for item in plan.items] == [
        ("hbx", 8),
        ("齁病", 4),
        ("下面长包", 3),
    ]
    assert plan.items[0].text == "HBX"
    assert plan.items[0].examples == ("HBX；下面长包", "1.hbx。", "高血压,HBX")


@pytest.mark.parametrize(("limit", "rows"), [(1, 5), (2, 9), (3, 12)])
def test_a_plan_finishes_the_rows_that_it_promises(normalizer, waiting, decide, limit, rows):
    planner = Planner(normalizer, Ledger(), waiting(ROWS))
    plan = planner.plan(limit)
    left = waiting(ROWS, [decide(item, "J45.9") for item in plan.items])
    assert plan.rows == planner.finished_by(limit) == 12 - sum(item.rows for item in left) == rows


def test_a_phrase_that_awaits_the_next_run_is_not_asked_again(normalizer, waiting, decide):
    items, coded_at = waiting(ROWS), datetime(2020, 1, 1, tzinfo=UTC)
    [first] = Planner(normalizer, Ledger(), items).plan(1).items
    plan = Planner(normalizer, Ledger([decide(first, "J45.9")]), items, coded_at).plan(10)
    assert [item.text for item in plan.items] == ["齁病", "下面长包"]


def test_text_by_text_brings_a_phrases_texts_whole(normalizer, waiting, decide):
    items = waiting({"HBX": 1, "高血压,HBX": 2})
    [phrase] = Planner(normalizer, Ledger(), items).plan(10).items
    plan = Planner(normalizer, Ledger([decide(phrase)]), items).plan(10)
    assert [(item.kind, item.text) for item in plan.items] == [
        ("text", "高血压,HBX"),
        ("text", "HBX"),
    ]


def test_part_of_a_diagnosis_is_asked_only_if_other_texts_share_it(normalizer, waiting):
    def asked(*texts):
        plan = Planner(normalizer, Ledger(), waiting(dict.fromkeys(texts, 1))).plan(10)
        return [item.text for item in plan.items]

    assert asked("左膝老了长骨刺") == ["左膝老了长骨刺"]
    assert asked("左膝老了长骨刺", "右膝老了长骨刺") == ["膝老了长骨刺"]
