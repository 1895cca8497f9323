"""The spellings under which recall knows each term."""

from rrnorm_core.knowledge import Knowledge
from rrnorm_core.termbase.termbase import Termbase
from rrnorm_core.text.canonical import fold
from rrnorm_core.text.forms import name_forms
from rrnorm_core.text.tables import alias_groups


def term_forms(termbase: Termbase, knowledge: Knowledge) -> list[list[str]]:
    """For each term: the forms of its name, then its aliases in the termbase and the lexicon.

    One-way aliases are left out. They say more than their names, so a text that shares only those
    further words would recall the wrong term. The lexicon makes queries of them.
    """
    forms = [name_forms(name, knowledge) for name in termbase.names]
    for alias, term in termbase.aliases.items():
        forms[term].append(fold(alias))
    synonyms: dict[str, list[str]] = {}
    for group in alias_groups(knowledge):
        for name in group.names:
            synonyms.setdefault(name, []).extend(group.names)
    for own in forms:
        own += [synonym for form in own for synonym in synonyms.get(form, ())]
    # A name that folds to nothing still needs a row in every index.
    return [list(dict.fromkeys(filter(None, own))) or ["\0"] for own in forms]
