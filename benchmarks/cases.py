"""Scores a bundle on clinical cases, such as those in tests/data/.

A case is a line of JSON with a `text`, or a visit's `rows`, `sex`, `age` and `department`. Its
answer is in code prefixes:

    expect   each needs a result with one of its `prefix`es, and with its `assertion` if it has one
    allow    other codes that are not wrong
    forbid   codes that must not be accepted; "*" is any
"""

import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rrnorm_core.evaluation.figures import percent
from rrnorm_core.termbase.codes import is_morphology
from rrnorm_jobs.cli import main as rrnorm

Record = dict[str, Any]
_CIRCUMSTANCES = tuple("VWXYZ")
"""External causes and Z codes are judged only where a case names them."""


def read_lines(path: Path) -> list[Record]:
    """The objects in a JSON Lines file."""
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def normalized(bundle: Path, rows: Sequence[Record]) -> list[list[Record]]:
    """Each row's results, from `rrnorm normalize`."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "input.jsonl"), Path(folder, "output.jsonl")
        source.write_text("".join(json.dumps(row) + "\n" for row in rows))
        options = [f"--bundle={bundle}", f"--input={source}", f"--output={output}"]
        if code := rrnorm(["normalize", *options], standalone_mode=False):
            raise SystemExit(code)
        return [row["results"] for row in read_lines(output)]


@dataclass(frozen=True)
class CaseResult:
    """A case, and the results of all its rows."""

    case: Record
    results: list[Record]

    @property
    def accepted(self) -> list[Record]:
        """The results that count with no coder's look."""
        return [result for result in self.results if result["status"] == "accepted"]

    @property
    def present(self) -> list[Record]:
        """The expected diagnoses that the patient has."""
        return [each for each in self.case["expect"] if each.get("assertion") == "present"]

    @property
    def missing(self) -> list[Record]:
        """What is expected, and no result of any status gives."""
        return _unmet(self.case["expect"], self.results)

    @property
    def unaccepted(self) -> list[Record]:
        """The present diagnoses that no accepted result gives."""
        return _unmet(self.present, self.accepted)

    @property
    def unsafe(self) -> list[str]:
        """The accepted codes that are forbidden, denied or in doubt."""
        return [
            result["code"]
            for result in self.accepted
            if _is_under(result["code"], self.case["forbid"])
            or result["assertion"] in ("negated", "uncertain")
        ]

    @property
    def right(self) -> list[str]:
        """The accepted codes that are expected or allowed."""
        return self._sorted_out(self.accepted, "code")[0]

    @property
    def stray(self) -> list[str]:
        """The accepted codes that are neither."""
        return self._sorted_out(self.accepted, "code")[1]

    @property
    def needs_coder(self) -> bool:
        """Whether any result is left to a person."""
        return any(r["status"] in ("review", "no_match", "error") for r in self.results)

    @property
    def is_wrong(self) -> bool:
        """Whether the accepted codes alone would be a wrong or incomplete answer."""
        return bool(self.unsafe or self.stray or self.unaccepted)

    @property
    def sure(self) -> tuple[list[str], list[str]]:
        """The sure codes whose category is expected or allowed, and the others."""
        return self._sorted_out([r for r in self.results if r.get("sure_code")], "sure_code", 3)

    def _sorted_out(
        self, results: list[Record], field: str, length: int | None = None
    ) -> tuple[list[str], list[str]]:
        expected = [prefix for each in self.case["expect"] for prefix in each["prefix"]]
        allowed = [prefix[:length] for prefix in (*expected, *self.case.get("allow", ()))]
        codes = [result[field] for result in results if result["role"] != "morphology"]
        right = [code for code in codes if _is_under(code, allowed)]
        return right, [c for c in codes if c not in right and not c.startswith(_CIRCUMSTANCES)]


def outcomes(bundle: Path, cases: Sequence[Record]) -> list[CaseResult]:
    """Code the cases. The rows of a visit go in with its number, sex, age and department."""
    rows = [_rows(case, number) for number, case in enumerate(cases)]
    coded = iter(normalized(bundle, [row for own in rows for row in own]))
    return [
        CaseResult(case, [result for _ in own for result in next(coded)])
        for case, own in zip(cases, rows, strict=True)
    ]


def case_figures(found: Sequence[CaseResult]) -> dict[str, float]:
    """The figures that docs/accuracy.md defines. `unsafe` and `stray` are counts of cases."""

    def total(measure: Callable[[CaseResult], int]) -> int:
        return sum(map(measure, found))

    present, right = total(lambda o: len(o.present)), total(lambda o: len(o.right))
    figures = {
        "cases": len(found),
        "passed": percent(total(lambda o: not o.unsafe and not o.missing), len(found)),
        "unsafe": total(lambda o: bool(o.unsafe)),
        "stray": total(lambda o: bool(o.stray)),
        "accepted": percent(present - total(lambda o: len(o.unaccepted)), present),
        "precision": percent(right, right + total(lambda o: len(o.stray))),
        "done": percent(total(lambda o: not o.needs_coder and not o.is_wrong), len(found)),
        "silent": percent(total(lambda o: not o.needs_coder and o.is_wrong), len(found)),
    }
    if any("sure_code" in result for outcome in found for result in outcome.results):
        sure = total(lambda o: len(o.sure[0]))
        figures["sure precision"] = percent(sure, sure + total(lambda o: len(o.sure[1])))
        figures["sure recall"] = percent(total(_surely_found), present)
    return figures


def _surely_found(outcome: CaseResult) -> int:
    categories = {code[:3] for code in outcome.sure[0]}
    return sum(
        any(
            _is_under(category, [prefix[:3] for prefix in each["prefix"]])
            for category in categories
        )
        for each in outcome.present
    )


def _rows(case: Record, number: int) -> list[Record]:
    if "text" in case:
        return [{"text": case["text"]}]
    visit = {name: case[name] for name in ("sex", "age", "department")}
    return [{"text": text, "visit": f"V{number}", **visit} for text in case["rows"]]


def _is_under(code: str | None, prefixes: Sequence[str]) -> bool:
    if not code:
        return False
    return "*" in prefixes or (code.startswith(tuple(prefixes)) and not is_morphology(code))


def _unmet(expected: Iterable[Record], results: list[Record]) -> list[Record]:
    return [
        each
        for each in expected
        if not any(
            _is_under(result["code"], each["prefix"])
            and each.get("assertion") in (None, result["assertion"])
            for result in results
        )
    ]
