import pytest

from rrnorm_core.domains.zh.reader import Reader
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.termbase import Termbase

TABLE = {
    "克罗恩病": "K50.900",
    "类风湿性关节炎": "M06.900",
    "冠状动脉粥样硬化性心脏病": "I25.103",
    "髂动脉闭塞": "I74.500",
    "腭恶性肿瘤": "C05.900",
    "肾盂癌": "C65.x00",
    "胆管结石伴胆囊炎": "K80.400",
}


@pytest.fixture(scope="module")
def reader():
    termbase = Termbase("x", list(TABLE), [[code] for code in TABLE.values()])
    return Reader.build(termbase, Knowledge.shipped())


@pytest.mark.parametrize(
    ("text", "name", "trusted"),
    [
        ("克罗思病", "克罗恩病", True),
        ("骼动脉闭塞", "髂动脉闭塞", True),
        ("胆管结石胆囊炎", "胆管结石伴胆囊炎", True),
        ("类风湿性节关炎", "类风湿性关节炎", False),
        ("冠状动脉粥硬化性心脏病", "冠状动脉粥样硬化性心脏病", False),
    ],
)
def test_one_slip_still_finds_a_long_name(reader, text, name, trusted):
    (reading,) = reader.read(text)
    assert (list(TABLE)[reading.terms[0][0]], reading.trusted) == (name, trusted)


@pytest.mark.parametrize("text", ["肾孟癌", "克罗思疾", "克罗恩非病", "额恶性肿瘤"])
def test_a_short_name_two_slips_an_added_character_and_another_site_are_not_mended(reader, text):
    assert not any(reading.terms for reading in reader.read(text))
