import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rrnorm_core import Normalizer, RrnormError

PIECES = [
    *(
        "左膝退变",
        "伴游离体",
        "否认",
        "高血压",
        "2型糖尿病",
        "胃癌",
        "术后",
        "待排",
        "家族史",
        "肺部阴影",
    ),
    *("，", "；", " ", "1.", "②", "？", "\u200b", "\n", "(", "I10", "qwerty", "𠮷", "肾阳虚证"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=12)


def test_each_diagnosis_of_a_fused_text_gets_its_code(normalizer):
    (results,) = normalizer.normalize(["左膝退变伴游离体"])
    assert {result.code[:3] for result in results if result.code} == {"M17", "M23"}


def test_without_labels_the_ranker_claims_no_confidence_and_is_not_accepted(normalizer):
    (results,) = normalizer.normalize(["支气管哮喘夜里明显些"])
    (result,) = (result for result in results if result.code)
    assert (result.code[:3], result.method) == ("J45", "ranker")
    assert (result.status, result.confidence) == ("review", None)


@pytest.mark.parametrize("text", [None, float("nan"), "", " \u3000\t"])
def test_a_null_or_blank_text_is_not_a_diagnosis(normalizer, text):
    assert [result.status for result in normalizer.normalize([text])[0]] == ["not_diagnosis"]


def test_only_the_text_past_the_limit_is_an_error(normalizer):
    within, past, after = normalizer.normalize(
        ["高血压".ljust(1999), "高血压".ljust(2000), "高血压"]
    )
    assert [r.status for r in within + past + after] == ["accepted", "error", "accepted"]


def test_a_part_that_nothing_explains_does_not_vanish(normalizer):
    text = "1.高血压 2.鑫淼焱垚"
    (results,) = normalizer.normalize([text])
    assert [(text[r.start : r.end], r.status) for r in results] == [
        ("高血压", "accepted"),
        ("鑫淼焱垚", "no_match"),
    ]


def test_a_bare_string_is_refused_rather_than_coded_letter_by_letter(normalizer):
    with pytest.raises(RrnormError, match="list of texts"):
        normalizer.normalize("高血压")


@settings(max_examples=60)
@given(st.lists(texts, min_size=1, max_size=6))
def test_results_are_well_formed_and_the_same_in_any_batch(normalizer, batch):
    for text, results in zip(batch, normalizer.normalize(batch), strict=True):
        assert results
        assert results == normalizer.normalize([text])[0]
        for result in results:
            assert 0 <= result.start <= result.end <= len(text)
            if result.status == "accepted":
                assert result.code
                assert result.assertion not in ("negated", "uncertain")


def test_the_fast_profile_needs_no_torch_spark_or_training(demo_bundle):
    program = (
        "import sys; from rrnorm_core import Normalizer;"
        "Normalizer.load(sys.argv[1]).normalize(['左膝退变伴游离体']);"
        "assert not {'torch', 'pyspark', 'openai', 'rrnorm_core.training'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, demo_bundle], check=True)


def edit_manifest(bundle, **changes):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda b: (b / "termbase.json").write_text("{}"), "termbase.json does not match"),
        (lambda b: (b / "termbase.json").unlink(), "termbase.json is missing"),
        (lambda b: (b / "manifest.json").write_text("{"), "cannot be read"),
        (lambda b: (b / "manifest.json").unlink(), "not a bundle"),
        (lambda b: edit_manifest(b, edition="another"), "was changed"),
        (lambda b: edit_manifest(b, format=99), "Upgrade rrnorm"),
        (lambda b: edit_manifest(b, format=1), "Build it again"),
    ],
)
def test_a_damaged_bundle_is_refused_with_the_cause(demo_bundle, tmp_path, damage, message):
    bundle = shutil.copytree(demo_bundle, tmp_path / "bundle")
    damage(bundle)
    with pytest.raises(RrnormError, match=message):
        Normalizer.load(bundle)
