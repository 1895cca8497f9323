"""A configured level names terms as the built-in ones do, and the same gate judges them."""

import pytest

from rrnorm_core import Normalizer
from vocabularies import build_bundle, labelled

TABLE = {"J18.900": "肺炎", "K29.700": "胃炎", "K31.703": "胃息肉", "I35.000": "主动脉瓣狭窄"}
EXACT = {"name": "own", "dictionary": "labelled"}
FUZZY = {"name": "near", "matcher": "fuzzy"}


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    labels = [labelled(name, name) for name in TABLE.values()] + [labelled("AS", "主动脉瓣狭窄")]
    folder = tmp_path_factory.mktemp("configured")
    return Normalizer.load(build_bundle(folder, TABLE.items(), labels, levels=[EXACT, FUZZY]))


@pytest.mark.parametrize(
    ("text", "method", "reason"),
    [
        ("肺炎", "own", None),
        ("肺炎待排", "own", "uncertain"),
        ("胃炎、胃息肉？", "own", "unclear_context"),
        ("肺炎，魑魅", "own", "unknown_word: 魑魅"),
        ("魑魅：\n1.肺炎", "own", "unknown_word: 魑魅"),
        ("肺炎；否认肺炎", "own", "conflicting_assertions"),
        ("AS", "own", "ambiguous_word: AS"),
        ("肺炎魑魅", "near", "unknown_word: 魑魅"),
    ],
)
def test_a_configured_level_keeps_every_doubt(configured, text, method, reason):
    result = next(result for result in configured.normalize([text])[0] if result.code)
    assert (result.method, result.reason) == (method, reason)
    assert (result.status == "accepted") == (reason is None)
