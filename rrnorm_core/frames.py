"""Codes for a pandas DataFrame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rrnorm_core.coding.visit.inputs import VisitNames, rule_of
from rrnorm_core.coding.visit.patient import age_cell
from rrnorm_core.errors import RrnormError
from rrnorm_core.normalizer import Normalizer
from rrnorm_core.results import FIELDS, Suspected

if TYPE_CHECKING:
    import pandas as pd

ADDED = ("result_index", *FIELDS)


def check_columns(
    columns: Sequence[object], text: str, context: str | None, prefix: str, names: VisitNames
) -> None:
    """Refuse a frame that lacks a column to read, or already has one that would be added."""
    for role, name in [("text", text), ("context", context), *names.named()]:
        if name is not None and (count := list(columns).count(name)) != 1:
            raise RrnormError(
                f"The DataFrame has {'several columns' if count else 'no column'} named {name!r}. "
                f"Name the {role} column with {role}=."
            )
    taken = {str(column).lower() for column in columns}
    if clashes := [prefix + name for name in ADDED if (prefix + name).lower() in taken]:
        raise RrnormError(
            f"The DataFrame already has {', '.join(clashes)}. "
            'Give the new columns a prefix, such as prefix="icd_".'
        )


def with_results(
    frame: "pd.DataFrame",
    normalizer: Normalizer,
    text: str = "text",
    context: str | None = None,
    suspected: Suspected = "exclude",
    prefix: str = "",
    names: VisitNames | None = None,
) -> "pd.DataFrame":
    """A row for each row and result, in order. A row's index label repeats with it."""
    import pandas as pd

    names = names or VisitNames()
    check_columns(list(frame.columns), text, context, prefix, names)
    contexts = None
    if context is not None:
        contexts = [cell if isinstance(cell, str) else None for cell in frame[context]]

    def cells(name: str | None) -> list[object]:
        return frame[name].tolist() if name else [None] * len(frame)

    dated = (cells(names.age), cells(names.birth_date), cells(names.admission_date))
    rules = [rule_of(cell, names.inpatient_values) for cell in cells(names.inpatient)]
    visit: dict[str, Any] = {
        "visits": list(zip(*[*map(cells, names.visit or ())] or [cells(None)], strict=True)),
        "sexes": cells(names.sex),
        "ages": list(map(age_cell, *dated)),
        "departments": cells(names.department),
    }
    coded = normalizer.normalize(
        frame[text].tolist(),
        contexts=contexts,
        suspected=rules if names.inpatient else suspected,
        **(visit if names.has_visits else {}),
    )
    added = pd.DataFrame(
        [(n, *result.to_dict().values()) for results in coded for n, result in enumerate(results)],
        columns=ADDED,
    ).astype({"result_index": "int32", "start": "int32", "end": "int32", "confidence": "float64"})
    repeated = frame.iloc[[at for at, results in enumerate(coded) for _ in results]]
    return repeated.assign(**{prefix + name: added[name].to_numpy() for name in ADDED})
