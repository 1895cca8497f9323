from dataclasses import replace
from random import Random

import pytest

from rrnorm_core import Normalizer, RrnormError
from rrnorm_core.domains.en.cues import Cues
from rrnorm_core.domains.en.domain import English
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.words import EVERY, Words
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.segments import Stance
from vocabularies import build_bundle, english_bundle, labelled

KNOWLEDGE = Knowledge.shipped("en")
ICD = {
    "C50.919": "Malignant neoplasm of unspecified site of unspecified female breast",
    "D24.9": "Benign neoplasm of unspecified breast",
    "D50.0": "Anemia due to hemorrhage",
    "E11": "Type 2 diabetes mellitus",
    "E11.9": "Type 2 diabetes mellitus without complications",
    "E11.A": "Type 2 diabetes mellitus without complications in remission",
    "E23.2": "Diabetes insipidus",
    "G35": "Multiple sclerosis",
    "I10": "Essential (primary) hypertension",
    "I15.9": "Secondary hypertension, unspecified",
    "J12.9": "Viral pneumonia, unspecified",
    "J18.9": "Pneumonia, unspecified organism",
    "M10": "Gout",
    "M10.9": "Gout, unspecified",
    "M25.51": "Pain in shoulder",
    "M25.511": "Pain in right shoulder",
    "M25.512": "Pain in left shoulder",
    "M25.519": "Pain in unspecified shoulder",
    "R05.3": "Chronic cough",
    "R05.9": "Cough, unspecified",
    "R11.0": "Nausea",
    "R11.10": "Vomiting, unspecified",
    "R11.11": "Vomiting without nausea",
    "R50.9": "Fever, unspecified",
    "R51.9": "Headache, unspecified",
    "Z80.3": "Family history of malignant neoplasm of breast",
}


@pytest.fixture(scope="module")
def icd(tmp_path_factory):
    """Its ranker is trusted at any score, so that only the gate holds a guess back."""
    normalizer = Normalizer.load(build_bundle(tmp_path_factory.mktemp("icd"), ICD.items()))
    normalizer.calibration = replace(normalizer.calibration, accept=0)
    return normalizer


def accepted(normalizer, text, context=None):
    (results,) = normalizer.normalize([text], contexts=[context])
    return [result.code for result in results if result.status == "accepted"]


@pytest.mark.parametrize(
    ("stance", "texts"),
    [
        (Stance(), ["Assessment: gout", "Gout: yes", "pt has gout", "1. Gout.", "c/o gout"]),
        (
            Stance(whether="denied"),
            ["Gout: No", "Assessment: no gout", "gout (-)", "gout - negative", "gout? no"],
        ),
        (
            Stance(whether="denied"),
            ["Patient denies gout", "gout; ruled out", "X ray negative for gout", "Denies:\ngout"],
        ),
        (
            Stance(whether="doubted"),
            ["gout not ruled out", "gout cannot be excluded", "cannot rule out gout", "?gout"],
        ),
        (Stance(whether="doubted"), ["r/o gout", "gout, unlikely", "possibly no gout"]),
        (Stance(when="past"), ["h/o gout", "PMH: gout", "gout (resolved)"]),
        (
            Stance("relative"),
            ["FHx gout", "Mother: gout", "gout in father", "maternal aunt with gout", "FH: gout"],
        ),
        (Stance("other"), ["wife has gout", "stepfather had gout", "mother-in-law: gout"]),
        (Stance("relative", "denied"), ["no family history of gout", "Father: no gout"]),
        (Stance("relative", "doubted"), ["mother may have gout", "FHx gout?"]),
        (Stance("relative", when="past"), ["father has history of gout"]),
    ],
)
def test_a_stance_has_three_parts(stance, texts):
    cues = Cues(KNOWLEDGE, lambda text: False)
    for text in texts:
        found = [(text[slice(*c.span)].lower(), c.stance) for c in cues.clauses(text)]
        assert found == [("gout", stance)], text


def test_a_faulty_meaning_is_named(tmp_path):
    (tmp_path / "phrase_cues.tsv").write_text("denied\t^nope\n")
    with pytest.raises(RrnormError, match="'denied' is not one of"):
        Cues(Knowledge.shipped("en", tmp_path), lambda text: False)


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("hypertension", ["I10"]),
        ("diabetes", ["E11.9"]),
        ("T2DM", ["E11.9"]),
        ("diabetes without complications", ["E11.9"]),
        ("Gout", ["M10.9"]),
        ("pneumonia", ["J18.9"]),
        ("shoulder pain", ["M25.519"]),
        ("R shoulder pain", ["M25.511"]),
        ("Lt. shoulder pain", ["M25.512"]),
        ("nausea without vomiting", ["R11.0"]),
        ("vomiting w/o nausea", ["R11.11"]),
        ("anemia secondary to bleeding", ["D50.0"]),
        ("bleeding due to anemia", []),
        ("cough but no fever", ["R05.9"]),
        ("no fever, but cough", ["R05.9"]),
        ("cough, likely pneumonia", ["R05.9"]),
        ("Denies: fever; cough", []),
        ("FHx breast cancer", ["Z80.3"]),
        ("FHx breast cancer; gout", ["Z80.3"]),
        ("wife has breast cancer", []),
        ("mother may have breast cancer", []),
        ("no family history of breast cancer", []),
        ("persistent headaches", ["R51.9"]),
        ("stable headche", ["R51.9"]),
    ],
)
def test_what_an_icd_table_accepts(icd, text, codes):
    assert accepted(icd, text) == codes


