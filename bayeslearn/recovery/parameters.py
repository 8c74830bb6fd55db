"""Parameter recovery: simulate with known values, fit, and compare."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from bayeslearn.catalogue.configure import as_model
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.classical.space import check_individual
from bayeslearn.display import Displayed
from bayeslearn.errors import check_share, unknown
from bayeslearn.recovery.accuracy import KEYS, accuracy, trade_offs
from bayeslearn.recovery.estimates import estimate_true_values, prior_variances
from bayeslearn.recovery.experiment import size_of
from bayeslearn.recovery.replicates import Check, Replicates
from bayeslearn.recovery.truth import TruthSource

METHOD_NAMES = {"bayes": "hierarchical Bayes", "ml": "maximum likelihood"}
LEVEL_NAMES = {"group": "the group's values", "individual": "differences between people"}
_METHODS = ("bayes", "ml", "both")


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Displayed):
    """How well one model's parameters came back from simulated experiments."""

    model: Model
    design: str
    truth: str
    interval: float
    size: tuple[int, int]  # people, and trials per person
    replicates: Replicates

    @property
    def estimates(self) -> pd.DataFrame:
        """Every true value with its estimate, from converged and unconverged fits alike."""
        return self.replicates.rows

    @cached_property
    def table(self) -> pd.DataFrame:
        """Bias, RMSE, correlation and coverage, each with a 95% interval, and a judgement."""
        return accuracy(self.estimates, self.interval)

    @cached_property
    def trade_offs(self) -> pd.DataFrame:
        """Which errors go together: a row for each pair of quantities."""
        return trade_offs(self.estimates)

    @property
    def findings(self) -> dict[str, list[str]]:
        """For each method and level, what is measured well, roughly and poorly."""
        found = {}
        for (method, level), part in self.table.reset_index().groupby(KEYS[:2], sort=False):
            groups = {
                f"Measured {grade}": part["measured"] == grade
                for grade in ("well", "roughly", "poorly")
            }
            groups["Too few replicates or people to tell"] = part["measured"] == "unclear"
            groups["Intervals miss the true value too often"] = part["undercovered"]
            found[f"{METHOD_NAMES[method]}, {LEVEL_NAMES[level]}"] = [
                f"{words}: {', '.join(part['quantity'][chosen])}."
                for words, chosen in groups.items()
                if chosen.any()
            ]
        return found

    @property
    def verdict(self) -> str:
        return "\n".join(f"By {about}. {' '.join(x)}" for about, x in self.findings.items())

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield f"Recovery of {self.model.name} on simulated data: {self.design}"
        yield from (str(self.replicates), self.verdict)
        yield self.table[["bias", "rmse", "correlation", "coverage", "measured"]].round(3)


def recover(
    model: str | Model,
    design: Any,
    replicates: int = 100,
    *,
    method: str = "bayes",
    truth: TruthSource = "prior",
    interval: float = 0.9,
    **options: Any,
) -> Recovery:
    """Simulate the design `replicates` times, fit each, and compare estimates with true values.

    Args:
        design: a design's name, or trials whose schedule of cues and outcomes is used.
        method: "bayes", "ml" or "both".
        truth: "prior"; "typical"; a fit, or its path, for draws of its group's values; or a
            mapping such as {"boundary": 1.2, "boundary_spread": 0.1} of group medians, and of
            spreads, effects and reliabilities on the link scale, with typical values for the rest.
        interval: the probability of the posterior intervals whose coverage is counted.

    Options:
        participants, trials: another size for the design; `trials` is per person and session.
        seed: gives the same results wherever the replicates run. By default, that of `out`.
        sampler: settings of `fit`, such as {"draws": 1000}.
        out: a folder that keeps each replicate as it finishes. A rerun goes on from there.
        workers: local processes; by default one per core.
        scheduler: a Dask scheduler's address, or a client, to run on instead.
        progress: whether to show a bar.
        Those of `read_trials`, such as `deadline` and `scale`.
    """
    if method not in _METHODS:
        raise unknown("method", method, _METHODS)
    check_share("interval", interval)
    check = Check([(as_model(model), truth)], design, **options)
    (example,), (values,) = check.examples, check.truths
    if method != "bayes":
        check_individual(example)
    job = partial(estimate_true_values, method, interval, prior_variances(Population(example)))
    finished = check.run("parameter recovery", job, replicates, method=method, interval=interval)
    size = size_of(example.trials)
    return Recovery(example.model, check.design, values.description, interval, size, finished)
