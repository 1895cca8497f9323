"""Labelled phrases made from a termbase in words, so that the ranker learns without labels."""

from random import Random

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.match.words import Words
from rrnorm_core.termbase.termbase import Example, Termbase

_LONGEST = 5


def synthesise_phrases(
    termbase: Termbase, knowledge: Knowledge, count: int, seed: int
) -> list[Example]:
    """Names with a word changed, added, misspelt or lost. One seed gives one list."""
    random, words = Random(seed), Words(knowledge)
    qualifiers = knowledge.words("qualifiers")
    synonyms = {word: row for row in knowledge.rows("word_synonyms") for word in row}
    named = {words.key(name): term for name, term in termbase.synonyms()}
    keys = [key for key in named if key]
    # Short names are the common diseases.
    weights = [min(1, _LONGEST / len(key.split())) ** 4 for key in keys]
    examples = []
    for key in random.choices(keys, weights, k=count) if keys else ():
        phrase = key.split()
        at, luck = random.randrange(len(phrase)), random.random()
        known = [n for n, word in enumerate(phrase) if word in synonyms]
        if known and luck < 0.5:
            at = random.choice(known)
            phrase[at] = random.choice(synonyms[phrase[at]])
        elif len(phrase[at]) > 5 and luck < 0.3:
            cut = random.randrange(1, len(phrase[at]))
            phrase[at] = phrase[at][:cut] + phrase[at][cut + 1 :]
        elif len(phrase) > 3 and luck > 0.8:
            del phrase[at]
        elif qualifiers:
            phrase.insert(0, random.choice(qualifiers))
        if random.random() < 0.15:
            phrase.insert(0, random.choice(random.choice(keys).split()))
        text = " ".join(phrase)
        examples.append(Example(text, (named.get(text, named[key]),)))
    return examples
