import openpyxl
import pytest

from rrnorm_core.errors import RrnormError
from rrnorm_core.termbase.codes import category, is_morphology, subcategory
from rrnorm_core.termbase.labels import LabelledText, place_labels, read_labels
from rrnorm_core.termbase.local import add_local
from rrnorm_core.termbase.reading import read_termbase
from rrnorm_core.termbase.termbase import Termbase


def termbase(**codes):
    return Termbase("test", list(codes), [each.split() for each in codes.values()])


def entries(read):
    return dict(zip(read.names, read.codes, strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("code", "groups", "morphology"),
    [
        ("C50.902", ("C50", "C50.9"), False),
        ("I10.x00x002", ("I10", "I10"), False),
        ("I10xx02", ("I10", "I10"), False),
        ("A01.003+G01*", ("A01", "A01.0"), False),
        ("M81.400", ("M81", "M81.4"), False),
        ("C22.101M81600/3", ("C22", "C22.1"), False),
        ("M814000/3", ("M8140", "M8140/3"), True),
        ("47.0100", ("47", "47.0"), False),
        ("D011125", ("D011125", "D011125"), False),
        ("607791", ("607791", "607791"), False),
    ],
)
def test_a_code_gives_its_place_in_the_hierarchy(code, groups, morphology):
    assert (category(code), subcategory(code)) == groups
    assert is_morphology(code) == morphology


@pytest.mark.parametrize(
    "content",
    [
        "code,name\nJ18.900,肺炎\nI10.x00,高血压\n",
        "疾病分类表\n\n序号,疾病名称,疾病编码\n1,肺炎,J18.900 \n2, 高血压,I10.x00\n合计\n",
        "J18.900 肺炎\nI10.x00 高血压\n",
        "1\t肺炎\tJ18.900\n2\t高血压\tI10.x00\n",
        "编号,中文\nJ18.900,肺炎\nI10.x00,高血压\n",
        "编码,名称\n'J18.900,肺炎\n编码,名称\nI10.x00,高血压\nI10.x00,高血压\n",
        '[{"code": "J18.900", "name": "肺炎"}, {"code": "I10.x00", "name": "高血压"}]',
    ],
)
def test_layouts_of_one_table_read_alike(saved, content):
    assert entries(read_termbase(saved(content), "x")) == {
        "肺炎": ["J18.900"],
        "高血压": ["I10.x00"],
    }


def test_main_and_additional_codes_are_joined(saved):
    content = "主要编码,附加编码,疾病名称\nE10.201,N08.3*,1型糖尿病性肾病\n,M81400/3,腺癌\n"
    assert read_termbase(saved(content), "x").codes == [["E10.201+N08.3*"], ["M81400/3"]]


def test_a_name_with_several_codes_is_one_term_and_zeros_stay(saved):
    read = read_termbase(saved("01.1\t脑活检\n01.1300\t脑活检\n", "a.txt"), "x")
    assert entries(read) == {"脑活检": ["01.1", "01.1300"]}


def test_codes_saved_as_numbers_are_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["编码", "名称"])
    book.active.append([47.01, "腹腔镜下阑尾切除术"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(RrnormError, match="row 2 was saved as a number"):
        read_termbase(tmp_path / "a.xlsx", "x")


def test_synonyms_are_aliases_unless_two_concepts_share_them(saved):
    rows = "D001249\tAsthma\nD001249\tBronchial Asthma\nD001249\tAS\n105830\tAngelman\n105830\tAS\n"
    read = read_termbase(saved(rows, "a.tsv"), "x")
    assert (read.names, read.aliases) == (["Asthma", "Angelman"], {"Bronchial Asthma": 0})


def test_mrconso_gives_preferred_names_and_skips_suppressed_atoms(saved):
    line = "C0004096|ENG|{}|L1|PF|S1|Y|A1||||MSH|MH|D1|{}|0|{}||\n".format
    atoms = line("S", "Bronchial asthma", "N") + line("P", "Asthma", "N") + line("S", "Old", "O")
    read = read_termbase(saved(atoms, "MRCONSO.RRF"), "x")
    assert (entries(read), read.aliases) == ({"Asthma": ["C0004096"]}, {"Bronchial asthma": 0})


def test_a_crosswalk_is_not_a_termbase(saved):
    with pytest.raises(RrnormError, match="crosswalk"):
        read_termbase(saved("J18.900 J18.900\nI10.x00 I10.x00x002\n", "a.dat"), "x")


def test_two_code_columns_need_a_choice(saved):
    path = saved("国临编码,医保编码,名称\nI10.x00,I10.x09,高血压\n")
    with pytest.raises(RrnormError, match="--code-column"):
        read_termbase(path, "x")
    assert read_termbase(path, "x", code_column="医保编码").codes == [["I10.x09"]]


def test_labels_are_split_and_cleaned(saved):
    content = '原始词\t标准词\n甲\t肺炎"##胃炎## 肺炎\n乙\tO\n丙\t\n'
    content += "丁\tJ18.900；I10.x00\n戊\t霍乱,未特指\n"
    assert [(row.text, row.labels) for row in read_labels(saved(content, "a.tsv"))] == [
        ("甲", ("肺炎", "胃炎")),
        ("乙", ()),
        ("丁", ("J18.900", "I10.x00")),
        ("戊", ("霍乱,未特指",)),
    ]


def test_an_unknown_label_is_counted_and_left_out_or_kept():
    table = termbase(肺炎="J18.900", 单纯性肾囊肿="N28.101")
    rows = [LabelledText("肺炎,肾囊肿", ("j18.900", "肾囊肿"))]
    same, [example], report = place_labels(rows, table)
    assert (same, example.terms, example.doubtful, example.lost) == (table, (0,), (1,), 1)
    assert report.unknown == {"肾囊肿": 1}
    assert "1 unknown and left out" in str(report)
    grown, [example], _ = place_labels(rows, table, keep_unknown=True)
    assert (entries(grown)["肾囊肿"], example.terms, example.lost) == ([], (0, 2), 0)


def test_codes_of_another_edition_are_refused():
    rows = [LabelledText("肺炎", (f"J18.9{n:02}",)) for n in range(30)]
    with pytest.raises(RrnormError, match="--labels-termbase"):
        place_labels(rows, termbase(肺炎="J18.900"))


SOURCE = termbase(
    乳腺恶性肿瘤="C50.902",
    泌尿系感染="N39.001",
    内痔="I84.201",
    内痔脱垂="I84.202",
    腺癌="M814000/3",
    摔伤="W19.993",
)
TARGET = termbase(
    副乳腺恶性肿瘤="C50.902",
    乳腺恶性肿瘤="C50.900x011",
    泌尿道感染="N39.000",
    无症状性菌尿="N39.001",
    内痔="K64.805",
    脱垂性内痔="K64.806",
    肺腺癌="C34.901",
    住所内跌倒="W19.000",
)


@pytest.mark.parametrize(
    ("label", "carried", "doubtful"),
    [
        ("C50.902", ["乳腺恶性肿瘤"], []),
        ("泌尿系感染", ["泌尿道感染"], ["无症状性菌尿"]),
        ("内痔脱垂", ["脱垂性内痔"], ["内痔"]),
        ("腺癌", [], []),
        ("摔伤", [], ["住所内跌倒"]),
        ("肺腺癌", ["肺腺癌"], []),
        ("K64.805", [], []),
    ],
)
def test_labels_cross_editions_by_name_and_hierarchy_never_by_code(label, carried, doubtful):
    _, [example], _ = place_labels([LabelledText("诊断", (label,))], TARGET, source=SOURCE)
    assert [TARGET.names[term] for term in example.terms] == carried
    assert [TARGET.names[term] for term in example.doubtful] == doubtful


def test_a_hospital_adds_terms_and_aliases(saved):
    table = termbase(肺炎="J18.900")
    path = saved(
        "编码,名称,别名\nJ18.900,肺部炎症,\nJ18.900y01,老年肺炎,老肺|高龄肺炎\n,肺炎,肺发炎\n"
    )
    local = add_local(table, path)
    assert entries(local) == {"肺炎": ["J18.900"], "老年肺炎": ["J18.900y01"]}
    assert local.aliases == {"肺部炎症": 0, "老肺": 1, "高龄肺炎": 1, "肺发炎": 0}
    assert add_local(table, saved("J18.900,肺部炎症\n")).aliases == {"肺部炎症": 0}
    assert add_local(table, saved("alias,name\n肺发炎,肺炎\n")).aliases == {"肺发炎": 0}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("code,name\nJ18.900,胃炎\n", "already means 胃炎"),
        ("code,name\nJ18.999,肺炎\n", "new code to a name"),
        ("code,alias\nJ99.999,肺发炎\n", "row 2 is not in test"),
    ],
)
def test_a_local_row_may_not_change_what_a_name_means(saved, content, cause):
    with pytest.raises(RrnormError, match=cause):
        add_local(termbase(肺炎="J18.900", 胃炎="K29.700"), saved(content))
