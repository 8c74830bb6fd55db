"""Other trials, coded as the fitted ones were, and led by any fitted trials that they continue."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.data.cells import cell_text
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.derived import in_sessions
from bayeslearn.data.formats.files import load
from bayeslearn.data.grouping import changes, count_within
from bayeslearn.data.options import Options
from bayeslearn.data.sheet import header_key
from bayeslearn.data.tasks.labels import ascending, in_order
from bayeslearn.data.trials import Trials, as_coded, read_trials
from bayeslearn.data.wording import listed
from bayeslearn.errors import InputError
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.learners.drift_schedule import cue_strength
from bayeslearn.status import UNSCORED

# Roles that a file has only if the fit used them, whatever its headers suggest.
_ONLY_IF_FITTED = ("cue", "rt", "forgone", "loss", "state", "response_2")
_LABELLED = {"cue_labels": ("cues",), "labels": ("offered", "choice", "correct")}


@dataclass(frozen=True, eq=False)
class NewTrials:
    given: CodedTrials
    likelihood: Likelihood  # of those, and of the earlier trials, which teach and are not scored
    places: np.ndarray  # of the given trials in the likelihood's
    fitted_as: np.ndarray  # each person's place in the fit, or -1
    is_fitted: np.ndarray  # which of the given trials the fit has seen


def read_like(fitted: CodedTrials, data: Any, reading: dict[str, Any]) -> Trials | CodedTrials:
    """With the fitted trials' columns, options on offer, scale and time limits."""
    if isinstance(data, CodedTrials):
        return data
    scale, labels, options = fitted.scale, fitted.labels, dict[str, Any]()
    if labels and (fitted.offered >= 0).sum(axis=1).min() == len(labels):
        # A list of columns, such as each option's payoff, follows the order of `labels`.
        stated = data.options.get("labels", ()) if isinstance(data, Trials) else ()
        order = stated if {*stated} == {*labels} else fitted.listed_labels or ascending(labels)
        options |= {} if fitted.roles.get("options") else {"labels": order}
        options |= {} if labels == in_order(labels, None, "") else {"upper": labels[0]}
    limits: dict[str, Any] = {"deadline": fitted.deadline, "rt_window": fitted.rt_window}
    limits |= {"scale": (scale.low, scale.high, scale.step)} if scale else {}
    if isinstance(data, Trials):
        unset = {name: x for name, x in limits.items() if name not in data.options}
        return data.with_options(**({"upper": None} if options else {}) | options | unset)
    plain = Options(encoding=reading.get("encoding"), sheet=reading.get("sheet"))
    headers, columns = set(map(header_key, load(data, plain).headers)), dict[str, Any]()
    for role, used in fitted.roles.items():
        own = [x if header_key(x) in headers else x.removesuffix("_input") for x in used]
        columns |= {role: own} if own and headers >= set(map(header_key, own)) else {}
    columns |= {role: None for role in _ONLY_IF_FITTED if not fitted.roles.get(role)}
    options |= limits | reading
    options["columns"] = columns | reading.get("columns", {})
    return read_trials(data, **options)


def bind_new(fit: Likelihood, data: Any) -> NewTrials:
    """For whatever users may pass as trials with responses."""
    return beside(fit, as_coded(read_like(fit.trials, data, {}), fit.model.kind))


def beside(fit: Likelihood, given: CodedTrials, are_strangers: bool = False) -> NewTrials:
    """`are_strangers` if their identifiers are not those of the fit, even where they look it."""
    fitted, model, given = fit.trials, fit.model, in_sessions(given, fit.model.retest)
    _check_alike(fit, given)
    fitted_as = pd.Index(fitted.participants).get_indexer(pd.Index(given.participants))
    if are_strangers or _has_names(fitted) > _has_names(given):
        fitted_as[:] = -1 if fit.is_group else 0
        are_strangers = True
    if not fit.is_group and (fitted_as < 0).any():
        raise InputError(
            f"The fit is of participant {fitted.participants[0]!r} alone, so it has no group from "
            f"which to predict {listed(np.array(given.participants)[fitted_as < 0].tolist())}."
        )
    learns = model.learner.needs or model.is_sticky or not model.learner.is_built_in
    earlier, is_fitted = np.full(given.run[-1] + 1, -1), np.zeros(len(given), bool)
    old, new = _runs(fitted, model.retest), _runs(given, model.retest)
    for run, (key, rows) in enumerate({} if are_strangers else new.items()):
        if key in old and _repeats(before := old[key], rows):
            is_fitted[rows.index[: len(before)]] = True
        elif key in old and learns and _continues(before, rows, f"{given.source}: {key[0]!r}"):
            earlier[run] = fitted.run[before.index[0]]
    joined, places = _joined(fitted, given, earlier)
    return NewTrials(given, Likelihood(model, joined, fit), places, fitted_as, is_fitted)


def _has_names(trials: CodedTrials) -> bool:
    return bool(trials.roles.get("participant") or trials.file_column)


