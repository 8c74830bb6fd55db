"""Leave-one-participant-out: how well the other people predict all of one person's trials.

p(y_i | y_−i) is the marginal likelihood of everyone over that of the others, in which the person's
own coefficients are integrated out (Merkle, Furr and Rabe-Hesketh 2019).
"""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from bayeslearn.comparison.group_posterior import GroupPosterior
from bayeslearn.comparison.neighbours import POINTS, Change, log_ratio
from bayeslearn.engine.bridge import relative_error

_ANALYSIS = "new_participant"


def new_participant_terms(posterior: GroupPosterior) -> xr.Dataset:
    """Each person's `elpd`, its Monte Carlo error `mcse`, `pareto_k` and whether it is `reliable`;
    the attribute `mcse` is that of the sum. Needs two people or more."""
    analyses = posterior.fit.analyses
    # An earlier release, which saved `effective_points`, left high Pareto k as it was.
    is_old = "effective_points" in analyses.get(_ANALYSIS, ()) and posterior.fit.model.has_code
    if _ANALYSIS not in analyses or (is_old and not analyses[_ANALYSIS]["reliable"].all()):
        analyses[_ANALYSIS] = _estimate(posterior)
    return analyses[_ANALYSIS]


def _estimate(posterior: GroupPosterior) -> xr.Dataset:
    people = pd.Index(posterior.fit.trials.participants, dtype=object)
    found = pd.DataFrame([log_ratio(posterior, Change(without=i)) for i in range(len(people))])
    columns = {"elpd": -found["value"], "mcse": found["error"]}
    columns |= {name: found[name] for name in ("pareto_k", "reliable")}
    # Where people have the same draws, errors are summed within each, not taken as independent.
    errors, own = found["error"][found["moved"]].tolist(), ~found["moved"].to_numpy()
    if own.any():
        terms = posterior.at_draws(np.arange(len(posterior.draws)), POINTS)[:, own]
        errors.append(own.sum() * relative_error(softmax(-terms, axis=0).sum(axis=1)))
    return xr.Dataset(
        {name: ("participant", x.to_numpy()) for name, x in columns.items()},
        {"participant": people},
        {"mcse": float(np.linalg.norm(errors))},
    )
