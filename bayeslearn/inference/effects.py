"""What a parameter varies with: from a formula over columns to design matrices.

A formula joins column names with `+` and `*`; `C(name)` reads numbers as levels. Factors get
orthonormal sum-to-zero contrasts and covariates are standardised, so the intercept is the
average level and no level is favoured by the prior. No text of the user's is evaluated.
"""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import helmert, khatri_rao

from bayeslearn.catalogue.formulas import column_of, covers, split_effect
from bayeslearn.catalogue.model import Model
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.limits import within_limit
from bayeslearn.data.wording import listed
from bayeslearn.errors import InputError, unknown

MOST_LEVELS, MOST_CONDITIONS = 50, 200  # of a factor, and of a formula
MOST_SESSIONS = 10
_FACTOR_ROLES = ("block", "run", "cue", "participant")
# What questionnaires and statistics packages write for "no answer".
_MISSING_CODE = r"-1|-?9+|-(7{2,}|8{2,})|7{3,}|8{3,}|-?9{2,}[78]"


@dataclass(frozen=True, eq=False)
class _Variable:
    name: str
    values: np.ndarray  # per trial: a level's index, or a standard score; NaN where irrelevant
    levels: tuple[str, ...]
    is_factor: bool
    between: bool  # the same on all of each person's trials
    mean: float = 0.0  # of a covariate, in the file's units
    sd: float = 1.0


@dataclass(frozen=True, eq=False)
class Level:
    """A named combination of the variables in one term, with all others at their average."""

    term: str
    label: str
    group_weights: np.ndarray  # over the parameter's group coefficients
    own_weights: np.ndarray | None  # over a person's coefficients, if all variables are within
    alone: str = ""  # the participant, if no other one is in this condition


@dataclass(frozen=True, eq=False)
class Difference:
    """An effect as papers report it: of a factor's level against its first, of one SD of a
    covariate, or of their product."""

    term: str
    label: str
    group_weights: np.ndarray
    sd: float  # of its covariates, multiplied together; NaN if it has none


@dataclass(frozen=True, eq=False)
class Effects:
    """A person has an intercept and a coefficient for each row of `within`. Group coefficient g
    adds `between[person, g]` times its value to the centre of their coefficient `target[g]`."""

    within: np.ndarray  # (coefficient - 1, trial)
    between: np.ndarray
    target: np.ndarray
    # A factor of three levels or more has several coefficients, with one term and numbered labels.
    within_labels: tuple[str, ...] = ()
    within_terms: tuple[str, ...] = ()
    group_labels: tuple[str, ...] = ("",)
    group_terms: tuple[str, ...] = ("",)
    levels: tuple[Level, ...] = ()
    own_levels: tuple[Level, ...] = ()  # the conditions that one person can be in
    sessions: tuple[Level, ...] = ()  # of a retest; they take a person's first coefficients
    differences: tuple[Difference, ...] = ()
    variables: tuple[_Variable, ...] = ()

    @property
    def is_between(self) -> bool:
        return any(variable.between for variable in self.variables)

    def estimated(self, name: str) -> tuple[list[str], np.ndarray]:
        """The labels of a person's point estimates, and their weights on the coefficients."""
        weights = np.array([x.own_weights for x in self.levels]) if self.levels else np.eye(1)
        return [f"{name}[{level.label}]" for level in self.levels] or [name], weights


type _Term = tuple[_Variable, ...]


def no_effects(trials: CodedTrials) -> Effects:
    people = len(trials.participants)
    return Effects(np.empty((0, len(trials))), np.ones((people, 1)), np.zeros(1, int))


