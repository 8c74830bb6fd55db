"""A finished G² fit, as tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.classical.bins import Cells
from bayeslearn.data.coded import CodedTrials
from bayeslearn.display import Displayed


@dataclass(frozen=True, eq=False, repr=False)
class QuantileFit(Displayed):
    """A model fitted to the quantile-averaged group, or to one of its `people`.

    The three tables begin with `probability`, `block`, `response` (the category's label) and
    `modal` (whether it is the likelier category; A at even odds), and end with `observed` and
    `predicted`. Both are for responses within `window`.
    """

    model: Model  # with no lapses
    trials: CodedTrials
    as_published: bool
    window: tuple[float, float]  # seconds
    g2: float
    df: int
    n_parameters: int
    estimates: pd.Series  # on the natural scale, labelled as in `fit_ml`
    bounded: str  # the estimates that are on a bound
    choices: pd.DataFrame  # the response's probability; `n` is the cell's weight in G²
    quantiles: pd.DataFrame  # RTs in seconds, by `quantile`; observed is NaN in sparse cells
    bins: pd.DataFrame  # shares of the cell's `n` trials with an RT from `start` to `end`
    notes: tuple[str, ...] = ()
    people: dict[str, QuantileFit] = field(default_factory=dict)

    def summary(self) -> pd.Series:
        """The estimates, then `g2`, `df`, `n_parameters`, `on_bound` and `bounded`."""
        statistics = {"g2": self.g2, "df": self.df, "n_parameters": self.n_parameters}
        flags = {"on_bound": bool(self.bounded), "bounded": self.bounded}
        return pd.Series(self.estimates.to_dict() | statistics | flags, name=self.model.name)

    @property
    def by_participant(self) -> pd.DataFrame:
        """Each person's `summary`."""
        rows = [person.summary().to_dict() for person in self.people.values()]
        index = pd.Index(list(self.people), name="participant")
        return pd.DataFrame(rows, index=index, columns=self.summary().index)

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        source = f"{'simulated trials of ' * self.trials.simulated}{self.trials.source}"
        yield f"{self.model.name}: G²({self.df}) = {self.g2:.2f} on {source}"
        yield from (self.estimates.round(4).to_frame("estimate"), *self.notes)


def tidy(
    cells: Cells,
    keep: np.ndarray,
    observed: np.ndarray,
    predicted: np.ndarray,
    **columns: np.ndarray,
) -> pd.DataFrame:
    """The entries to `keep` of arrays that broadcast to its (cell, response, k) shape."""
    columns |= {"observed": observed, "predicted": predicted}
    cell, response, _ = np.nonzero(keep)
    table = cells.labels.iloc[cell].reset_index(drop=True)
    return table.assign(
        response=np.array(cells.trials.labels)[response],
        modal=(table["probability"] >= 0.5) == (response == 0),
        **{name: np.broadcast_to(values, keep.shape)[keep] for name, values in columns.items()},
    )
