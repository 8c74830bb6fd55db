"""Work out all that a report shows of one experiment. What is slow is kept with the fits."""

import itertools
from collections.abc import Callable
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.classical import maximum_likelihood
from bayeslearn.classical.evidence import bic_evidence
from bayeslearn.classical.nesting import compare_quantile_fits
from bayeslearn.classical.quantile_fit import QuantileFit
from bayeslearn.comparison.compare import compare
from bayeslearn.data.ledger import ledger, unscored_rows
from bayeslearn.data.scales import heaping
from bayeslearn.errors import InputError
from bayeslearn.figures.plates import for_experiment
from bayeslearn.figures.style import Plate
from bayeslearn.prediction.checks import predict
from bayeslearn.prediction.result import INTERVAL, Prediction
from bayeslearn.prediction.tables import block_table
from bayeslearn.prediction.trajectories import beside, input_columns, trajectories
from bayeslearn.report.findings import Findings
from bayeslearn.results.result import Fit
from bayeslearn.results.storage import saved_trials
from bayeslearn.study.folder import Entry
from bayeslearn.study.held_out import gathered
from bayeslearn.study.schema import Analyses

_CLEAR_EXCESS = 2  # SDs


def analyse(
    entry: Entry,
    fits: list[Fit],
    quantile_fits: list[QuantileFit],
    wanted: Analyses,
    cores: int | None,
) -> Findings:
    trials, absences = fits[0].trials, list[str]()

    def each[T](asked: bool, what: str, work: Callable[[Fit], T | None]) -> dict[str, T]:
        found = {}
        for fit in fits if asked else ():
            try:
                found[fit.model.name] = work(fit)
            except InputError as error:  # a saved fit does not hold a user's learner's code
                absences.append(f"There are no {what} for {fit.model.name}. {error}")
        return {name: value for name, value in found.items() if value is not None}

    criteria = wanted.model_dump(exclude={"predictions", "trajectories"})
    comparison = compare(fits, cores=cores, **criteria)
    ml = each(wanted.bic, "maximum-likelihood fits", lambda x: maximum_likelihood.of_fit(x, cores))
    predictions = each(wanted.predictions, "predictive checks", predict)
    tests = {"group": compare_quantile_fits(quantile_fits)} if quantile_fits else {}
    if quantile_fits and all(fit.people for fit in quantile_fits):
        tests["individual"] = compare_quantile_fits(quantile_fits, "individual")
    headline = comparison
    rounded = [fit for fit in fits if "rounding" in fit.model.parameters()]
    if heaping(trials) and 0 < len(rounded) < len(fits):
        headline = compare(rounded, cores=cores, **criteria)
    plates = for_experiment(list(predictions.values()), fits, comparison, quantile_fits, ml)
    return Findings(
        name=entry.name,
        description=entry.description,
        origin=entry.origin,
        trials=trials,
        ledger=ledger(trials),
        unscored=unscored_rows(trials, censored=True),
        behaviour=block_table(trials),
        comparison=comparison,
        headline=headline,
        key_check=_most_telling(plates, predictions.get(headline.table.index[0])),
        predictions=predictions,
        held_out=gathered(fits),
        trajectories=each(wanted.trajectories, "trajectories", _trajectories),
        maximum_likelihood=ml,
        bic_evidence=list(itertools.starmap(bic_evidence, itertools.combinations(ml.values(), 2))),
        quantile_fits=quantile_fits,
        quantile_tests=tests,
        plates=plates,
        absences=absences,
    )


def _most_telling(plates: list[Plate], leader: Prediction | None) -> Plate | None:
    """The check that the leading model clearly fails worst or, if it fails none, the first."""
    if leader is None:
        return None

    def excess(plate: Plate) -> float:
        """Of observations outside their intervals, in binomial SDs."""
        cells = leader.table(plate.statistic).dropna(subset=["observed", "lower"])
        inside = cells["observed"].between(cells["lower"], cells["upper"]).sum()
        sd = np.sqrt(max(len(cells), 1) * INTERVAL * (1 - INTERVAL))
        return max((INTERVAL * len(cells) - inside) / sd, _CLEAR_EXCESS)

    checks = (x for x in plates if x.topic == "checks" and x.statistic in leader.statistics)
    return max((x for x in checks if leader.model in x.overlaid), key=excess, default=None)


def _trajectories(fit: Fit) -> pd.DataFrame:
    """In the input's row order, after the columns that a saved fit keeps."""
    if "trajectories" not in fit.analyses:
        # A signal can be named after an option, and a variable's name cannot hold a slash.
        signals = trajectories(fit).items()
        columns = {quote(str(x), ""): ("input row", v.to_numpy(np.float32)) for x, v in signals}
        fit.analyses["trajectories"] = xr.Dataset(columns)
    trials = saved_trials(fit.model, fit.trials)
    roles = [x for x in ("participant", "run", "block", "trial", "cue") if x in trials.roles]
    names = [x for x in (trials.file_column, *roles, *trials.table) if x and x != "reason"]
    rows = trials.input_index[trials.row].to_numpy() if trials.line is None else trials.line
    own = input_columns(trials, names).rename(columns={"row": "row_input"})
    own = beside(trials.aligned({"row": rows}), own).reset_index(drop=True).convert_dtypes()
    kept = {unquote(str(x)): v.values for x, v in fit.analyses["trajectories"].items()}
    return beside(own, pd.DataFrame(kept))
