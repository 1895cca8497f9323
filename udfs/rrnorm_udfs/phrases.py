"""The pandas UDFs that find the phrases of texts."""

from collections.abc import Callable, Collection, Iterator, Mapping

import pandas as pd
from pyspark.sql import Column
from pyspark.sql.functions import pandas_udf

from rrnorm_core.coding.phrases import Phrases, without_brackets
from rrnorm_core.results import TEXT_LIMIT
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.words import WordFinder
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.values import cause_of, text_of, worker_error


def phrases_udf(bundle: WorkerBundle) -> Callable[..., Column]:
    """A UDF from a text (UTF-8 bytes) to the canonical forms of its phrases, one to a line."""

    def phrases(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for batch in batches:
            finder = bundle.load().phrases
            yield pd.Series(["\n".join(_held(finder, text_of(text) or "")) for text in batch])

    return pandas_udf(phrases, "string").asNondeterministic()  # type: ignore[call-overload]


def lookup_udf(whole: Mapping[str, str], inner: Mapping[str, str]) -> Callable[..., Column]:
    """A UDF from those lines to the values of the phrases that they hold, one to a line, or null.

    A phrase of `whole` must be a whole line. One of `inner` may be part of a line.
    """

    def look_up(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        finder = WordFinder(inner)

        def values(lines: str) -> str | None:
            found = {whole[line] for line in lines.split("\n") if line in whole}
            found.update(inner[word] for _, _, word in finder.occurrences(lines))
            return "\n".join(sorted(found)) or None

        for batch in batches:
            yield pd.Series(list(map(values, batch)), dtype=object)

    return pandas_udf(look_up, "string").asNondeterministic()  # type: ignore[call-overload]


def mentions_udf(phrases: Collection[str]) -> Callable[..., Column]:
    """A UDF from any text (UTF-8 bytes) to the phrases that its folded form has, one to a line."""

    def mentions(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        finder = WordFinder(phrases, in_numbers=True)
        for batch in batches:
            folded = (fold(text_of(text) or "") for text in batch)
            found = (finder.occurrences(f"{text};{without_brackets(text)}") for text in folded)
            yield pd.Series(["\n".join({word for _, _, word in own}) for own in found])

    return pandas_udf(mentions, "string").asNondeterministic()  # type: ignore[call-overload]


def _held(finder: Phrases, text: str) -> list[str]:
    try:
        return finder.held_by(text) if 0 < len(text) < TEXT_LIMIT else []
    except (ValueError, LookupError, ArithmeticError):
        return []  # Coding it fails in the same way, and gives it an `error`.
    except Exception as error:
        cause = cause_of(error)
    raise worker_error(cause)
