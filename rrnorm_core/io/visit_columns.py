"""The columns of an input file that tell of the visit: its patient, and its other diagnoses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rrnorm_core.errors import RrnormError
from rrnorm_core.io.columns import OTHER_TEXT, PRINCIPAL_TEXT, TEXT, Column, header_key
from rrnorm_core.io.reader import Table

# Not 住院号 or visit_id: many hospitals give a patient one for life, or count from 1 for each.
VISIT = Column("visit", ("visit", "(就诊|住院|门诊)流水号|就诊(号|id|编号)"))
SEX = Column("sex", ("sex", "gender|(患者|病人)?性别"))
AGE = Column("age", ("age", "(患者|病人|入院|就诊)?年龄岁?"))
BIRTH_DATE = Column("birth-date", ("birthdate|dateofbirth|dob|出生(日期|时间|年月日)",))
ADMISSION_DATE = Column("admission-date", ("admissiondate|入院(日期|时间)", "就诊(日期|时间)"))
DEPARTMENT = Column("department", ("department", "dept|(出院|就诊)?科[室别](名称)?"))
INPATIENT = Column("inpatient")
DOCTOR_CODE = Column("doctor-code", ("doctorcode",))
_NAME_OR_CODE = re.compile("疾病|名称|编码|代码|icd(?:10)?")


@dataclass(frozen=True)
class VisitColumns:
    """Indexes in a table; None or empty where the file has no such column."""

    texts: list[int]
    """Several if each row is a 病案首页, and then the principal diagnosis is the first."""
    doctor_codes: list[int | None]
    """One for each text."""
    visit: list[int]
    sex: int | None
    age: int | None
    birth_date: int | None
    admission_date: int | None
    department: int | None
    inpatient: int | None
    passed_over: list[str]
    """The names of diagnosis columns that are not coded."""

    @classmethod
    def of(cls, table: Table, text: int, named: Mapping[str, Sequence[str]]) -> "VisitColumns":
        """Find them, given the first text column and the columns that the user `named` by role."""

        def find(column: Column) -> list[int]:
            chosen = [table.require(column.named(name)) for name in named.get(column.role, ())]
            return chosen or column.matches(table.header or [])[:1]

        header = table.header or []
        others = OTHER_TEXT.matches(header)
        texts = find(TEXT) if named.get("text") else [text]
        if not named.get("text") and text in PRINCIPAL_TEXT.matches(header):
            texts += others
        codes: list[int | None] = [*find(DOCTOR_CODE)]
        if not named.get(DOCTOR_CODE.role) and len(texts) > 1:
            codes = [_code_column(header, index) for index in texts]
        if codes and len(codes) != len(texts):
            raise RrnormError(f"Give {DOCTOR_CODE.option} once for each text column, in order.")
        singles = (SEX, AGE, BIRTH_DATE, ADMISSION_DATE, DEPARTMENT, INPATIENT)
        indexes = {c.role.replace("-", "_"): next(iter(find(c)), None) for c in singles}
        unused = [table.columns[index] for index in others if index not in texts]
        codes = codes or [None] * len(texts)
        return cls(texts, codes, find(VISIT), passed_over=unused, **indexes)


def _code_column(header: Sequence[str], text: int) -> int | None:
    """其他诊断编码1 or 其他诊断1编码, for 其他诊断1; else a plain 疾病编码 that follows it."""
    keys = [header_key(cell) for cell in header]
    stem = _NAME_OR_CODE.sub("", keys[text]) if keys else None
    stems = {at: _NAME_OR_CODE.sub("", k) for at, k in enumerate(keys) if re.search("[编代]码", k)}
    follows = re.fullmatch(r"(?:诊断)?\d*", stems.get(text + 1, "-"))
    return next((at for at in stems if stems[at] == stem), text + 1 if follows else None)
