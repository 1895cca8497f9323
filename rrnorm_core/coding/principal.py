"""The checks on a principal diagnosis (主要诊断). They flag one, and never choose one."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from rrnorm_core.coding.coder import Coder
from rrnorm_core.coding.visit.editor import COMBINED
from rrnorm_core.results import Result
from rrnorm_core.termbase.codes import code_key
from rrnorm_core.termbase.insurance import read_code_list

Flag = Literal["missing", "combined", "grey", "not_principal"]
MISSING: Flag = "missing"


def read_not_principal(path: str | Path, coder: Coder) -> frozenset[str]:
    """A user's list of codes that may not be principal, checked against the bundle's edition."""
    return read_code_list(
        path, coder.termbase, coder.insurance.crosswalk if coder.insurance else None
    )


def principal_flag(results: Sequence[Result], refused: Collection[str] = ()) -> Flag | None:
    """What is wrong with the results of a visit's principal diagnosis, if anything surely is.

    The first diagnosis in the text that counts is the principal one. `refused` holds the codes that
    may not be principal: the insurer's if the results have those, else the edition's own.
    """
    diagnoses = [result for result in results if result.role == "diagnosis"]
    counted = [r for r in diagnoses if r.status in ("accepted", "review", "no_match", "error")]
    if not counted:
        return "combined" if any(result.reason == COMBINED for result in diagnoses) else MISSING
    first = counted[0]
    if first.status != "accepted":
        return None
    if first.insurance_flag == "grey":
        return "grey"
    code = None if first.insurance_flag == "gap" else first.insurance_code or first.code
    return "not_principal" if code and code_key(code) in refused else None
