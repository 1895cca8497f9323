"""How many texts a number of decisions finishes: by phrase, and by whole text.

    python benchmarks/review.py BUNDLE FILE...

Each FILE has a text column. A simulated coder confirms each row of the sheet. Where nothing can be
confirmed, they take the first code of the drop-down, or else "no code". The decisions are then
applied, the texts are coded again, and those with nothing left for review are counted. So this
measures how far decisions reach, not how right they are.
"""

import argparse
from collections import Counter

from rrnorm_core import Normalizer
from rrnorm_core.io.reader import InputFile
from rrnorm_core.review.cells import Cells
from rrnorm_core.review.codebook import Codebook
from rrnorm_core.review.decisions import Decision
from rrnorm_core.review.entries import read_entry
from rrnorm_core.review.items import UNSETTLED, Item
from rrnorm_core.review.ledger import Ledger
from rrnorm_core.review.planning import Planner
from rrnorm_core.review.wording import Wording
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.words import WordFinder


def waiting(normalizer: Normalizer, rows: Counter[str], ledger: Ledger) -> list[Item]:
    """The texts that need a coder, the commonest first."""
    texts = [text for text, _ in rows.most_common()]
    coded = normalizer.normalize(texts, decided=ledger.decided())
    return [
        Item(text, results, rows[text])
        for text, results in zip(texts, coded, strict=True)
        if any(result.status in UNSETTLED for result in results)
    ]


def answered(items: list[Item], codebook: Codebook) -> Ledger:
    """The simulated coder's decisions."""
    cells, decisions = Cells(codebook, Wording("en")), []
    for item in items:
        kind, words, _ = item.subject
        codes = read_entry(cells.options(item)[0], "", item, codebook)
        decisions.append(Decision(text=words, kind=kind, codes=codes, edition="", decided_by=""))
    return Ledger(decisions)


def holding(rows: Counter[str], decided: set[str]) -> Counter[str]:
    """The texts that may hold any of some decided words. No others need coding again."""
    finder = WordFinder({_letters(words.removeprefix("tcm:")) for words in decided} - {""})
    return Counter(
        {t: n for t, n in rows.items() if t in decided or finder.occurrences(_letters(t))}
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def main() -> None:
    """Print the curve as a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--decisions", type=int, nargs="+", default=[100, 250, 500, 1000, 2000])
    options = parser.parse_args()
    normalizer = Normalizer.load(options.bundle)
    batches = (batch for file in options.files for batch in InputFile(file).batches())
    rows = Counter(text for batch in batches for text in batch.texts if text)
    before = waiting(normalizer, rows, Ledger())
    planner, codebook = Planner(normalizer, Ledger(), before), Codebook(normalizer.coder)
    print(f"{rows.total():,} rows, {len(rows):,} distinct texts, {len(before):,} waiting.\n")
    print("| Decisions | By whole text | By phrase: planned | By phrase: finished | Ratio |")
    print("|---|---|---|---|---|")
    left, earlier = {item.text for item in before}, Ledger()
    for count in sorted(options.decisions):
        plan = planner.plan(count)
        ledger = answered(plan.items, codebook)
        touched = holding(rows, {words for _, words, _ in ledger.current.keys() - earlier.current})
        left = left - touched.keys() | {item.text for item in waiting(normalizer, touched, ledger)}
        finished, whole, earlier = len(before) - len(left), len(before[:count]), ledger
        print(f"| {count:,} | {whole:,} | {plan.texts:,} | {finished:,} | {finished / whole:.2f} |")


if __name__ == "__main__":
    main()
