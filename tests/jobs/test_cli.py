import json

import pytest
from click.testing import CliRunner

from rrnorm_core import errors
from rrnorm_jobs.cli import main


def rrnorm(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_texts_as_arguments_print_a_table_that_obeys_no_markup(demo_bundle):
    outcome = rrnorm("normalize", "--bundle", demo_bundle, "否认高血压", "[red]\x1b[2J")
    assert outcome.exit_code == 0
    assert {"I10", "negated", "excluded"} <= set(outcome.stdout.split())
    assert "[red]" in outcome.stdout
    assert "\x1b" not in outcome.stdout


def test_normalize_writes_one_line_for_each_row_in_order(demo_bundle, normalizer, tmp_path):
    texts = ["2型糖尿病", None, "左膝退变伴游离体", "", "咳" * 2000, "2型糖尿病"]
    source, output = tmp_path / "in.json", tmp_path / "out.jsonl"
    source.write_text(json.dumps([{"text": text} for text in texts]))
    outcome = rrnorm("normalize", "--bundle", demo_bundle, "--input", source, "--output", output)
    assert outcome.exit_code == 0
    assert lines(output) == [
        {"text": text, "results": [result.to_dict() for result in results]}
        for text, results in zip(texts, normalizer.normalize(texts), strict=True)
    ]


def test_evaluate_gives_the_figures_and_the_errors(demo_bundle, tmp_path):
    labels, mistakes = tmp_path / "labels.csv", tmp_path / "errors.jsonl"
    labels.write_text(
        "text,label\n2型糖尿病,E11.9\n支气管哮喘,支气管哮喘##表中没有的病\n", encoding="utf-8"
    )
    command = ("evaluate", "--bundle", demo_bundle, "--labels", labels)
    figures = json.loads(rrnorm(*command, "--json", "--errors", mistakes).stdout)
    assert [figures[name] for name in ("f1", "precision", "recall", "exact")] == [
        80,
        100,
        66.67,
        50,
    ]
    assert figures["f1_interval"] == [66.67, 100]
    assert figures["hit_rate"] == {"10": 50, "20": 50, "40": 50}
    assert figures["by_label_count"]["2"]["recall"] == 50
    assert figures["by_label_seen"]["unseen"]["f1"] == 80
    assert [(error["row"], error["missed"]) for error in lines(mistakes)] == [(2, ["表中没有的病"])]
    assert "F1 80.00" in rrnorm(*command).stdout


def test_subcategories_score_codes_of_another_edition(demo_bundle, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("text,label\n2型糖尿病,E11.901##M801000/3\n", encoding="utf-8")
    command = ("evaluate", "--bundle", demo_bundle, "--labels", labels, "--by", "subcategory")
    assert json.loads(rrnorm(*command, "--json").stdout)["f1"] == 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("profle: full", "profle: unknown key"),
        ("target_precision: 95", "target_precision"),
        ("knowledge_enhancement: true", "`llm` section"),
        ("profile: full", 'pip install ".[neural]"'),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_build_stops_with_one_message(
    demo_termbase, tmp_path, monkeypatch, settings, message
):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    config = tmp_path / "build.yaml"
    config.write_text(settings)
    options = ("--termbase", demo_termbase, "--edition", "demo", "--config", config)
    outcome = rrnorm("build", *options, "--out", tmp_path / "bundle")
    assert outcome.exit_code == 2
    assert message in outcome.stderr.splitlines()[-1]
    assert list(tmp_path.iterdir()) == [config]
