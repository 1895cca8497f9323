"""Labelled texts made from the code table, to train the ranker when there are no labels."""

from random import Random

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.lexicon.vocabulary import folded_rows
from rrnorm_core.termbase.termbase import Example, Termbase


def synthesise(termbase: Termbase, knowledge: Knowledge, count: int, seed: int) -> list[Example]:
    """Texts as doctors might write them, each with its right terms."""
    random = Random(seed)
    aliases = {name: row for row in folded_rows(knowledge, "aliases") for name in row}
    noise = [row[0] for row in knowledge.rows("modifiers")] or [""]
    weights = [(20 if name in aliases else 1) / len(name) ** 2 for name in termbase.names]
    drawn = iter(random.choices(range(len(termbase)), weights, k=3 * count))
    examples = []
    for _ in range(count):
        terms = tuple(dict.fromkeys(next(drawn) for _ in range(random.choice((1, 1, 2, 2, 3)))))
        parts = []
        for term in terms:
            text = random.choice(aliases.get(termbase.names[term], [termbase.names[term]]))
            if len(text) > 3 and random.random() < 0.4:
                cut = random.randrange(len(text))
                text = text[:cut] + text[cut + 1 :]
            parts.append(random.choice(noise) + text if random.random() < 0.5 else text)
        examples.append(Example(random.choice(("", "", "，", "伴")).join(parts), terms))
    return examples
