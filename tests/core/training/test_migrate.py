import json
import shutil

import openpyxl
import pytest
from click.testing import CliRunner

from released import contents, unpack
from rrnorm_core import BuildConfig, Normalizer, RrnormError, build, knowledge
from rrnorm_core.bundle import read_manifest, tables
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.training.migrate import migrate, rebuild
from rrnorm_jobs.cli import main

OWN_ROWS = {
    "aliases": [["支气管哮喘", "齁病"]],
    "cues": [["negated", "before", "木得"]],
    "sites": [["二拇哥", "=示指"]],
}
"""What the hospital of the released bundles added."""
HABIT = [{"text": f"{when}起鬼饭疙瘩", "label": "支气管哮喘"} for when in "春夏秋冬早晚昼夜"]


def accepted(normalizer, text):
    return [r.code for r in normalizer.normalize([text])[0] if r.status == "accepted"]


def f1(rows, predictions):
    pairs = [(set(row["label"]), set(terms)) for row, terms in zip(rows, predictions, strict=True)]
    return 200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def rrnorm(*arguments):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return outcome.exit_code, outcome.output


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Installs tables that have gained the alias 血压冲天, and lost every other alias."""

    def install():
        shipped = shutil.copytree(knowledge.SHIPPED, tmp_path / "release" / "knowledge")
        shutil.rmtree(shipped / "zh_diagnosis" / "aliases", ignore_errors=True)
        (shipped / "zh_diagnosis" / "aliases.tsv").write_text("高血压\t血压冲天\n", "utf-8")
        for module in (knowledge, tables):
            monkeypatch.setattr(module, "SHIPPED", shipped)

    return install


@pytest.fixture
def built(tmp_path):
    """A bundle with every kind of input, whose source files are gone."""
    sources = {
        "table.tsv": "码\t名\nJ45.9\t支气管哮喘\nI10\t高血压\nK29.7\t胃炎\n",
        "words/aliases.tsv": "支气管哮喘\t齁病\n",
        "local.tsv": "code\talias\nK29.7\t心口火\n",
        "grey.tsv": "code\nK29.7\n",
        "labels.csv": "患者,写的,编的\n" + "".join(f"张三,{r['text']},J45.9\n" for r in HABIT),
    }
    folder = tmp_path / "sources"
    (folder / "words").mkdir(parents=True)
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")
    config = BuildConfig(
        knowledge=folder / "words",
        local_terms=folder / "local.tsv",
        grey_list=folder / "grey.tsv",
        columns={"code": "码", "name": "名", "text": "写的", "label": "编的"},
        synthetic_examples=100,
        seed=3,
    )
    build(folder / "table.tsv", "test", tmp_path / "built", folder / "labels.csv", config)
    shutil.rmtree(folder)
    return tmp_path / "built"


@pytest.mark.parametrize("profile", ["fast", "full"])
def test_a_released_bundle_keeps_its_words_and_learning_as_it_is_and_migrated(profile, tmp_path):
    unpack("fast", tmp_path)
    bundle = unpack(profile, tmp_path / "bundles")
    stored, rows = contents(bundle), json.loads((tmp_path / "coded.json").read_bytes())
    normalizer = Normalizer.load(bundle)
    assert normalizer.manifest.format == 2
    assert contents(bundle) == stored

    assert accepted(normalizer, "齁病") == accepted(normalizer, "支气管哮喘") != []
    assert accepted(normalizer, "心口火") == ["K29.5"]
    assert accepted(normalizer, "本院疲劳综合征") == ["R53.x01"]
    assert [r.assertion for r in normalizer.normalize(["木得高血压"])[0]] == ["negated"]
    assert "支气管哮喘" in [r.term for r in normalizer.normalize(["又起鬼饭疙瘩"])[0]]
    texts = [row["text"] for row in rows]
    coded = normalizer.normalize(texts)
    terms = [[result.term for result in results if result.term] for results in coded]
    assert f1(rows, terms) > f1(rows, [row[profile] for row in rows]) - 1

    assert rrnorm("migrate", bundle)[1].startswith("Migrated")
    migrated = Normalizer.load(bundle)
    assert migrated.manifest.format == 3
    assert migrated.normalize(texts) == coded
    assert Knowledge([bundle / "own_knowledge"]).tables() == OWN_ROWS
    learnt = {name for name in stored if not name.startswith(("knowledge", "levels", "manifest"))}
    assert contents(bundle).items() >= {name: stored[name] for name in learnt}.items()
    assert "is up to date" in rrnorm("migrate", bundle)[1]
    code, message = rrnorm("migrate", "--rebuild", bundle)
    assert code == 2
    assert "keeps no inputs" in message


@pytest.mark.parametrize("made", ["released", "built"])
def test_a_bundle_takes_the_next_releases_knowledge(made, request, tmp_path, next_release):
    bundle = request.getfixturevalue("built") if made == "built" else unpack("fast", tmp_path)
    assert not accepted(Normalizer.load(bundle), "血压冲天")
    next_release()
    as_it_is = Normalizer.load(bundle)
    assert tables.is_current(migrate(bundle))
    for normalizer in (as_it_is, Normalizer.load(bundle)):
        assert normalizer.knowledge.rows("aliases") == [
            ["高血压", "血压冲天"],
            ["支气管哮喘", "齁病"],
        ]
        assert accepted(normalizer, "血压冲天") == accepted(normalizer, "高血压") != []
        assert accepted(normalizer, "齁病")


def test_a_hospitals_copy_of_a_shipped_row_stays_its_own(tmp_path):
    bundle = unpack("fast", tmp_path)
    manifest, path = read_manifest(bundle), bundle / "knowledge" / "aliases.tsv"
    lines = path.read_text("utf-8").splitlines()
    path.write_text("\n".join([*lines, lines[0]]), "utf-8")
    own = tables.own_knowledge(bundle, manifest).rows("aliases")
    assert own == [*OWN_ROWS["aliases"], lines[0].split("\t")]


def test_rows_in_the_columns_of_every_released_table_can_still_be_read(tmp_path, demo_termbase):
    config = BuildConfig(knowledge=unpack("fast", tmp_path) / "knowledge", synthetic_examples=50)
    build(demo_termbase, "demo", tmp_path / "bundle", config=config)
    [results] = Normalizer.load(tmp_path / "bundle").normalize(["高血压，左膝退变伴游离体"])
    assert "M23.4" in [result.code for result in results]


def test_a_bundle_is_rebuilt_from_its_own_inputs(built, tmp_path):
    moved = built.rename(tmp_path / "moved")
    before = contents(moved)
    assert rrnorm("migrate", "--rebuild", moved)[0] == 0
    assert contents(moved) == before


def test_the_inputs_hold_no_path_and_no_other_column_of_the_labels(built, tmp_path):
    stored = b"".join(contents(built).values())
    assert not any(word.encode() in stored for word in (str(tmp_path), "张三", r"\u5f20\u4e09"))


def test_of_a_workbook_with_the_labels_too_only_the_code_table_is_copied(tmp_path):
    book, path, bundle = openpyxl.Workbook(), tmp_path / "all.xlsx", tmp_path / "bundle"
    sheets = {
        "codes": [[None, "code", "name"], [None, "J45.9", "哮喘,支气管"], [None, "I10", "高血压"]],
        "coded": [["患者", "text", "label"], ["张三", "血压高", "I10"]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    config = BuildConfig(sheet="codes", labels_sheet="coded", synthetic_examples=50)
    manifest = build(path, "test", bundle, path, config)
    kept = contents(bundle / "inputs")
    assert kept.keys() == {"termbase.csv", "labels.jsonl", "settings.json", "judge.json"}
    assert "张三".encode() not in b"".join(kept.values())
    assert rebuild(bundle) == manifest


def test_loading_reads_no_inputs_and_a_rebuild_checks_them(built):
    (built / "inputs" / "labels.jsonl").write_text("changed")
    Normalizer.load(built)
    with pytest.raises(RrnormError, match="does not match its checksum"):
        rebuild(built)
    shutil.rmtree(built / "inputs")
    assert accepted(Normalizer.load(built), "齁病") == ["J45.9"]


def test_a_migration_deletes_nobodys_files(tmp_path):
    bundle = unpack("fast", tmp_path)
    (bundle / "notes.txt").write_text("mine")
    before = contents(bundle)
    with pytest.raises(RrnormError, match="other files"):
        migrate(bundle)
    assert contents(bundle) == before
