"""Formulas and the names of their effects, as far as they can be read without the data."""

import re

_EFFECT = re.compile(r"(\w+)_effect(?:\[(.+)\])?", re.DOTALL)


def column_of(text: str) -> str:
    return re.sub(r"^C\((.*)\)$", r"\1", text.strip()).strip()


def columns_in(formula: str) -> set[str]:
    """Every column that it could name, since a header may itself hold a + or a *."""
    terms = [formula, *formula.split("+")]
    terms += [part.strip() for term in terms for part in re.split("[*:]", term)]
    return {*terms, *map(column_of, terms)}


def split_effect(label: str) -> tuple[str, str] | None:
    """The parameter and term of `<name>_effect[<term>]`. With no term it stands for them all."""
    found = _EFFECT.fullmatch(str(label))
    return (found[1], (found[2] or "").strip()) if found else None


def crossed(term: str) -> set[str]:
    """The columns of an interaction, however it is written."""
    return set(map(column_of, re.split("[*:×]", term)))


def covers(label: str, parameter: str, term: str) -> bool:
    name, asked = split_effect(label) or ("", "")
    return name == parameter and bool(term) and (not asked or crossed(asked) == crossed(term))
