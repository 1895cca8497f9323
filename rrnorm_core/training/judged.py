"""The texts that a judge has coded, as examples for the ranker."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rrnorm_core.errors import RrnormError
from rrnorm_core.results import Method
from rrnorm_core.termbase.labels import LabelledText


def read_judged(path: Path) -> list[LabelledText]:
    """Each judged text's terms, from JSON Lines as `rrnorm normalize --llm` writes them."""
    try:
        with path.open(encoding="utf-8-sig") as lines:
            rows = [_labelled(json.loads(line)) for line in lines if line.strip()]
    except OSError as error:
        raise RrnormError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise RrnormError(f"{path} is not a .jsonl output of `rrnorm normalize`.") from None
    if not any(rows):
        raise RrnormError(f"{path} has no result whose method is `judge`: nothing to learn from.")
    return list({(row.text, row.context): row for row in rows if row}.values())


def write_judged(path: Path, rows: Iterable[LabelledText]) -> None:
    """Write just what `read_judged` needs."""
    with path.open("w", encoding="utf-8") as file:
        for row in rows:
            results = [{"term": term, "method": Method.JUDGE} for term in row.labels]
            print(
                json.dumps({"text": row.text, "context": row.context, "results": results}),
                file=file,
            )


def _labelled(row: Mapping[str, Any]) -> LabelledText | None:
    results: Sequence[Mapping[str, Any]] = row["results"]
    # What a visit rule changed holds for that patient, and not for the text.
    if all(r["method"] != Method.JUDGE for r in results) or any(r.get("rule") for r in results):
        return None
    counted = (r for r in results if r["term"] and r.get("assertion") not in ("negated", "family"))
    terms = tuple(dict.fromkeys(result["term"] for result in counted))
    return LabelledText(row["text"], terms, row.get("context")) if terms else None
