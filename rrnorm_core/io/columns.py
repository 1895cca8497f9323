"""The columns that readers look for, and the headers that people give them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

LEVELS = "/"
"""Parts the two rows of a header: 出院诊断/名称. A column is known by both, or by the lower."""
_LONGEST_HEADER = 200


@dataclass(frozen=True)
class Column:
    """A column, known by its header or named by the user."""

    role: str
    """What it holds. The option that names it is `<role>_column`."""
    headers: tuple[str, ...] = ()
    """Patterns for the whole header in lower case without spaces or marks, surest first."""
    chosen: str | None = None
    """The user's choice: a header, or a position counted from 1."""

    def named(self, chosen: str | None) -> "Column":
        """This column, as the user named it."""
        return replace(self, chosen=chosen)

    @property
    def option(self) -> str:
        """The command-line option that names it."""
        return f"--{self.role}-column"

    @property
    def position(self) -> int | None:
        """The index that the user gave in place of a header."""
        return (
            int(self.chosen) - 1 if self.chosen and re.fullmatch(r"\d{1,9}", self.chosen) else None
        )

    def matches(self, cells: Sequence[Any]) -> list[int]:
        """The cells of a header row that fit best."""
        if self.chosen in cells and self.chosen:
            return [index for index, cell in enumerate(cells) if cell == self.chosen]
        by_header = self.chosen and self.position is None
        headers = [cell[:_LONGEST_HEADER] if isinstance(cell, str) else "" for cell in cells]
        keys = [
            {header_key(each), header_key(each.rpartition(LEVELS)[2])} - {""} for each in headers
        ]
        for pattern in [re.escape(header_key(self.chosen or ""))] if by_header else self.headers:
            fits = re.compile(pattern).fullmatch
            if found := [index for index, key in enumerate(keys) if any(map(fits, key))]:
                return found
        return []


def header_key(header: str) -> str:
    """A header in lower case, without spaces or marks."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


_NOTE = "(必填|中文|icd[0-9cm]*)?"
_STAGE = "(原始|原|临床|医生|医师|出院|入院|门诊|急诊|门急诊|主要?|西医|病理|疾病)"
_CODE = "(编码|代码|編碼|代碼)"

TEXT = Column(
    "text",
    (
        "text",
        f"(原始词|原词|诊断原词|手术原词|原文|文本|原始文本|原始诊断(名称)?|诊断(文本|原文|描述)){_NOTE}",
        "(raw|original|diagnosis|diag)text|mention",
        f"{_STAGE}*(诊断|診斷)(名称|名稱|内容)?{_NOTE}|(疾病|手术)名称|diagnos[ie]s(name)?",
    ),
)
PRINCIPAL_TEXT = Column("text", (f"(出院)?(西医)?主要?诊断(疾病)?(名称)?{_NOTE}",))
OTHER_TEXT = Column("text", (r"(出院)?(西医)?(其[他它]|次要?)诊断\d*(疾病)?(名称)?\d*",))
CONTEXT = Column("context", ("context", "上下文|语境"))
LABEL = Column(
    "label",
    (
        "normalizedresult|labels?",
        f"(标准|标准化|归一|归一化|规范)(词|名称|术语|诊断|诊断名称|结果)|标签|标注(结果)?{_NOTE}",
        f"codes?|icd(10|9)?(codes?)?|(icd(10|9)?|标准|诊断|疾病|手术){{0,2}}{_CODE}{_NOTE}",
        "terms?|术语|(icd(10|9)?|疾病|诊断)名称",
    ),
)
CODE = Column(
    "code",
    (
        f"code|(主要|疾病|诊断|疾病诊断|手术|手术操作|icd(10|9)?)?{_CODE}{_NOTE}",
        f"(?!.*(附加|星号|形态学|是否)|is(valid|a)|valid).{{0,14}}({_CODE}|code){_NOTE}|icd[0-9cm]*|cui|(concept|disease)id",
    ),
)
EXTRA_CODE = Column("extra-code", (f"(附加|星号){_CODE}|(additional|asterisk)code",))
NAME = Column(
    "name",
    (
        f"name|term|(疾病|诊断|疾病诊断|手术|手术操作|标准|中文|icd(10|9)?)?(名称|名稱){_NOTE}",
        f".{{0,14}}(名称|名稱|name){_NOTE}|术语|标准词|诊断|疾病|病名|description|title|str",
    ),
)
ALIAS = Column("alias", ("alias(es)?|synonyms?|别名|別名|同义词|俗称|简称",))
VALID = Column(
    "valid",
    (
        "(is)?(valid|billable|reportable|terminal|leaf)(code|node|flag)?",
        "(是否)?为?(有效|可用|可报告|可上报|末级|叶子?)(节点|编码|代码|码)?(标志|标识)?",
    ),
)
HEADING = Column("heading", ("(is)?head(er|ing)(flag)?|是否为?(标题|类目)行?|标题(行|标志|标识)",))
ASTERISK = Column(
    "asterisk",
    ("(dagger|is)?asterisk(flag)?|isasteriskcode|是否为?星号(编?码)?|(剑号?)?星号(标志|标识)?",),
)
