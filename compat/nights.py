"""Two nights of a hospital's diagnoses, and what the job must publish for them."""

from importlib.resources import files
from pathlib import Path

from deltalake import DeltaTable
from warehouse import TEXTS

from rrnorm_core import Normalizer, build

BUNDLE = Path("demo").absolute()
NEW_TEXT = "慢性乙型病毒性肝炎"


def build_bundle() -> None:
    """The demo bundle."""
    build(str(files("rrnorm_core") / "demo" / "termbase.tsv"), "demo", BUNDLE)


def first_night(rows: int) -> dict[int, str]:
    """The text of each key."""
    return {key: TEXTS[key % len(TEXTS)] for key in range(1, rows + 1)}


def second_night(rows: int) -> dict[int, str]:
    """The last hundredth of the keys changed, ten rows deleted, and a hundredth added."""
    kept = {key: text for key, text in first_night(rows).items() if key > 10}
    return kept | dict.fromkeys(range(rows - rows // 100 + 1, rows + rows // 100 + 1), NEW_TEXT)


def assert_published(table: DeltaTable, texts: dict[int, str]) -> None:
    """The table holds, for each key, just what the library gives for its text."""
    distinct = sorted(set(texts.values()))
    coded = dict(zip(distinct, Normalizer.load(BUNDLE).normalize(distinct), strict=True))
    columns = ["diagnosis_id", "result_index", "code", "status"]
    published = table.to_pyarrow_table(columns=columns).to_pydict().values()
    assert sorted(zip(*published, strict=True)) == [
        (key, index, result.code, result.status)
        for key, text in sorted(texts.items())
        for index, result in enumerate(coded[text])
    ]
    print(f"The table is right for {len(texts):,} rows.", flush=True)
