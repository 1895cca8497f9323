"""What the shape of an ICD code tells the ranker."""

import numpy as np


def code_features(code: str) -> dict[str, float]:
    """`C50.902` is under the letter C, three digits deep, and in an unspecified subcategory."""
    head, _, tail = code.partition("+")[0].replace("xx", ".x").partition(".")
    serial = "".join(filter(str.isdigit, tail[1:]))
    return {
        "code_letter": ord(head[0]) - 64 if head[:1].isalpha() else 0,
        "code_depth": len(tail),
        "code_unspecified": tail.startswith(("9", "x")),
        "code_other": tail.startswith("8"),
        "code_serial": np.log1p(int(serial[:2] or 0)),
        "code_asterisk": "*" in code,
    }
