"""Exports, copies, edits, imports and undos in random order, against the documented promises."""

import random

import pytest

from rrnorm_core.coding.decided import DecidedCode
from rrnorm_core.review.decisions import Decision
from rrnorm_core.review.ledger import Copy, Ledger

TEXTS, CODES = ["肺炎", "肺部阴影", "咳嗽"], ["J18.900", "C34.900", "R05.x00"]


class File:
    def __init__(self, name, export, cells=()):
        self.name, self.export, self.cells, self.saves = name, export, dict(cells), 0

    @property
    def copy(self):
        return Copy(self.name, f"{self.name} {self.saves}")

    def decisions(self):
        return [
            Decision(
                text=text,
                edition="e",
                codes=(DecidedCode(code, code, "present", 0, 2),),
                sheet_id=self.export,
                decided_by=self.name,
            )
            for text, code in self.cells.items()
        ]


class Promises:
    """A text has the answer that was first heard last, of those that some file still backs."""

    def __init__(self):
        self.heard, self.backers = [], {}

    def take(self, file, batch):
        for text, code in file.cells.items():
            if (said := (file.export, text, code)) not in self.heard:
                self.heard.append(said)
            self.backers.setdefault((said, file.name), batch)

    def drop(self, is_undone):
        self.backers = {k: batch for k, batch in self.backers.items() if not is_undone(*k, batch)}

    def in_force(self):
        backed = {said for said, _ in self.backers}
        return {said[1]: said for said in self.heard if said in backed}


class Office:
    def __init__(self):
        self.ledger, self.model = Ledger(), Promises()

    def add(self, rows):
        self.ledger = Ledger(self.ledger.rows + rows)

    def take(self, file):
        rows = self.ledger.additions(file.decisions(), file.copy)
        self.model.take(file, rows[0].batch if rows else None)
        self.add(rows)

    def undo_file(self, file):
        chosen = self.ledger.of_copy(file.copy, {file.export}, file.decisions())
        self.add(self.ledger.undoing(chosen, "chief"))
        self.model.drop(lambda said, name, batch: name == file.name)

    def undo_batch(self, number):
        self.add(
            self.ledger.undoing([d for d in self.ledger.standing if d.batch == number], "chief")
        )
        self.model.drop(lambda said, name, batch: batch == number)

    def undo_text(self, text):
        latest = self.model.in_force().get(text)
        self.add(self.ledger.undoing(self.ledger.latest_on({("text", text)}), "chief"))
        self.model.drop(lambda said, name, batch: said == latest)

    def codes(self):
        return {each.text: each.codes[0].code for each in self.ledger.current.values()}


@pytest.mark.parametrize("seed", range(150))
def test_any_order_keeps_the_promises(seed):
    chance, office, files = random.Random(seed), Office(), [File("file0", "export0")]
    for step in range(1, 60):
        file, before = chance.choice(files), list(office.ledger.rows)
        match chance.choice(["export", "copy", *["edit", "import"] * 4, "file", "batch", "text"]):
            case "export":
                files.append(File(f"file{step}", f"export{step}"))
            case "copy":
                files.append(File(f"file{step}", file.export, file.cells))
            case "edit":
                file.cells[chance.choice(TEXTS)] = chance.choice(CODES)
                file.saves += 1
            case "import":
                office.take(file)
                assert not office.ledger.additions(file.decisions(), file.copy)
            case "file" if file.cells:
                office.undo_file(file)
            case "batch" if before:
                office.undo_batch(chance.choice(before).batch)
            case "text":
                office.undo_text(chance.choice(TEXTS))
        assert office.codes() == {text: said[2] for text, said in office.model.in_force().items()}
        assert office.ledger.rows[: len(before)] == before


def test_a_sheet_that_only_agreed_does_not_come_back_when_imported_again():
    office = Office()
    w1, w2, w3 = (File(n, n, {"肺炎": CODES[n == "w3"]}) for n in ("w1", "w2", "w3"))
    for file in (w1, w2, w3, w2):
        office.take(file)
    assert office.codes() == {"肺炎": "C34.900"}


def test_two_coders_are_named_where_they_disagree_and_undone_apart():
    office = Office()
    zhang = File("张", "w1", {"肺炎": "J18.900", "咳嗽": "R05.x00"})
    li = File("李", "w1", {"肺炎": "C34.900", "咳嗽": "R05.x00"})
    office.take(zhang)
    office.take(li)
    assert [[(d.text, d.decided_by) for d in said] for said in office.ledger.disputes()] == [
        [("肺炎", "张"), ("肺炎", "李")]
    ]
    office.undo_file(zhang)
    assert office.codes() == li.cells
    assert not office.ledger.disputes()


def test_a_file_that_was_only_moved_is_the_same_copy():
    office, file = Office(), File("week", "w1", {"肺炎": "J18.900"})
    office.take(file)
    moved = Copy("elsewhere", file.copy.content)
    assert not office.ledger.additions(file.decisions(), moved)
    assert office.ledger.of_copy(moved, {"w1"}, file.decisions()) == office.ledger.standing


def test_decisions_that_name_no_copy_are_undone_by_what_a_file_says():
    zhang, li = File("张", "w1", {"肺炎": "J18.900"}), File("李", "w1", {"咳嗽": "R05.x00"})
    ledger = Ledger(zhang.decisions() + li.decisions())
    assert not ledger.additions(li.decisions(), li.copy)
    assert [d.text for d in ledger.of_copy(li.copy, {"w1"}, li.decisions())] == ["咳嗽"]
    assert len(ledger.of_copy(Copy("blank", "export"), {"w1"}, [])) == 2