@pytest.mark.parametrize("text", ["E11.9", "e119"])
def test_a_typed_code_gives_itself_for_a_coder_to_confirm(icd, text):
    ((result,),) = icd.normalize([text])
    assert (result.code, result.method, result.status) == ("E11.9", "code", "review")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Pneumonia, Zonked", "unknown_word: Zonked"),
        ("pneumonia vaccine", "unknown_word: vaccine"),
        ("congenital gout", "unexplained_word: congenital"),
        ("gout; zonked", "unknown_word: zonked"),
    ],
)
def test_the_reason_quotes_the_word_as_typed(icd, text, reason):
    assert icd.normalize([text])[0][0].reason == reason


@pytest.mark.parametrize(
    ("text", "code", "reason"),
    [
        ("chronic cough", "R05.9", "unused_qualifier: chronic"),
        ("left shoulder pain", "M25.519", "unused_qualifier: left"),
        ("left shoulder pain", "M25.511", "contradiction_side"),
        ("breast cancer", "D24.9", "contradiction_behaviour"),
        ("pneumonia", "J12.9", "unstated_detail"),
        ("nausea without vomiting", "R11.11", "contradiction_order"),
        ("nausea without vomiting", "R11.10", "contradiction_negation"),
        ("hemorrhage caused by anemia", "D50.0", "contradiction_order"),
    ],
)
def test_the_gate_holds_a_wrong_guess(icd, text, code, reason):
    (proposal,) = icd.chooser.proposals(*icd.analyse([text]))
    guess = replace(
        proposal.matches[0], term=icd.termbase.by_name[ICD[code]], whole=False, confident=True
    )
    assert icd.gate.results(replace(proposal, matches=[guess]))[0].reason == reason


def test_no_word_crosses_a_pivot_in_a_key_or_a_form():
    words = Words(KNOWLEDGE)
    for pivot in ("with", "without", "due to"):
        texts = [f"red rash {pivot} fever", f"rash, red, {pivot} fever", f"fever {pivot} red rash"]
        first, same, other = (words.key(text, EVERY) for text in texts)
        assert first == same != other
        table = Termbase("x", texts[:1], [["1"]], dict.fromkeys(texts[1:], 0))
        assert len(English(KNOWLEDGE).forms(table)[0]) == 2


def test_keys_stored_in_any_order_are_still_found_and_then_checked(tmp_path, monkeypatch):
    key, levels = Words.key, [{"name": "any", "modify": list(EVERY)}]

    def sorted_key(self, text, modify=EVERY[:-1], context=None):
        words = key(self, text, set(modify) - {"word_order"}, context).split()
        return " ".join(sorted(words) if "word_order" in modify else words)

    with monkeypatch.context() as patch:
        patch.setattr(Words, "key", sorted_key)
        bundle = build_bundle(tmp_path, ICD.items(), levels=levels)
    texts = ["vomiting without nausea", "nausea without vomiting"]
    found = [(r.code, r.reason) for (r,) in Normalizer.load(bundle).normalize(texts)]
    assert found == [("R11.11", None), ("R11.11", "contradiction_order")]


def test_an_ambiguous_abbreviation_needs_its_definition_whatever_the_labels_say(tmp_path):
    normalizer = Normalizer.load(english_bundle(tmp_path, [labelled("DM", "MESH:D106")] * 3))
    assert normalizer.normalize(["DM"])[0][0].reason == "ambiguous_word: DM"
    assert accepted(normalizer, "DM", "Myotonic dystrophy (DM) is rare.") == ["MESH:D105"]


def test_an_unknown_word_beside_a_phrase_never_leaves_it_accepted(icd):
    random = Random(0)
    texts = ["gout", "R shoulder pain", "cough but no fever", "FHx breast cancer", "diabetes"]
    assert all(accepted(icd, text) for text in texts)
    shapes = ["{1} {0}", "{0} {1}", "{0}, {1}", "{0}: {1}", "{0} ({1})", "{0}; {1}", "{1}:\n{0}"]
    for text in texts:
        for shape in shapes * 3:
            changed = shape.format(text, "".join(random.choices("qzxjkvw", k=random.randint(2, 9))))
            assert not accepted(icd, changed), changed
