"""From a file to grids of cells, whatever the format."""

import re
from collections.abc import Iterator
from pathlib import Path

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.delimited import read_delimited
from rrnorm_core.io.grid import Grid, IsHeader, Row
from rrnorm_core.io.markup import read_markup
from rrnorm_core.io.records import read_json
from rrnorm_core.io.releases import read_release
from rrnorm_core.io.textfile import TextFile
from rrnorm_core.io.workbooks import read_workbook

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DOCUMENTS = {b"%PDF-": "a PDF", b"{\\rtf": "an RTF", b"MIME-Version:": "a web archive"}
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|!--|[a-z][a-z\d:_-]*[\s>/])", re.IGNORECASE)
_PARQUET_BATCH = 2048


def read_grids(path: Path, is_header: IsHeader, single: bool) -> list[Grid]:
    """One grid for each visible sheet. With `single`, a whole line may be the only cell."""
    if path.suffix == ".parquet":
        return [_parquet(path)]
    file = TextFile(path)
    with file.open() as stream:
        start = stream.read(16)
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return read_workbook(path, start + stream.read())
    if start.startswith(b"PAR1"):
        return [_parquet(path)]
    for sign, kind in _DOCUMENTS.items():
        if start.startswith(sign):
            raise RrnormError(f"{path} is {kind} document. Save its table as xlsx or CSV.")
    head = "".join(line[:1000] for line in file.head)
    if _MARKUP.match(head):
        return read_markup(file)
    if path.suffix.lower() in _JSON_SUFFIXES or re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*"', head):
        return [read_json(file)]
    return [read_release(file) or read_delimited(file, is_header, single)]


def _parquet(path: Path) -> Grid:
    import pyarrow as pa
    import pyarrow.dataset as ds

    unreadable = RrnormError(f"{path} is not a readable Parquet file.")
    try:
        dataset = ds.dataset(path, format="parquet", partitioning="hive")
        parts = list(dataset.get_fragments())
        # A folder's schema is that of its first file: another's missing column would read as null.
        names = {frozenset(part.physical_schema.names) for part in parts}
    except FileNotFoundError:
        raise RrnormError(f"Cannot read {path}: No such file or directory.") from None
    except (OSError, pa.ArrowException):
        raise unreadable from None
    if len(names) > 1:
        raise RrnormError(f"The Parquet files in {path} do not all have the same columns.")

    def rows() -> Iterator[Row]:
        import pyarrow.parquet as pq

        try:
            for part in parts:
                # The dataset's own scanner reads far ahead of a slow consumer.
                folders = ds.get_partition_keys(part.partition_expression)
                with pq.ParquetFile(part.path, buffer_size=1 << 16, pre_buffer=False) as file:
                    for batch in file.iter_batches(_PARQUET_BATCH, use_threads=False):
                        cells = batch.to_pydict()
                        columns = [
                            cells.get(name) or [folders.get(name)] * len(batch)
                            for name in dataset.schema.names
                        ]
                        yield from map(list, zip(*columns, strict=True))
        except (OSError, ValueError, OverflowError, pa.ArrowException):
            raise unreadable from None

    return Grid(lambda: enumerate(rows(), 1), dataset.schema.names)
