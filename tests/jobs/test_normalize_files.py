import json

from click.testing import CliRunner

from rrnorm_core.io.reader import InputFile
from rrnorm_jobs.cli import main


def normalized(bundle, folder, texts):
    source, output = folder / "in.jsonl", folder / "out.jsonl"
    source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    options = ["--bundle", bundle, "--input", source, "--output", output]
    assert CliRunner().invoke(main, ["normalize", *map(str, options)]).exit_code == 0
    return [json.loads(line)["results"] for line in output.read_bytes().splitlines()]


def test_rows_get_the_same_results_in_any_batch(demo_bundle, normalizer, tmp_path, monkeypatch):
    texts = ["高血压", "否认高血压", None, "肺炎", "高血压", "2型糖尿病", "肺炎", "", "高血压"] * 3
    monkeypatch.setattr(InputFile.batches, "__defaults__", (4,))
    assert normalized(demo_bundle, tmp_path, texts) == [
        [result.to_dict() for result in results] for results in normalizer.normalize(texts)
    ]


def test_undecodable_text_is_an_error_and_spoils_no_other_row(demo_bundle, tmp_path):
    misread = ["否认COPD".encode("gbk").decode(read, "replace") for read in ("utf-8", "latin-1")]
    *bad, [good] = normalized(demo_bundle, tmp_path, [*misread, "\ufffd高血压", "高血压"])
    assert [[(r["status"], r["reason"], r["code"]) for r in results] for results in bad] == [
        [("error", "undecodable", None)]
    ] * 3
    assert good["status"] == "accepted"


def test_a_table_is_printed_to_a_pipe_that_lacks_one_of_its_characters(demo_bundle):
    outcome = CliRunner(charset="gbk").invoke(
        main, ["normalize", "--bundle", str(demo_bundle), "Sjögren综合征"]
    )
    assert "Sj?gren综合征" in outcome.stdout
