"""A table of tumour morphology codes, for an edition that is published without them."""

from dataclasses import replace
from pathlib import Path

from rrnorm_core.errors import RrnormError
from rrnorm_core.icd import is_morphology
from rrnorm_core.termbase.reading import read_termbase
from rrnorm_core.termbase.termbase import Termbase


def add_morphology(termbase: Termbase, path: str | Path) -> Termbase:
    """The termbase with the file's codes, such as `M81400/3`. Existing terms keep their positions.

    A name that both tables have, such as 肝细胞癌, becomes one term with a code for each role.
    """
    table = read_termbase(path, termbase.edition)
    codes = dict(zip(termbase.names, termbase.codes, strict=True))
    own = [[code for code in listed if is_morphology(code)] for listed in table.codes]
    if 2 * sum(map(bool, own)) < len(own):
        raise RrnormError(f"{path} is not a table of morphology codes, such as M81400/3.")
    for name, term in table.synonyms():
        if own[term]:
            codes[name] = list(dict.fromkeys([*codes.get(name, ()), *own[term]]))
    return replace(termbase, names=list(codes), codes=list(codes.values()))