def read_effects(
    model: Model, name: str, trials: CodedTrials, used: np.ndarray, like: Effects | None = None
) -> Effects:
    """The design of parameter `name`. It needs a value of each variable on the `used` trials."""
    retest = model.retest if name in model.retested else None
    products = _products(model.effects.get(name), retest, trials)
    order = list(dict.fromkeys(itertools.chain(*products)))
    known = dict(zip(order, like.variables, strict=True)) if like else {}
    variables = {x: _variable(name, x, trials, used, x == retest, known.get(x)) for x in order}
    if retest and variables[retest].between:
        raise InputError(f"{trials.source}: nobody has trials in more than one {retest!r}.")
    sessions = len(variables[retest].levels) if retest else 0
    within_limit(f"Column {retest!r}", sessions, MOST_SESSIONS, "sessions", "Keep fewer.")
    conditions = sum(math.prod(len(variables[x].levels) for x in some) for some in products)
    remedy = "Cross fewer columns: + adds effects without their interaction."
    within_limit(f"The effects on {name}", conditions, MOST_CONDITIONS, "conditions", remedy)
    terms = [
        tuple(variables[text] for text in subset)
        for subset in dict.fromkeys(
            subset
            for parts in products
            for size in range(len(parts) + 1)
            for subset in itertools.combinations(sorted(parts, key=order.index), size)
        )
    ]
    observed = {v: v.values for v in variables.values()}
    within = {own: _columns(own, observed) for own, _ in map(_parts, terms)}
    labels = {own: _labels(own, columns.shape[1]) for own, columns in within.items()}
    starts = dict(zip(within, np.cumsum([0, *map(len, labels.values())]), strict=False))
    person = trials.person
    per_person = {v: pd.Series(x).groupby(person).first().values for v, x in observed.items()}

    _check_named(model, name, terms, len(trials.participants) > 1 or like is not None)
    free = [x for x in terms if not any(covers(y, name, _name(x)) for y in model.null_effects)]
    between, target, group_labels, group_terms = [], [], [], []
    for term in free:
        own, others = _parts(term)
        columns = _columns(others, per_person)
        for i, own_label in enumerate(labels[own]):
            for column, label in zip(columns.T, _labels(others, columns.shape[1]), strict=True):
                between.append(column)
                target.append(starts[own] + i)
                group_labels.append(" × ".join(filter(None, (own_label, label))))
                group_terms.append(_name(term))

    design = np.hstack(list(within.values()))
    full = np.array(between).T[trials.person] * design[:, target]
    if not like and np.linalg.matrix_rank(full.T @ full, hermitian=True, rtol=1e-9) < len(target):
        raise InputError(
            f"{trials.source}: the effects on {name} ({model.formulas[name]}) cannot be told "
            "apart, because some columns are confounded or a combination of levels never occurs."
        )

    def levels(crossings: list[_Term]) -> tuple[Level, ...]:
        found = (x for some in crossings if some for x in _levels(some, terms, free, trials))
        return tuple({level.label: level for level in found}.values())

    crossings = [tuple(variables[text] for text in texts) for texts in products]
    return Effects(
        within=np.ascontiguousarray(design[:, 1:].T),
        between=np.array(between).T,
        target=np.array(target),
        within_labels=tuple(itertools.chain(*labels.values()))[1:],
        within_terms=tuple(_name(own) for own in labels for _ in labels[own])[1:],
        group_labels=tuple(group_labels),
        group_terms=tuple(group_terms),
        levels=levels(crossings),
        own_levels=levels([_parts(some)[0] for some in crossings]),
        sessions=levels(crossings[:1]) if retest else (),
        differences=tuple(x for term in free[1:] for x in _differences(term, levels([term]))),
        variables=tuple(variables.values()),
    )


def _products(formula: str | None, retest: str | None, trials: CodedTrials) -> list[list[str]]:
    """The columns that each part of a formula crosses, after the sessions of a retest."""
    texts = [] if formula is None else [formula] if formula in trials.table else formula.split("+")
    products = [[text] if text in trials.table else re.split("[*:]", text) for text in texts]
    products = [[x if x in trials.table else x.strip() for x in some] for some in products]
    if retest:
        products = [[retest if column_of(x) == retest else x for x in some] for some in products]
        products.insert(0, [retest])
    return [list(dict.fromkeys(some)) for some in products]


def _parts(term: _Term) -> tuple[_Term, _Term]:
    """Its between-person variables, given second, shift the centre of the others' coefficient."""
    return tuple(v for v in term if not v.between), tuple(v for v in term if v.between)


def _name(term: _Term) -> str:
    return " × ".join(variable.name for variable in itertools.chain(*_parts(term)))


