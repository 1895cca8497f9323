"""The judge of operations and of English phrases, through a real server."""

import json
import random
from itertools import cycle, product

import pytest

from judges import NOISE, Judge, write_exam
from llm_server import LlmServer
from rrnorm_core import Consultant, Normalizer
from vocabularies import DISEASES, OPERATIONS, english_bundle, labelled, procedures_bundle


@pytest.fixture(autouse=True)
def _own_grades(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def attach(normalizer, server, **more):
    llm = {"base_url": server.base_url, "model": "test", "requests_per_minute": 600_000}
    Consultant.attach(normalizer, llm | {"judge": True, "decompose": False} | more)


def test_an_operation_is_accepted_unless_its_route_is_contradicted(tmp_path):
    texts = (f"{first}{second}切除术" for first, second in product(NOISE, repeat=2))
    exam = dict(zip(texts, cycle(["阑尾切除术", "胆囊切除术", "甲状腺病损切除术"])))
    work = {"盲肠蚓突割除术": OPERATIONS["47.0901"], "开腹蚓突切除术": OPERATIONS["47.0100"]}
    normalizer = Normalizer.load(procedures_bundle(tmp_path))
    with LlmServer(Judge(exam | work)) as server:
        attach(normalizer, server, exam=write_exam(tmp_path / "exam.csv", exam))
        [right], [wrong], _ = normalizer.normalize([*work, "阑尾切除术+鑫淼修补术"])
    assert (right.code, right.method, right.status) == ("47.0901", "judge", "accepted")
    assert (wrong.code, wrong.reason) == ("47.0100", "contradiction_route")
    assert not any("context" in json.loads(question) for question in server.texts)


def test_an_english_exam_is_held_out_of_the_labels_and_quotes_their_documents(tmp_path):
    words = ("".join(letters).title() for letters in product("bdgk", "aeiou", "lmnr", "xz"))
    rng = random.Random(0)
    codes = {f"{word} Complaint": rng.choice(["D107", "D112", "D115"]) for word in words}
    labels = [labelled(t, f"MESH:{code}", f"She has {t} today.") for t, code in codes.items()]
    normalizer = Normalizer.load(english_bundle(tmp_path, labels))
    truth = {text: DISEASES[code][0] for text, code in codes.items()}
    with LlmServer(Judge(truth | {"Lung Fever": "Pneumonia"})) as server:
        attach(normalizer, server)
        [[result]] = normalizer.normalize(["Lung Fever"], contexts=["She has Lung Fever today."])
    assert (result.term, result.method, result.status) == ("Pneumonia", "judge", "accepted")
    questions = [json.loads(question) for question in server.texts]
    assert len(questions) > 50
    assert all(asked["context"] == f"She has {asked['text']} today." for asked in questions)
