from rrnorm_core.knowledge import Knowledge


def test_a_table_is_its_file_then_its_folder_then_added_rows(tmp_path):
    files = {
        "ours/aliases.tsv": "# a comment\n甲\t乙\n",
        "ours/aliases/skin.tsv": "丁\n",
        "ours/aliases/eyes.tsv": "丙\n",
        "ours/aliases/._eyes.tsv": "left by macOS\n",
        "theirs/aliases/all.tsv": "戊\n",
        "theirs/sites/hand.tsv": "手\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    knowledge = Knowledge([tmp_path / "ours", tmp_path / "theirs"], {"aliases": [["己"]]})
    expected = {"aliases": [["甲", "乙"], ["丙"], ["丁"], ["戊"], ["己"]], "sites": [["手"]]}
    assert knowledge.tables() == expected
    knowledge.save(tmp_path / "saved")
    assert Knowledge([tmp_path / "saved"]).tables() == expected