def _check_named(model: Model, name: str, terms: list[_Term], is_group: bool) -> None:
    """Refuse a prior or a fixed value that would not do what it says."""
    for label in (*model.effect_priors, *model.null_effects):
        if (split_effect(label) or [""])[0] != name:
            continue
        named = [term for term in terms if covers(label, name, _name(term))]
        prior = model.effect_priors.get(label, {})
        if not named:
            raise unknown("effect", label, (f"{name}_effect[{_name(x)}]" for x in terms[1:]))
        if label in model.null_effects and not is_group:
            raise InputError(f"One participant has no group to fix {label} for. Drop the effect.")
        if prior.get("median") and any(len(v.levels) > 2 for term in named for v in term):
            raise InputError(f"{label} has several coefficients, so its prior's median must be 0.")
        has_spread = (all(not v.between for v in x) and _name(x) != model.retest for x in named)
        if "spread" in prior and (name in model.shared or not any(has_spread)):
            raise InputError(f"{label} has no spread of its own. Give its prior a median or an sd.")


def _variable(
    parameter: str,
    text: str,
    trials: CodedTrials,
    used: np.ndarray,
    is_session: bool,
    like: _Variable | None,
) -> _Variable:
    name = text if text in trials.table else column_of(text)
    is_factor = is_session or name != text or name in _FACTOR_ROLES
    column = trials.column(name, f"for an effect on {parameter}:")
    where = f"{trials.source}: column {name!r}, which {parameter} varies with,"
    absent = column.isna().to_numpy() | column.isin([np.inf, -np.inf]).to_numpy()
    _check_present(where, name, absent, used, trials)

    codes, distinct = pd.factorize(column.mask(absent), sort=True)
    if len(distinct) < 2 and not like:
        raise InputError(f"{where} has only one value.")
    if not is_factor and not (like and like.is_factor):
        _check_numbers(where, name, codes, distinct, trials)
    between = bool(column.groupby(trials.person).nunique().max() == 1)
    if like and like.between and not between:
        raise InputError(f"{where} changes within a person. In the fitted trials it did not.")
    numeric = pd.api.types.is_numeric_dtype(column)
    if like and not like.is_factor:
        if not numeric:
            raise InputError(f"{where} must hold numbers, as it did in the fitted trials.")
        return replace(like, values=(column.mask(absent).to_numpy(float) - like.mean) / like.sd)
    if numeric and len(distinct) > 2 and not is_factor and not like:
        numbers = column.mask(absent).astype(float)
        sample = numbers.groupby(trials.person).first() if between else numbers
        mean, sd = sample.mean(), sample.std(ddof=0)
        levels = (f"{mean:.4g} (mean)", f"{mean + sd:.4g} (+1 SD)")
        return _Variable(name, ((numbers - mean) / sd).to_numpy(), levels, False, between, mean, sd)
    if len(distinct) > MOST_LEVELS:
        raise InputError(
            f"{where} has {len(distinct)} levels; the limit is {MOST_LEVELS}. "
            "A covariate must hold numbers only."
        )
    labels = tuple(f"{x:g}" if isinstance(x, float) else str(x) for x in distinct)
    if not like:
        return _Variable(name, np.where(codes < 0, np.nan, codes), labels, True, between)
    if new := [label for label in labels if label not in like.levels]:
        raise InputError(f"{where} has {listed(new)}. The fit knows only {listed(like.levels)}.")
    return replace(like, values=np.array([*map(like.levels.index, labels), np.nan])[codes])


def _check_present(
    where: str, name: str, absent: np.ndarray, used: np.ndarray, trials: CodedTrials
) -> None:
    if not (absent & used).any():
        return
    if absent.all():
        raise InputError(
            f"{where} is empty on every trial. If it is in a table of people, name that with "
            "--people FILE (in Python, people=FILE)."
        )
    lacking = np.array(trials.participants)[trials.per_person(~absent) == 0]
    if lacking.size:
        raise InputError(
            f"{where} has no value for {lacking.size} of the {len(trials.participants)} "
            f"participants: {listed(lacking, 20)}. Fill it in, or leave them out with "
            f"--require {name} (in Python, require={name!r})."
        )
    row = _whose(trials, absent & used)
    raise InputError(f"{where} has no value in {row}. Fill it in, or drop the effect.")


def _whose(trials: CodedTrials, marked: np.ndarray) -> str:
    trial = int(marked.argmax())
    return f"{trials.place(trial)} (participant {trials.participants[trials.person[trial]]!r})"


