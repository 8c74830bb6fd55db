"""Scores and checks of held-out trials. They are kept with the fits, so a report needs no file."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.errors import InputError
from bayeslearn.figures.check_plates import overlaid
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.new_trials import NewTrials, bind_new
from bayeslearn.prediction.checks import check_new
from bayeslearn.prediction.new_data import log_densities
from bayeslearn.prediction.result import Prediction
from bayeslearn.report.findings import HeldOut
from bayeslearn.results.result import Fit
from bayeslearn.status import UNSCORED

_SCORES, _CHECKS = "held_out_scores", "held_out_prediction"
_KEYS = ["participant", "new_participant", "row"]


def unseen(fit: Likelihood, data: Any) -> NewTrials:
    """With any trials that were fitted left unscored."""
    new = bind_new(fit, data)
    status = new.likelihood.trials.status.copy()
    status[new.places[new.is_fitted]] = UNSCORED
    if (status == UNSCORED).all():
        raise InputError(f"{new.given.source} has no responses besides those that are fitted.")
    trials = replace(new.likelihood.trials, status=status)
    return replace(new, likelihood=Likelihood(fit.model, trials, fit))


def hold_out(fit: Fit, data: Any, checks: bool = True) -> bool:
    """Replace the fit's held-out results with those of `data`, if any. Whether it has changed."""
    had = [fit.analyses.pop(name) for name in (_SCORES, _CHECKS) if name in fit.analyses]
    if data is None:
        return bool(had)
    new = unseen(fit.likelihood, data)
    given, scored = new.given, new.likelihood.trials.scored[new.places]
    columns = {
        "participant": np.array(given.participants, object)[given.person],
        "new_participant": new.fitted_as[given.person] < 0,
        "row": given.row if given.line is None else given.line,
        "score": log_densities(fit, new),
    }
    variables = {name: ("trial", x[scored]) for name, x in columns.items()}
    fit.analyses[_SCORES] = xr.Dataset(variables, attrs={"source": given.source})
    if checks:
        fit.analyses[_CHECKS] = check_new(fit, new)
    return True


def gathered(fits: list[Fit]) -> HeldOut | None:
    """Of the fits that have the same held-out trials as the first that has any."""
    kept = {fit.model.name: fit.analyses for fit in fits if _SCORES in fit.analyses}
    if not kept:
        return None
    first = next(iter(kept.values()))[_SCORES]
    kept = {name: x for name, x in kept.items() if x[_SCORES][_KEYS].identical(first[_KEYS])}
    index = pd.MultiIndex.from_frame(first[_KEYS].to_dataframe())
    scores = pd.DataFrame({name: x[_SCORES]["score"].values for name, x in kept.items()}, index)
    predictions = [Prediction(x[_CHECKS]) for x in kept.values() if _CHECKS in x]
    plates = list(overlaid(predictions))
    return HeldOut(first.attrs["source"], scores.rename_axis(columns="model"), plates)
