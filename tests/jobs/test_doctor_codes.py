from pyspark.sql import functions as F

from rrnorm_jobs.spark.frames import literal_rows
from rrnorm_jobs.stages.doctor_codes import doctor_disagrees

LEVELS = ("category", "subcategory", "code")
SAME, OTHER, NO_CODE = (False,) * 3, (True,) * 3, (None,) * 3
# The doctor's cell, our code, and whether they disagree at each level.
CASES = [
    ("47.0100", "47.0100", SAME),
    ("47.0100x001", "81.5100x001", OTHER),
    ("47.0100x001", "47.0100", SAME),
    ("47.0900", "47.0100", (False, False, True)),
    ("47.1100", "47.0100", (False, True, True)),
    ("4701", "47.0100", SAME),
    ("54.5100，47.01", "47.0100", SAME),
    ("17.9x01", "17.9x01", SAME),
    ("47.0100", "K35.800", OTHER),
    ("ｅ１１．９００", "E11.900", SAME),
    ("E119", "E11.900", SAME),
    ("E11.600", "E11.900", (False, True, True)),
    ("1.I10.x00x002 2.J18.9", "I10xx02", (False, False, True)),
    ("高血压I10", "I10.x00", SAME),
    ("N08.3*", "E11.201+N08.3*", SAME),
    ("X59.900", "X59.9", SAME),
    ("8140/3", "M81400/3", SAME),
    ("M81400/6", "M81400/3", (False, True, True)),
    ("M81.400", "M81400/3", OTHER),
    ("M81400/3", "M81.400", OTHER),
    ("D003920", "D003920", SAME),
    ("D003924", "D003920", OTHER),
    *((cell, "I10.x00", NO_CODE) for cell in ("NA", "N/A", "null", "-", "无", "999", "2型", None)),
    ("NA", "47.0100", NO_CODE),
    ("I10", None, NO_CODE),
]


def test_codes_are_compared_within_their_own_system(spark):
    rows = [
        {"doctor_code": cell, "results": [{"code": code, "status": "accepted"}]}
        for cell, code, _ in CASES
    ]
    schema = "doctor_code string, results array<struct<code:string,status:string>>"
    verdicts = F.array(*map(doctor_disagrees, LEVELS))
    found = literal_rows(spark, rows, schema).select(verdicts).collect()
    assert [(*case[:2], tuple(row[0])) for case, row in zip(CASES, found, strict=True)] == CASES