def _check_numbers(
    where: str, name: str, codes: np.ndarray, distinct: pd.Index, trials: CodedTrials
) -> None:
    """One word would turn a covariate into a factor, and one missing code would be its outlier."""
    values = pd.Series(distinct)
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if numbers.isna().all():
        return
    suspect = numbers.isna()
    kind, otherwise = "which is not a number", f"If the values are levels, write C({name})."
    if not suspect.any():
        whole = numbers[numbers % 1 == 0].map("{:.0f}".format).astype(str)
        suspect = whole.str.fullmatch(_MISSING_CODE).reindex(numbers.index, fill_value=False)
        suspect &= _stands_apart(numbers, numbers[~suspect])
        kind = "which looks like a code for a missing value"
        otherwise = "If it is real, multiply the column by 10, which changes no estimate."
    if suspect.any():
        first = int(suspect.argmax())
        shown = repr(values[first]) if isinstance(values[first], str) else str(values[first])
        raise InputError(
            f"{where} has {shown} in {_whose(trials, codes == first)}, {kind}. Fill in the real "
            f"value, or leave that person out. {otherwise}"
        )


def _stands_apart(numbers: pd.Series, others: pd.Series) -> pd.Series:
    """Further from the others than they are from each other, or negative where none of them is."""
    low, high = others.min(), others.max()
    gap = np.maximum(low - numbers, numbers - high)
    outlying = gap > (high - low) * np.where(numbers.abs() < 10, 3, 1)
    negative = (numbers < 0) & (low >= 0) & (gap > 3 * others.sort_values().diff().median())
    return (outlying | negative) & ((numbers.abs() > 10) | (len(others) > 1))


def _columns(term: _Term, values: dict[_Variable, Any]) -> np.ndarray:
    """The columns of one interaction. A missing value stands for the variable's average."""
    columns = np.ones((1, len(next(iter(values.values())))))
    for variable in term:
        x = np.asarray(values[variable], dtype=float)
        coded = np.nan_to_num(x)[None]
        if variable.is_factor:
            # Scaled so that the difference between any two levels has a coefficient's variance.
            contrasts = -helmert(len(variable.levels)) / np.sqrt(2)
            coded = contrasts[:, coded[0].astype(int)] * ~np.isnan(x)
        columns = khatri_rao(coded, columns)
    return columns.T


def _labels(term: _Term, count: int) -> list[str]:
    name = _name(term)
    return [name] if count == 1 else [f"{name} {i + 1}" for i in range(count)]


def _differences(term: _Term, levels: tuple[Level, ...]) -> Iterator[Difference]:
    """`levels` are the term's own. A covariate's two are one SD apart."""
    weights = np.array([x.group_weights for x in levels])
    weights = weights.reshape(*(len(v.levels) for v in term), -1)
    for axis in range(len(term)):
        weights = np.delete(weights, 0, axis) - weights.take([0], axis)
    sds = [v.sd for v in term if not v.is_factor]
    for cell in np.ndindex(weights.shape[:-1]):
        labels = (
            f"{v.name} ({v.levels[i + 1]} minus {v.levels[0]})" if v.is_factor else v.name
            for v, i in zip(term, cell, strict=True)
        )
        yield Difference(_name(term), " × ".join(labels), weights[cell], math.prod(sds or [np.nan]))


def _levels(
    product: _Term, terms: list[_Term], free: list[_Term], trials: CodedTrials
) -> list[Level]:
    """Of all the `terms`, only the `free` ones have group coefficients."""
    grid = np.array(list(itertools.product(*(range(len(v.levels)) for v in product))))
    values = {v: np.full(len(grid), np.nan) for v in itertools.chain(*terms)}
    values |= zip(product, grid.T, strict=True)
    within = {own: _columns(own, values) for own, _ in map(_parts, terms)}
    group = np.hstack(
        [
            (within[own][:, :, None] * _columns(others, values)[:, None, :]).reshape(len(grid), -1)
            for own, others in map(_parts, free)
        ]
    )
    own_weights = np.hstack(list(within.values()))
    person = trials.person

    def alone(cell: np.ndarray) -> str:
        met = [v.values == i for v, i in zip(product, cell, strict=True) if v.is_factor]
        people = person[np.logical_and.reduce([trials.scored, *met])]
        is_one = people.size and people[0] == people[-1] and len(trials.participants) > 1
        return trials.participants[people[0]] if is_one else ""

    return [
        Level(
            " × ".join(v.name for v in product),
            ", ".join(f"{v.name}={v.levels[i]}" for v, i in zip(product, cell, strict=True)),
            group[row],
            None if any(v.between for v in product) else own_weights[row],
            alone(cell),
        )
        for row, cell in enumerate(grid)
    ]
