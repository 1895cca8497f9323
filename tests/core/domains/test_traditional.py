import pytest

from rrnorm_core import Normalizer
from rrnorm_core.domains.zh.traditional import is_traditional
from rrnorm_core.termbase.reading import read_termbase
from vocabularies import build_bundle

TABLE = {
    "A04.01.01": "胸痹心痛",
    "A04.04.01.02": "咳嗽病",
    "A17.07": "眩晕",
    "B04.02.01.04": "肝阳上亢证",
    "B03.03.02": "气虚血瘀证",
}


@pytest.fixture(scope="module")
def traditional(tmp_path_factory):
    return Normalizer.load(build_bundle(tmp_path_factory.mktemp("traditional"), TABLE.items()))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("咳嗽", ["咳嗽病"]),
        ("眩晕病（肝阳上亢型）", ["眩晕", "肝阳上亢证"]),
        ("眩晕肝阳上亢证", ["眩晕", "肝阳上亢证"]),
        ("中医诊断：胸痹 证型：气虚血瘀", ["胸痹心痛", "气虚血瘀证"]),
        ("中医诊断：咳嗽 西医诊断：眩晕", ["咳嗽病"]),
        ("胸痹？", []),
        ("气虚血瘀夹痰证", []),
    ],
)
def test_a_traditional_table_codes_diseases_and_syndromes(traditional, text, names):
    assert [r.term for r in traditional.normalize([text])[0] if r.status == "accepted"] == names


def test_a_western_table_is_not_taken_for_one(demo_termbase):
    assert not is_traditional(read_termbase(demo_termbase, "demo"))
