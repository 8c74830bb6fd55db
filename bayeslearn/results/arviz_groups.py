"""The groups of a trace beside the posterior, named and ordered as ArviZ needs them."""

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.data.cells import natural_order
from bayeslearn.data.coded import CodedTrials

_ARVIZ_NAMES = {"maxdepth_reached": "reached_max_treedepth", "depth": "tree_depth", "logp": "lp"}


def sample_stats(statistics: xr.Dataset) -> xr.Dataset:
    """nutpie's statistics, under both its own names and ArviZ's."""
    pairs = [*_ARVIZ_NAMES.items(), *map(reversed, _ARVIZ_NAMES.items())]
    return statistics.assign({other: statistics[x] for x, other in pairs if x in statistics})


def observed_data(trials: CodedTrials) -> xr.Dataset:
    observed = {"response": trials.response}
    if trials.kind == "timed-choice":
        observed["rt"] = trials.time
    return by_trial(
        trials, xr.Dataset({name: ("trial", x[trials.scored]) for name, x in observed.items()})
    )


def by_trial(trials: CodedTrials, scored: xr.Dataset) -> xr.Dataset:
    """Values of the scored trials, put in an order that does not depend on the file's.

    ArviZ pairs two fits' trials by position. So `trial` numbers them by participant's label, run's
    label and place in the run. `row` is the place in the input, counted from 0.
    """
    people = np.array(trials.participants)
    runs = trials.table["run"] if "run" in trials.roles else trials.person
    order = np.lexsort((_ranks(runs), _ranks(people)[trials.person]))
    labels = {"trial": order.argsort(), "participant": people[trials.person], "row": trials.row}
    labelled = scored.assign_coords({x: ("trial", v[trials.scored]) for x, v in labels.items()})
    return (
        labelled if labelled.indexes["trial"].is_monotonic_increasing else labelled.sortby("trial")
    )


def _ranks(labels: np.ndarray | pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    keys = [natural_order(str(x)) for x in distinct]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))[codes]
