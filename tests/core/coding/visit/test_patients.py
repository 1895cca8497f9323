import datetime

import pytest

from rrnorm_core import Result
from rrnorm_core.coding.principal import principal_flag
from rrnorm_core.coding.visit.patient import Patient, age_cell, read_age
from rrnorm_core.icd import chapter


def test_sex_is_read_as_hospitals_store_it():
    for sex, cells in {
        "male": "男 男性 M m 1 01 1.0 1-男 Male",
        "female": "女 Ｆ 2 2.女 female",
    }.items():
        assert {Patient.read(cell).sex for cell in cells.split()} == {sex}
    assert Patient.read(2.0).sex == "female"


@pytest.mark.parametrize(
    ("days", "cells"),
    [
        (16436, ["45", "45岁", "45周岁", "45.0000000000", "４５", "Y45", "45 y", "45岁余", "45+"]),
        (821, ["2岁3月", "2岁3个月", "2岁零3个月", "2y3m", "27月"]),
        (547, ["1岁半", "1.5"]),
        (12, ["12天", "12d", "D12", "12日", "1周5天", "12/30"]),
        (76, ["2 15/30月"]),
        (0, ["6小时", "30分钟", "1小时30分", "0", "0E-10"]),
    ],
)
def test_age_is_read_as_hospitals_store_it(days, cells):
    assert [read_age(cell).low for cell in cells] == [pytest.approx(days, abs=1)] * len(cells)


def test_an_unreadable_value_is_unknown_and_counted():
    for age in ("成人", "-3", "999", "1980-01-02", "45岁?", "1e400"):
        assert Patient.read("9", age) == Patient(unreadable=2)
    assert Patient.read(float("nan"), " ", None) == Patient()


def test_dates_give_an_age_and_a_stated_one_stands_in():
    assert age_cell("0", "20260301", "2026-03-05 08:00:00") == "4天"
    assert age_cell(None, datetime.date(2026, 3, 1), "2026年3月15日") == "14天"
    assert age_cell("45", "2026-02-30", "2026/3/5") == "45"
    assert [age_cell(None, born, "2026/3/5") for born in ("2027-01-01", "03/01/26", None)] == [
        *"??",
        "",
    ]


def test_chapters():
    codes = [
        "A00.0",
        "D48.9",
        "D50.900",
        "H60.0",
        "T98.3",
        "X59.9",
        "47.0100",
        "M81400/3",
        "D003920",
    ]
    expected = ["A00-B99", "C00-D48", "D50-D89", "H60-H95", "S00-T98", "V01-Y98", "42-54"]
    assert list(map(chapter, codes)) == [*expected, None, None]


@pytest.mark.parametrize(
    ("fields", "flag"),
    [
        ({}, None),
        ({"code": "B95.000"}, "not_principal"),
        ({"code": "B95.001", "insurance_code": "B95.000"}, "not_principal"),
        ({"code": "B95.000", "insurance_code": "J18.900"}, None),
        ({"code": "B95.000", "status": "review"}, None),
        ({"insurance_flag": "grey"}, "grey"),
        ({"status": "excluded", "reason": "negated"}, "missing"),
        ({"status": "excluded", "reason": "combined"}, "combined"),
    ],
)
def test_a_principal_diagnosis_is_flagged_only_for_what_is_sure(fields, flag):
    result = Result(**{"code": "J18.900", "edition": "", "status": "accepted"} | fields)
    assert principal_flag([result], {"B95.000"}) == flag
