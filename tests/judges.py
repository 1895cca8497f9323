"""Stand-in judges for `LlmServer`, and garbled names for them to judge."""

import csv
import json
import random

from llm_server import default_answer

NOISE = "鑫淼焱垚犇骉麤猋"


def garbled(termbase, seed):
    """Texts that keep two characters of a name, with that name: a ranker gets many wrong."""
    rng = random.Random(seed)
    rows = {}
    for name, codes in zip(termbase.names, termbase.codes, strict=True):
        if name.isalpha() and len(name) > 3 and not codes[0].startswith(("M", "Z", "O", "P")):
            rows[rng.choice(NOISE) + name[-2:] + "".join(rng.sample(NOISE, 3))] = name
    return rows


def write_exam(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows.items()])
    return path


class Judge:
    """Answers the judge's questions as `kind` of model would, and others with components."""

    def __init__(self, truth, kind="capable"):
        self.truth, self.kind = truth, kind

    def get(self, message, _):
        if not is_question(message):
            return default_answer(message)
        question = json.loads(message)
        text, rng = question["text"], random.Random(message)
        offered = [each.partition(" ")[2] for each in question.get("candidates", ())]
        right = [self.truth[text]] if text in self.truth else []
        terms = {
            "capable": right,
            "random": rng.sample(offered, min(len(offered), 1)),
            "first": offered[:1],
            "all": offered,
            "boastful": right if rng.random() < 0.88 else offered[-1:],
        }[self.kind]
        return {"picks": [{"words": text, "term": term, "sure": True} for term in terms]}


def is_question(message):
    return message.startswith('{"text":')
