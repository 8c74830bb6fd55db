"""A model's predictions beside the data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.display import Displayed
from bayeslearn.errors import unknown

VALUES = ("observed", "predicted", "lower", "upper")
INTERVAL = 0.95
POSTERIOR, PRIOR, MAXIMUM_LIKELIHOOD = "posterior", "prior", "maximum likelihood"


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Displayed):
    """Made by `predict`. In `data`, each checked statistic has a first dimension `value`: what
    was observed, and the mean and central 95% of the simulations."""

    data: xr.Dataset

    @property
    def model(self) -> str:
        return self.data.attrs["model"]

    @property
    def kind(self) -> str:
        return self.data.attrs["kind"]

    @property
    def draws(self) -> int:
        return int(self.data.attrs["draws"])

    @property
    def simulated(self) -> bool:
        """Whether the "observed" trials were themselves simulated."""
        return bool(self.data.attrs["simulated"])

    @property
    def one_step_ahead(self) -> bool:
        """Whether each trial was predicted from the person's real earlier choices and payoffs."""
        return bool(self.data.attrs["one_step_ahead"])

    @property
    def accuracy(self) -> str:
        """The statistic of correct choices. Where none is correct, A stands in."""
        return next((x for x in ("chose_likelier", "chose_better") if x in self.data), "chose_a")

    @property
    def origin(self) -> str:
        """Of the parameters: the posterior, the prior or maximum likelihood."""
        return self.data.attrs["parameters"]

    @property
    def from_posterior(self) -> bool:
        return self.origin == POSTERIOR

    @property
    def tag(self) -> str:
        return {POSTERIOR: "", PRIOR: "prior", MAXIMUM_LIKELIHOOD: "ML"}[self.origin]

    @property
    def label(self) -> str:
        remarks = [self.tag] * bool(self.tag) + ["one step ahead"] * self.one_step_ahead
        return f"{self.model} ({', '.join(remarks)})" if remarks else self.model

    @property
    def statistics(self) -> tuple[str, ...]:
        return tuple(str(name) for name, x in self.data.items() if "value" in x.dims)

    @property
    def misfit(self) -> pd.Series:
        """By participant, worst first: the root mean square of how many SDs their own statistics
        lie from the simulations. It is about 1 or less for a person whom the model describes."""
        return self.data["misfit"].to_series().dropna().sort_values(ascending=False, kind="stable")

    def table(self, statistic: str | None = None) -> pd.DataFrame:
        """One statistic with a row per cell; by default, all of those that describe the group."""
        if statistic is None:
            names = [x for x in self.statistics if "participant" not in self.data[x].dims]
            tables = [self.table(name).assign(statistic=name) for name in names]
            joined = pd.concat(tables, ignore_index=True)
            cells = [column for column in joined if column not in ("statistic", *VALUES)]
            return joined[["statistic", *cells, *VALUES]]
        if statistic not in self.statistics:
            raise unknown("statistic", statistic, self.statistics)
        values = self.data[statistic]
        table = pd.DataFrame(values.values.reshape(len(VALUES), -1).T, columns=list(VALUES))
        if dims := [str(dim) for dim in values.dims[1:]]:
            table.index = pd.MultiIndex.from_product([values[d].values for d in dims], names=dims)
        return table.dropna(how="all").reset_index(drop=not dims)

    def same_data(self, other: Prediction) -> bool:
        """Whether both are checked against the same observations, grouped in the same way."""
        if set(self.statistics) != set(other.statistics):
            return False
        pairs = ((self.data[name][0], other.data[name][0]) for name in self.statistics)
        return all(
            mine.shape == theirs.shape and np.allclose(mine, theirs, equal_nan=True)
            for mine, theirs in pairs
        )

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield f"Prediction of {self.label}, from {self.draws} simulations"
        yield f"Statistics: {', '.join(self.statistics)}"
