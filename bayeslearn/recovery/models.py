"""Model recovery: simulate from each model, fit them all, and see which one is chosen."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.catalogue.configure import as_model
from bayeslearn.catalogue.model import Model
from bayeslearn.classical.maximum_likelihood import of_fit
from bayeslearn.display import Displayed
from bayeslearn.errors import InputError, unknown
from bayeslearn.recovery.replicates import Check, Replicate, Replicates
from bayeslearn.recovery.truth import NAMED, Simulation, TruthSource
from bayeslearn.recovery.uncertainty import proportion

CRITERIA = ("loo", "waic", "bic")
NO_CHOICE = "(none)"
_HIGH_PARETO_K = 0.7


@dataclass(frozen=True, eq=False, repr=False)
class ModelRecovery(Displayed):
    """Which model each criterion chose, when the model that made the data was known."""

    models: tuple[Model, ...]
    design: str
    truth: dict[str, str]
    replicates: Replicates

    @property
    def scores(self) -> pd.DataFrame:
        """Each fit's `loo` and `waic`, as ELPDs, and its `bic` summed over people."""
        return self.replicates.rows

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @cached_property
    def choices(self) -> pd.DataFrame:
        """For every replicate, the model with the best score by each criterion.

        A replicate that failed, has a tie or lacks a score chooses "(none)".
        """
        keys = ["generating", "replicate"]
        choices = self.replicates.status[keys].assign(**dict.fromkeys(CRITERIA, NO_CHOICE))
        choices = choices.set_index(keys)
        for key, part in () if self.scores.empty else self.scores.groupby(keys):
            for criterion in CRITERIA:
                scores = part[criterion].to_numpy(float) * (-1 if criterion == "bic" else 1)
                if len(best := part["fitted"][scores == scores.max()]) == 1:
                    choices.loc[key, criterion] = best.iloc[0]
        return choices.reset_index()

    def _counts(self, criterion: str) -> pd.DataFrame:
        if criterion not in CRITERIA:
            raise unknown("criterion", criterion, CRITERIA)
        counts = pd.crosstab(self.choices["generating"], self.choices[criterion].rename("chosen"))
        columns = self.names + [NO_CHOICE] * (NO_CHOICE in counts)
        return counts.reindex(index=self.names, columns=columns, fill_value=0)

    def confusion(self, criterion: str = "loo") -> pd.DataFrame:
        """P(chosen | generating). Rows are generating models, and sum to 1."""
        counts = self._counts(criterion)
        return counts.div(counts.sum(axis=1), axis=0)

    def inversion(self, criterion: str = "loo") -> pd.DataFrame:
        """P(generating | chosen), if all were equally likely beforehand. Columns sum to 1."""
        counts = self._counts(criterion)
        return counts / counts.sum()

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every cell of both matrices for each criterion, with 95% intervals."""
        rows = []
        for criterion in CRITERIA:
            counts = self._counts(criterion)
            for cell, count in counts.stack().items():
                totals = counts.loc[cell[0]].sum(), counts[cell[1]].sum()
                shares = [x for total in totals for x in proportion(count / max(total, 1), total)]
                rows.append((criterion, *cell, count, *shares))
        names = [
            f"{x}{end}" for x in ("confusion", "inversion") for end in ("", "_lower", "_upper")
        ]
        return pd.DataFrame(rows, columns=["criterion", "generating", "chosen", "count", *names])

    @property
    def findings(self) -> list[str]:
        found = []
        for criterion in CRITERIA:
            counts = self._counts(criterion)
            hits = (f"{x} in {counts.loc[x, x]} of {counts.loc[x].sum()}" for x in self.names)
            undecided = counts[NO_CHOICE].sum() if NO_CHOICE in counts else 0
            rest = f" It chose no model in {undecided}." if undecided else ""
            found.append(
                f"{criterion.upper()} found the generating model: {'; '.join(hits)}.{rest}"
            )
        return found

    @property
    def verdict(self) -> str:
        return "\n".join(self.findings)

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield from (f"Model recovery on simulated data: {self.design}", str(self.replicates))
        yield self.verdict


def recover_models(
    models: Iterable[str | Model],
    design: Any,
    replicates: int = 50,
    *,
    truth: str | Mapping[str, TruthSource] = "prior",
    **options: Any,
) -> ModelRecovery:
    """Simulate `replicates` experiments from each model, and fit every model to each.

    `truth` is "prior", "typical", or a mapping from each model's name to anything that `recover`
    takes as its truth. The options are those of `recover`.
    """
    rivals = tuple(map(as_model, [models] if isinstance(models, str | Model) else models))
    names = [model.name for model in rivals]
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError("Model recovery needs two or more models, each with a name of its own.")
    if len({model.kind for model in rivals}) > 1:
        raise InputError("These models explain different kinds of response, so none can be chosen.")
    if isinstance(truth, str) and truth in NAMED:
        truth = dict.fromkeys(names, truth)
    if not isinstance(truth, Mapping) or set(truth) != set(names):
        raise InputError(
            f"truth must be 'prior', 'typical', or have an entry for each of {', '.join(names)}."
        )
    check = Check([(model, truth[model.name]) for model in rivals], design, **options)
    finished = check.run("model recovery", partial(_scores, check.models), replicates)
    described = {name: x.description for name, x in zip(names, check.truths, strict=True)}
    return ModelRecovery(check.models, check.design, described, finished)


def _scores(rivals: Iterable[Model], simulation: Simulation, replicate: Replicate) -> pd.DataFrame:
    rows = []
    for model in rivals:
        fit = replicate.fit(model, simulation.trials)
        with replicate.fitting():
            terms, individual = fit.trial_terms, of_fit(fit, cores=1)
        rows.append(
            {
                "fitted": model.name,
                "loo": terms["elpd_loo"].values.sum(),
                "waic": (terms["lppd"] - terms["p_waic"]).values.sum(),
                "bic": np.nan if individual is None else individual["bic"].sum(),
                "high_pareto_k": int((terms["pareto_k"] > _HIGH_PARETO_K).sum()),
                "converged": fit.diagnostics.ok,
            }
        )
    return pd.DataFrame(rows)