def _check_alike(fit: Likelihood, given: CodedTrials) -> None:
    fitted, same = fit.trials, set(fit.trials.labels) == set(given.labels)
    differences = {
        "scale": fitted.scale != given.scale,
        "upper category": same and len(given.labels) == 2 and fitted.labels != given.labels,
        "no-go response": same and fitted.no_go != given.no_go,
    }
    if "probability" in fit.model.learner.needs:
        both = np.concatenate([fitted.probability, given.probability])
        apart = np.concatenate([cue_strength(x.probability) for x in (fitted, given)])
        differences["strong and weak cues"] = not np.array_equal(cue_strength(both), apart, True)
    for what in (what for what, differs in differences.items() if differs):
        raise InputError(f"{given.source} and the fitted trials differ in their {what}.")


def _runs(trials: CodedTrials, retest: str | None) -> dict[tuple, pd.DataFrame]:
    """By participant, label and session, in order: what says where each trial stands in its run."""
    table = trials.table
    headers = "participant", "run" if trials.roles.get("run") else None, retest
    names = [table[header] if header else pd.Series("", table.index) for header in headers]
    facts = {
        "block": trials.block,
        "trial": table["trial"] if trials.roles.get("trial") else np.nan,
        "cue": table["cue"].astype(str),
        "response": np.array([*trials.labels, ""])[trials.choice]
        if trials.labels
        else trials.response,
    }
    return {
        tuple(cell_text(x[rows.index[0]]) for x in names): rows
        for _, rows in pd.DataFrame(facts, table.index).groupby(trials.run)
    }


def _repeats(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Whether the new run starts with the fitted one, or with as much of it as it has."""
    count = min(len(old), len(new))
    return old[:count].reset_index(drop=True).equals(new[:count].reset_index(drop=True))


def _continues(old: pd.DataFrame, new: pd.DataFrame, whose: str) -> bool:
    """By the numbers of blocks and trials. A run that counts from its start again is another."""
    both = pd.concat([old, new], ignore_index=True)
    numbers = [x for x in ("block", "trial") if both[x].notna().all()]
    both["order"] = both.groupby(numbers).ngroup() if numbers else 0
    old, new = both[: len(old)], both[len(old) :]
    gaps = new.groupby("cue")["order"].min() - old.groupby("cue")["order"].max()
    # Trials may be counted within each cue.
    if new["order"].min() > old["order"].max() or gaps.min() > 0:
        return True
    if "trial" in numbers and new["order"].min() <= old["order"].min():
        return False
    raise InputError(
        f"{whose} was fitted too, and it is not clear whether learning carries on into these "
        "trials. If it does, put the fitted trials before them, or number both in a column for "
        "trial. If it starts afresh, give them a run label of their own."
    )


def _joined(
    fitted: CodedTrials, given: CodedTrials, earlier: np.ndarray
) -> tuple[CodedTrials, np.ndarray]:
    """Each given run after its `earlier` one among the fitted, if that is not -1."""
    if (earlier < 0).all():
        return given, np.arange(len(given))
    if (fitted.state_labels, fitted.labels_2) != (given.state_labels, given.labels_2):
        raise InputError(f"{given.source} and the fitted trials differ in their second stage.")
    leads_to = pd.Series(np.flatnonzero(earlier >= 0), earlier[earlier >= 0]).reindex(fitted.run)
    run = np.concatenate([leads_to.fillna(-1).to_numpy(int), given.run])
    order = np.argsort(run, kind="stable")[np.count_nonzero(run < 0) :]
    places = np.flatnonzero(order >= len(fitted))
    old: dict[str, Any] = vars(fitted) | {"status": np.full(len(fitted), UNSCORED)}
    changed: dict[str, Any] = {"line": None}
    for name, arrays in _LABELLED.items():
        changed[name] = labels = tuple(dict.fromkeys(getattr(given, name) + old[name]))
        codes = np.array([*map(labels.index, old[name]), -1])
        old |= {x: codes[old[x]] for x in arrays}
    for name, own in vars(given).items():
        if isinstance(own, np.ndarray) and name != "offsets" and old[name] is not None:
            changed[name] = _stacked(old[name], own)[order]
    table = pd.concat([fitted.table, given.table], ignore_index=True).take(order)
    table = table[given.table.columns].reset_index(drop=True)
    lacking = table.columns.difference(fitted.table.columns)  # a saved fit keeps few
    table[lacking] = table[lacking].bfill()
    person = given.person[given.position == 1][run[order]]
    changed |= {
        "offsets": np.searchsorted(person, np.arange(len(given.participants) + 1)),
        "position": count_within(changes(run[order])),
    }
    return replace(given, table=table, **changed), places


def _stacked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """With empty slots added to the narrower."""
    if first.ndim == 1:
        return np.concatenate([first, second])
    shape = len(first) + len(second), max(first.shape[1], second.shape[1])
    both = np.full(shape, np.nan if second.dtype.kind == "f" else -1, second.dtype)
    both[: len(first), : first.shape[1]], both[len(first) :, : second.shape[1]] = first, second
    return both


def taken(trials: CodedTrials, places: np.ndarray) -> CodedTrials:
    """The trials at these rising places, which leave some to everyone."""
    arrays: dict[str, Any] = {
        name: np.searchsorted(places, x) if name == "offsets" else x[places]
        for name, x in vars(trials).items()
        if isinstance(x, np.ndarray)
    }
    return replace(trials, table=trials.table.take(places).reset_index(drop=True), **arrays)
