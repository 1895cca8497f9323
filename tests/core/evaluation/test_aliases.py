from click.testing import CliRunner

from rrnorm_core.domains.zh.names import NameIndex
from rrnorm_core.evaluation.aliases import alias_faults
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.tables import alias_groups, folded_rows
from rrnorm_jobs.cli import main

CODES = {"肾囊肿": "N28.1", "多囊肾": "Q61.3", "肝囊肿": "K76.8", "左心房血栓": "I51.3"}
TERMBASE = Termbase("test", list(CODES), [[code] for code in CODES.values()])


def tables(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.tsv").write_text(text, "utf-8")
    return Knowledge([folder])


def test_aliases_that_collide_cross_or_have_several_meanings_are_found(tmp_path):
    knowledge = tables(
        tmp_path,
        aliases="肾囊肿\t囊\t肾水囊\n肝囊肿\t囊\tHC\n",
        one_way_aliases="肾囊肿\t多囊肾\n",
        ambiguous="HC\t肝囊肿\t头围\n",
    )
    found = {fault.alias: fault.fault for fault in alias_faults(TERMBASE, knowledge)}
    assert found == {"多囊肾": "crosses", "囊": "collides", "hc": "ambiguous"}


def test_a_one_way_alias_never_leads_to_another_of_its_row(tmp_path):
    rows = "心房血栓\t左心房血栓\t右房血栓\n肾囊肿\t肾小囊肿\n"
    index = NameIndex.build(TERMBASE, tables(tmp_path, one_way_aliases=rows))
    assert index.find("右房血栓") is None
    assert index.find("心房血栓") is None
    assert index.name(index.find("肾小囊肿")) == "肾囊肿"


def test_no_shipped_alias_has_several_meanings():
    knowledge = Knowledge.shipped()
    ambiguous = {row[0] for row in folded_rows(knowledge, "ambiguous")}
    assert not ambiguous.intersection(a for g in alias_groups(knowledge) for a in g.one_way)


def test_the_command_names_a_hospitals_faulty_alias(tmp_path, demo_termbase):
    tables(tmp_path, aliases="肺炎\t痛风\n")
    options = ["--termbase", str(demo_termbase), "--knowledge", str(tmp_path)]
    result = CliRunner().invoke(main, ["aliases", *options])
    assert result.exit_code == 1
    assert "痛风 (M10)" in result.output
