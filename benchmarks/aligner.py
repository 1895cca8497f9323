"""Check the local aligner and recogniser against the RR-Norm authors' model-labelled data.

python benchmarks/aligner.py FOLDER   (with train.atom-labels.json and train.components.json)
"""

import json
import re
import sys
import time
from collections import defaultdict
from pathlib import Path

from rrnorm_core.decompose.answers import read_answers
from rrnorm_core.decompose.atoms import atoms, project
from rrnorm_core.decompose.components import Component
from rrnorm_core.decompose.recogniser import Recogniser
from rrnorm_core.domains.zh.domain import ChineseDiagnoses
from rrnorm_core.domains.zh.lexicon.lexicon import Lexicon
from rrnorm_core.knowledge import Knowledge
from rrnorm_core.text.canonical import canonical
from rrnorm_core.training.sampling import LabelledAtoms, assign_atoms

GRADE = ChineseDiagnoses.grade


def check_aligner(path: Path, knowledge: Knowledge) -> None:
    """Offer the authors' atoms for each mention, and count the terms that get one they chose."""
    labels: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in json.loads(path.read_bytes()):
        if row["text"] != row["o_text"]:
            atom = re.sub(r"\[.*?\]", "", row["text"])  # Their synonyms would give the answer away.
            labels[row["o_text"]][atom].update(row["normalized_result"].split("##"))
    samples = [
        LabelledAtoms(text, sorted(terms), sorted(set().union(*terms.values())))
        for text, terms in labels.items()
        if len(terms) > 1
    ]
    right = chance = total = 0.0
    for sample, choices in zip(samples, assign_atoms(samples, Lexicon(knowledge)), strict=True):
        for term, choice in zip(sample.terms, choices, strict=True):
            good = [term in labels[sample.text][atom] for atom in sample.atoms]
            right += choice is not None and good[choice]
            chance += sum(good) / len(good)
            total += 1
    print(
        f"Aligner: {right / total:.1%} of {total:.0f} terms in {len(samples)} mentions "
        f"with several atoms (a random atom: {chance / total:.1%})"
    )


def check_recognisers(path: Path, knowledge: Knowledge) -> None:
    """Train on four answers in five, and compare with the fifth."""
    answers = list(read_answers(path).items())
    print(f"Usable answers: {len(answers)} of {len(json.loads(path.read_bytes()))}")
    recogniser = Recogniser(knowledge)
    held_out = [(canonical(text).folded(), components) for text, components in answers[::5]]
    texts = [folded.text for folded, _ in held_out]
    wanted = [recogniser.complete(f.text, project(parts, f.offsets)) for f, parts in held_out]
    _report("Dictionary", recogniser, texts, wanted)
    recogniser.train({text: parts for i, (text, parts) in enumerate(answers) if i % 5})
    _report("Trained", recogniser, texts, wanted)


def _report(
    name: str, recogniser: Recogniser, texts: list[str], wanted: list[list[Component]]
) -> None:
    started = time.process_time()
    found = recogniser.recognise(texts)
    ours = [atoms(text, parts, GRADE) for text, parts in zip(texts, found, strict=True)]
    microseconds = (time.process_time() - started) / len(texts) * 1e6
    theirs = [atoms(text, parts, GRADE) for text, parts in zip(texts, wanted, strict=True)]
    kinds = [
        [{(i, part.kind) for part in parts for i in range(part.start, part.end)} for parts in side]
        for side in (found, wanted)
    ]
    phrases = [[{atom.text for atom in row} for row in side] for side in (ours, theirs)]
    spans = [[set(parts) for parts in side] for side in (found, wanted)]
    print(
        f"{name}: characters' kinds {_f1(*kinds):.1%}, component F1 {_f1(*spans):.1%}, "
        f"atom F1 {_f1(*phrases):.1%}, {sum(map(len, ours)) / len(texts):.1f} atoms "
        f"and {microseconds:.0f} µs a text"
    )


def _f1(found: list[set], wanted: list[set]) -> float:
    shared = sum(len(ours & theirs) for ours, theirs in zip(found, wanted, strict=True))
    return 2 * shared / sum(map(len, found + wanted))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    check_recognisers(Path(sys.argv[1], "train.components.json"), Knowledge.shipped())
    check_aligner(Path(sys.argv[1], "train.atom-labels.json"), Knowledge.shipped())
