"""Chinese that a database stores in a column of a single-byte character set."""

from collections.abc import Callable
from contextlib import suppress

import pandas as pd
from pyspark.sql import Column
from pyspark.sql.functions import pandas_udf

_TO_LATIN_1 = {
    ord(character): byte
    for byte in range(0x80, 0xA0)
    for character in bytes([byte]).decode("cp1252", "ignore")
}
"""MySQL's and SQL Server's `latin1` is Windows-1252."""


def recoded(value: str | bytes | None, encoding: str) -> str | None:
    """`·ÎÑ×` as 肺炎. A string that is Chinese already stays as it is."""
    if isinstance(value, str):
        with suppress(UnicodeEncodeError):
            value = value.translate(_TO_LATIN_1).encode("latin-1")
    return value.decode(encoding, "replace") if isinstance(value, bytes | bytearray) else value


def recoding_udf(encoding: str) -> Callable[..., Column]:
    """`recoded`, for a column of strings or bytes."""

    def recode(values: pd.Series) -> pd.Series:
        return values.map(lambda value: recoded(value, encoding), na_action="ignore")

    return pandas_udf(recode, "string")  # type: ignore[call-overload]
