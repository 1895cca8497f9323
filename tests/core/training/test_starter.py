"""Calibration with no labels, sure codes, suggestions, and what labels may dispute."""

from dataclasses import replace

import pytest

from rrnorm_core import BuildConfig, Normalizer, build
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.reading import Reading
from rrnorm_core.rank.calibration import Calibration
from rrnorm_core.rank.options import Option
from rrnorm_core.rank.unlabelled import LEAST_SHARE, share, with_underrated
from rrnorm_core.results import Method
from rrnorm_core.termbase.termbase import Example
from rrnorm_core.text.segments import Segment
from rrnorm_core.text.spans import Positions
from rrnorm_core.training.disputes import disputes


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A bundle of the starter set's own terms."""
    labels = {label for row in Knowledge.shipped().rows("starter") for label in row[1:]}
    terms = {name: code for code, _, name in (label.partition(" ") for label in sorted(labels))}
    terms["听力减退"] = "H91.9"
    path = tmp_path_factory.mktemp("starter") / "table.tsv"
    rows = (
        f"{code if '.' in code else code + '.x'}{n % 100:02}\t{name}\n"
        for n, (name, code) in enumerate(terms.items())
    )
    path.write_text("code\tname\n" + "".join(rows), "utf-8")
    build(path, "starter", path.with_name("bundle"), config=BuildConfig(synthetic_examples=300))
    return Normalizer.load(path.with_name("bundle"))


def test_a_bare_bundle_calibrates_and_its_ranker_accepts(bare):
    assert bare.manifest.summary["starter_rows"] > 3000
    assert 0.5 <= bare.manifest.summary["accept_threshold"] < 0.95
    [results] = bare.normalize(["右肺上叶低回声腺癌"])
    assert [(r.code[:5], r.method, r.status) for r in results] == [("C34.1", "ranker", "accepted")]


def test_a_small_table_does_not_get_the_starter_set(normalizer):
    assert not normalizer.manifest.summary["starter_rows"]


def test_a_result_in_review_keeps_a_sure_code_unless_an_unknown_word_holds_it(bare, monkeypatch):
    monkeypatch.setattr(bare, "calibration", replace(bare.calibration, accept=1))
    plain, denied = bare.normalize(["右肺上叶低回声腺癌", "右肺上叶低回声腺癌，作废"])
    assert [(result.status, result.sure_code) for result in plain] == [("review", "C34.1")]
    assert not any(result.sure_code for result in denied)


def test_a_name_that_changes_the_first_word_is_not_suggested(bare):
    [results] = bare.normalize(["想象力减退"])
    shown = [each.term for result in results for each in (result, *result.alternatives)]
    assert "听力减退" not in shown
    assert results[0].status in ("review", "no_match")


def row(name, read_as, label):
    segment = Segment(name, tuple(range(len(name))), 0, len(name))
    return Example(name, (label,)), [Reading(segment, ((read_as,),), Method.ALIAS, True)]


def test_labels_dispute_only_the_name_that_they_repeatedly_read_otherwise():
    rows = [*[row("上感", 1, 2)] * 2, row("感冒", 1, 2), *[row("房颤", 3, 3)] * 5]
    assert disputes(rows) == {"1": ["上感"]}
    assert not disputes(rows, meaning={1: "J06.9", 2: "J06.9", 3: "I48"}.get)


def test_with_no_labels_a_rule_needs_less_than_a_likeness_of_characters(bare):
    [mention] = bare.analyse(["某某腔隙灶某某高血压某某"]).mentions
    assert share(mention, ["腔隙性脑梗死"], alone=False) == LEAST_SHARE
    assert share(mention, ["高血压"], alone=True) < share(mention, ["高血压"], alone=False) < 1
    assert share(mention, ["低血压"], alone=True) == 1


def test_a_spelt_name_gives_way_to_a_likelier_one_that_says_more(bare):
    [mention] = bare.analyse(["某某高血压伴某脑病"]).mentions
    plain, fuller = (bare.termbase.by_name[name] for name in ("高血压", "高血压脑病"))
    calibration = Calibration(choose=0.4)
    free = [Option(fuller, 0.2, Positions.span(2, 9)), Option(plain, 0.1, Positions.span(2, 5))]
    assert with_underrated(mention, free, [], bare.ranker.index, calibration) == free[:1]
    assert with_underrated(mention, free[1:], [], bare.ranker.index, calibration) == free[1:]
