"""What a parameter varies with: from a formula over columns to design matrices.

A formula joins column names with `+` and `*`; `C(name)` reads numbers as levels. Factors get
orthonormal sum-to-zero contrasts and covariates are standardised, so the intercept is the
average level and no level is favoured by the prior. The design-matrix library only ever sees
placeholder names, so no text of the user's is evaluated.
"""

import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.limits import within_limit
from bayeslearn.errors import InputError

MOST_LEVELS, MOST_CONDITIONS = 50, 200  # of a factor, and of a formula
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


@dataclass(frozen=True, eq=False)
class Level:
    """A named combination of the variables in one term, with all others at their average."""

    term: str
    label: str
    group_weights: np.ndarray  # over the parameter's group coefficients
    own_weights: np.ndarray | None  # over a person's coefficients, if all variables are within
    alone: str = ""  # the participant, if no other one is in this condition


@dataclass(frozen=True, eq=False)
class Effects:
    """A person has an intercept and a coefficient for each row of `within`. Group coefficient g
    adds `between[person, g]` times its value to the centre of their coefficient `target[g]`."""

    within: np.ndarray  # (coefficient - 1, trial)
    within_labels: tuple[str, ...]
    between: np.ndarray
    target: np.ndarray
    group_labels: tuple[str, ...]
    levels: tuple[Level, ...] = ()


def no_effects(trials: CodedTrials) -> Effects:
    people = len(trials.participants)
    return Effects(np.empty((0, len(trials))), (), np.ones((people, 1)), np.zeros(1, int), ("",))


def read_effects(name: str, formula: str, trials: CodedTrials, used: np.ndarray) -> Effects:
    """The design of parameter `name`. It needs a value of each variable on the `used` trials."""
    texts = [formula] if formula in trials.table else formula.split("+")
    products = [[text] if text in trials.table else re.split("[*:]", text) for text in texts]
    products = [list(dict.fromkeys(part.strip() for part in parts)) for parts in products]
    order = list(dict.fromkeys(itertools.chain(*products)))
    variables = {text: _variable(name, text, trials, used) for text in order}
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
    # Between-person variables shift the centre of the coefficient of a term's within part.
    parts = [
        (tuple(v for v in term if not v.between), tuple(v for v in term if v.between))
        for term in terms
    ]
    observed = {v: v.values for v in variables.values()}
    within = {part: _columns(part, observed) for part, _ in parts}
    labels = {part: _labels(part, columns.shape[1]) for part, columns in within.items()}
    starts = dict(zip(within, np.cumsum([0, *map(len, labels.values())]), strict=False))
    per_person = {
        v: pd.Series(x).groupby(trials.person).first().values for v, x in observed.items()
    }

    between, target, group_labels = [], [], []
    for own, others in parts:
        columns = _columns(others, per_person)
        for i, own_label in enumerate(labels[own]):
            for column, label in zip(columns.T, _labels(others, columns.shape[1]), strict=True):
                between.append(column)
                target.append(starts[own] + i)
                group_labels.append(" × ".join(filter(None, (own_label, label))))

    design = np.hstack(list(within.values()))
    full = np.array(between).T[trials.person] * design[:, target]
    if np.linalg.matrix_rank(full.T @ full, hermitian=True, rtol=1e-9) < len(target):
        raise InputError(
            f"{trials.source}: the effects on {name} ({formula}) cannot be told apart, because "
            "some columns are confounded or a combination of levels never occurs."
        )
    levels = [_levels(tuple(variables[x] for x in texts), parts, trials) for texts in products]
    return Effects(
        np.ascontiguousarray(design[:, 1:].T),
        tuple(itertools.chain(*labels.values()))[1:],
        np.array(between).T,
        np.array(target),
        tuple(group_labels),
        tuple({level.label: level for level in itertools.chain(*levels)}.values()),
    )


def _variable(parameter: str, text: str, trials: CodedTrials, used: np.ndarray) -> _Variable:
    forced = None if text in trials.table else re.fullmatch(r"C\((.*)\)", text)
    name = forced[1].strip() if forced else text
    column = trials.column(name, f"for an effect on {parameter}:")
    where = f"{trials.source}: column {name!r}, which {parameter} varies with,"
    absent = column.isna().to_numpy() | column.isin([np.inf, -np.inf]).to_numpy()
    if (absent & used).any():
        row = _whose(trials, absent & used)
        raise InputError(f"{where} has no value in {row}. Fill it in, or drop the effect.")

    codes, distinct = pd.factorize(column.mask(absent), sort=True)
    if len(distinct) < 2:
        raise InputError(f"{where} has only one value.")
    if not forced and name not in _FACTOR_ROLES:
        _check_numbers(where, name, codes, distinct, trials)
    between = bool(column.groupby(trials.person).nunique().max() == 1)
    numeric = pd.api.types.is_numeric_dtype(column) and len(distinct) > 2
    if numeric and not forced and name not in _FACTOR_ROLES:
        numbers = column.mask(absent).astype(float)
        sample = numbers.groupby(trials.person).first() if between else numbers
        mean, sd = sample.mean(), sample.std(ddof=0)
        levels = (f"{mean:.4g} (mean)", f"{mean + sd:.4g} (+1 SD)")
        return _Variable(name, ((numbers - mean) / sd).to_numpy(), levels, False, between)
    if len(distinct) > MOST_LEVELS:
        raise InputError(
            f"{where} has {len(distinct)} levels; the limit is {MOST_LEVELS}. "
            "A covariate must hold numbers only."
        )
    labels = tuple(f"{x:g}" if isinstance(x, float) else str(x) for x in distinct)
    return _Variable(name, np.where(codes < 0, np.nan, codes), labels, True, between)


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


def _columns(term: tuple[_Variable, ...], values: dict[_Variable, Any]) -> np.ndarray:
    """The columns of one interaction. A missing value stands for the variable's average."""
    from formulaic import model_matrix  # slow to import, and most models have no effects

    count = len(next(iter(values.values())))
    if not term:
        return np.ones((count, 1))
    coded = {}
    for i, variable in enumerate(term):
        x = np.asarray(values[variable], dtype=float)
        if variable.is_factor:
            # Scaled so that the difference between any two levels has a coefficient's variance.
            contrasts = -helmert(len(variable.levels)).T / np.sqrt(2)
            coded[f"x{i}"] = contrasts[np.nan_to_num(x).astype(int)] * ~np.isnan(x)[:, None]
        else:
            coded[f"x{i}"] = np.nan_to_num(x)
    frame = pd.DataFrame(index=range(count))
    return np.asarray(model_matrix(f"0 + {':'.join(coded)}", frame, context=coded), dtype=float)


def _labels(term: tuple[_Variable, ...], count: int) -> list[str]:
    name = " × ".join(variable.name for variable in term)
    return [name] if count == 1 else [f"{name} {i + 1}" for i in range(count)]


def _levels(product: tuple[_Variable, ...], parts: list, trials: CodedTrials) -> list[Level]:
    grid = np.array(list(itertools.product(*(range(len(v.levels)) for v in product))))
    everything = {v for own, others in parts for v in (*own, *others)}
    values = {v: np.full(len(grid), np.nan) for v in everything} | dict(
        zip(product, grid.T, strict=True)
    )
    within = {own: _columns(own, values) for own, _ in parts}
    group = np.hstack(
        [
            (within[own][:, :, None] * _columns(others, values)[:, None, :]).reshape(len(grid), -1)
            for own, others in parts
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
