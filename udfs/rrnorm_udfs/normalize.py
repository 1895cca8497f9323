"""The pandas UDF that codes texts, with one loaded bundle for each Python worker."""

import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
from pyspark.sql import Column
from pyspark.sql.functions import pandas_udf

from rrnorm_core.coding.decided import Decided
from rrnorm_core.decompose.components import Component
from rrnorm_core.errors import RrnormError
from rrnorm_core.results import Result, Suspected
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.values import cause_of, components_of, text_of, worker_error, worker_refusal

if TYPE_CHECKING:
    from rrnorm_core.judge.exam import Grade
    from rrnorm_core.judge.stage import Judge
    from rrnorm_core.normalizer import Normalizer

T = TypeVar("T")
TextItem = tuple[str | None, str | None, list[Component] | None, str | None]


def normalize_udf(
    bundle: WorkerBundle, suspected: Suspected, grade: "Grade | None" = None
) -> Callable[..., Column]:
    """A UDF from text and context (UTF-8 bytes), components and decisions (JSON) to results.

    With the judge's `grade`, it also takes each text's case and verdict (JSON).
    """

    def normalize(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.Series]:
        for batch in batches:
            judge = _stored_judge(grade, *batch[-2:]) if grade else None
            coded = normalize_batch(bundle.load(), items_of(batch), suspected, judge)
            yield pd.Series([json.dumps([r.to_dict() for r in results]) for results in coded])

    return pandas_udf(normalize, "string").asNondeterministic()  # type: ignore[call-overload]


def items_of(batch: tuple[pd.Series, ...]) -> list[TextItem]:
    """Each row's text, context, components and decisions."""
    return [
        (text_of(text), text_of(context), components_of(components), decided)
        for text, context, components, decided in zip(*batch[:4], strict=True)
    ]


def columns_of(items: list[TextItem]) -> list[list[Any]]:
    """The items' texts, contexts and components."""
    return [[item[n] for item in items] for n in range(3)]


def decided_of(items: list[TextItem]) -> Decided:
    """The decisions that any of the items came with."""
    own = (item[3].split("\n") for item in items if isinstance(item[3], str))
    return Decided.of({line for lines in own for line in lines})


def _stored_judge(grade: "Grade", cases: pd.Series, verdicts: pd.Series) -> "Judge":
    from rrnorm_core.judge.stage import StoredJudge
    from rrnorm_core.judge.verdicts import Verdict

    pairs = (pair for pair in zip(cases, verdicts, strict=True) if isinstance(pair[1], str))
    found = {tuple(json.loads(case)[:2]): Verdict.model_validate_json(v) for case, v in pairs}
    return StoredJudge(grade, found)


def normalize_batch(
    normalizer: "Normalizer",
    items: list[TextItem],
    suspected: Suspected,
    judge: "Judge | None" = None,
) -> list[list[Result]]:
    """Results for each item. A text that trips the pipeline gets an `error`, not the whole run."""

    def coded(part: list[TextItem]) -> list[list[Result]]:
        texts, contexts, components = columns_of(part)
        return normalizer.normalize(
            texts,
            contexts=contexts,
            components=components,
            suspected=suspected,
            decided=decided_of(part),
            judge=judge,
        )

    def error(cause: str) -> list[Result]:
        return [Result(edition=normalizer.edition, status="error", reason=cause)]

    return isolating_faults(normalizer, items, coded, error)


def isolating_faults(
    normalizer: "Normalizer",
    items: list[TextItem],
    work: Callable[[list[TextItem]], list[T]],
    failed: Callable[[str], T],
) -> list[T]:
    """What `work` gives for each item, or `failed` with the cause for one that trips it.

    Any other failure is raised by its kind alone, as Spark logs what is raised.
    """
    try:
        return work(items)
    except RrnormError as error:  # such as a GPU with too little memory
        raise worker_refusal(error) from None
    except Exception as error:
        cause = cause_of(error)
        is_about_text = isinstance(error, ValueError | LookupError | ArithmeticError)
    if not (is_about_text and _works(normalizer)):
        raise worker_error(cause)
    if len(items) == 1:
        return [failed(cause)]
    halves = items[: len(items) // 2], items[len(items) // 2 :]
    return [each for half in halves for each in isolating_faults(normalizer, half, work, failed)]


def _works(normalizer: "Normalizer") -> bool:
    """Whether an ordinary text gets through, in words that no sure level settles."""
    names = normalizer.termbase.names
    try:
        normalizer.normalize([f"{names[0]}qx{names[-1]}"])
    except Exception:
        return False
    return True
