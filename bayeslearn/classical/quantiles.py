"""G² fits of diffusion models to RT quantiles, after Sewell et al. (2019)."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.special import kl_div, rel_entr

from bayeslearn.catalogue.configure import as_model
from bayeslearn.catalogue.model import Model
from bayeslearn.classical.bins import QUANTILES, Cells, Observed, averaged, check_two_bounds
from bayeslearn.classical.cell_predictions import EXACT_NODES, SEARCH_NODES, CellPredictions
from bayeslearn.classical.quantile_fit import QuantileFit, tidy
from bayeslearn.classical.space import Space
from bayeslearn.classical.starts import check_starts, start_values, with_non_decision
from bayeslearn.errors import InputError, check_cores
from bayeslearn.execution import in_threads
from bayeslearn.inference.likelihood import bind
from bayeslearn.seeds import chosen_seed

_LEAST_SHARE = 1e-10  # below this, a difference of distribution functions is rounding error
_NO_WORSE = 1e-5  # in G²


def fit_quantiles(
    model: str | Model,
    trials: Any,
    *,
    individual: bool = True,
    as_published: bool = False,
    starts: int = 3,
    seed: int | None = 0,
    cores: int | None = None,
) -> QuantileFit:
    """Minimise G² = 2 Σ n Σ p ln(p / π) for the quantile-averaged group, and for each person.

    The outer sum is over probability x block cells of n trials. The inner one is over the bins
    between each response's .1, .3, .5, .7 and .9 RT quantiles, with observed shares p and predicted
    shares π. `lapse` is fixed at 0, and RTs outside the trials' `rt_window`, or else outside 0.2 to
    2 s, are dropped. A response with 4 to 9 RTs has two bins, and one with fewer has one.

    Args:
        individual: whether to fit each person too.
        as_published: take a learner's predictions at the end of each block, in 30 random trial
            orders, and let n count dropped trials too. This biases the learning rate low.
        starts: searches for each fit.
        seed: places the starts and shuffles the orders.
        cores: threads for the people's fits; by default, as many as there are cores.
    """
    check_starts(starts)
    check_cores(cores)
    seed, likelihood = chosen_seed(seed), bind(_without_lapses(as_model(model)), trials)
    coded, name = likelihood.trials, likelihood.model.name
    if not likelihood.size:
        raise InputError(f"Every parameter of {name} is fixed, so there is nothing to fit.")
    space, cells = Space(likelihood), Cells(likelihood.model, coded)
    observed = [cells.observed(person) for person in range(len(coded.participants))]
    group = averaged(observed)
    if group.freedom <= likelihood.size:
        raise InputError(
            f"{coded.source} has {group.freedom} independent bins of RTs from {cells.window[0]:g} "
            f"to {cells.window[1]:g} s, too few for the {likelihood.size} parameters of {name}. "
            "Use fit_ml, or set a wider rt_window."
        )

    def fitted(people: np.ndarray, data: Observed, *hints: np.ndarray) -> tuple:
        rng = np.random.default_rng(seed)
        objective = _Objective(space, cells, people, data, rng if as_published else None)
        point = objective.minimum(np.vstack([*hints, objective.starts(starts, rng)])[:starts])
        return point, objective.result(point)

    centre, result = fitted(likelihood.people, group)
    chosen = [p for p in likelihood.people if individual and observed[p].freedom > likelihood.size]
    fits = in_threads(lambda p: fitted(np.array([p]), observed[p], centre)[1], chosen, cores)
    people = {coded.participants[p]: fit for p, fit in zip(chosen, fits, strict=True)}
    notes = [
        f"{(~cells.kept).sum():,} of {len(coded):,} trials ({(~cells.kept).mean():.1%}) have no "
        f"response from {cells.window[0]:g} to {cells.window[1]:g} s and are left out of G².",
        *result.notes,
    ]
    if individual and (unfitted := [x for x in coded.participants if x not in people]):
        notes.append(f"Too few bins for a fit of their own: {', '.join(unfitted)}.")
    return replace(result, notes=tuple(notes), people=people)


def _without_lapses(model: Model) -> Model:
    check_two_bounds(model)
    return replace(
        model,
        fixed=model.fixed | {"lapse": 0.0},
        shared=tuple(name for name in model.shared if name != "lapse"),
        effects={name: x for name, x in model.effects.items() if name != "lapse"},
        priors={name: x for name, x in model.priors.items() if name != "lapse"},
    )


class _Objective:
    """G² for one set of data, as a function of a point in the space."""

    def __init__(
        self,
        space: Space,
        cells: Cells,
        people: np.ndarray,
        data: Observed,
        orders: np.random.Generator | None,
    ) -> None:
        self.space, self.cells, self.people, self.data = space, cells, people, data
        self.as_published = orders is not None
        self.predictions = CellPredictions(space.likelihood, cells, people, orders)
        self.edges, self.shares, self.exists = data.bins()
        self.n = (data.presented if self.as_published else data.kept)[:, None, None]

    def starts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        values = start_values(self.space.likelihood.parameters, count, rng, breadth=0.7)
        earliest = self.edges[..., 1:][self.exists].min()
        return self.space.point(with_non_decision(values, 0.8 * min(earliest, 5.0)))

    def residuals(self, point: np.ndarray) -> np.ndarray:
        """Deviance residuals. Their squares sum to G², because p and π both sum to 1 in a cell."""
        coefficients = self.space.coefficients(point)
        predicted = self.predictions.shares(coefficients, self.edges, SEARCH_NODES)
        predicted = predicted.clip(_LEAST_SHARE)
        deviance = 2 * self.n * kl_div(self.shares, predicted).clip(0)
        return (np.sign(self.shares - predicted) * np.sqrt(deviance))[self.exists]

    def minimum(self, starts: np.ndarray) -> np.ndarray:
        space, person = self.space, self.people[:1]

        def descend(start: np.ndarray) -> Any:
            box = space.low, space.high
            return least_squares(self.residuals, start, bounds=box, ftol=1e-6, max_nfev=200)

        def height(points: np.ndarray) -> np.ndarray:
            return -(self.residuals(points[0]) ** 2).sum(keepdims=True)

        best = min(map(descend, starts), key=lambda found: found.cost)
        inside = space.within_limit(best.x[None], person)[0]
        if (inside != best.x).any():
            best = min(best, descend(inside), key=lambda found: found.cost)
        return space.onto_bounds(best.x[None], height, _NO_WORSE)[0]

    def result(self, point: np.ndarray) -> QuantileFit:
        space, cells, data, exists = self.space, self.cells, self.data, self.exists
        coefficients = space.coefficients(point)
        predicted = self.predictions.shares(coefficients, self.edges, EXACT_NODES)
        found = space.estimates(point[None], self.people[None]).iloc[0]
        filled = np.broadcast_to((data.kept > 0)[:, None, None], exists.shape)

        notes = []
        if sparse := ((exists.sum(axis=2) < exists.shape[2]) & filled[..., 0]).sum():
            notes.append(
                f"{sparse} of {filled[..., 0].sum()} RT distributions have too few distinct "
                "responses for five quantiles, and have fewer bins."
            )
        if impossible := ((predicted < _LEAST_SHARE) & (self.shares > 0)).sum():
            notes.append(
                f"The model gives next to no probability to {impossible} bins that hold responses. "
                f"Each is counted as {_LEAST_SHARE:g}, so G² understates the misfit."
            )
        chosen, times = predicted.sum(2, keepdims=True), self.predictions.quantiles(coefficients)
        edges = {"start": self.edges[..., :-1], "end": self.edges[..., 1:]}
        return QuantileFit(
            model=space.likelihood.model,
            trials=cells.trials,
            as_published=self.as_published,
            window=cells.window,
            g2=float(2 * (self.n * rel_entr(self.shares, predicted.clip(_LEAST_SHARE))).sum()),
            df=data.freedom - int(found["n_parameters"]),
            n_parameters=int(found["n_parameters"]),
            estimates=found[list(space.levels)].astype(float).rename("estimate"),
            bounded=found["bounded"],
            choices=tidy(cells, filled[..., :1], data.shares[..., None], chosen, n=self.n),
            quantiles=tidy(cells, filled[..., 1:], data.quantiles, times, quantile=QUANTILES),
            bins=tidy(cells, exists, self.shares, predicted, **edges, n=self.n),
            notes=tuple(notes),
        )
