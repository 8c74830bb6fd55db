"""Where searches begin."""

import numpy as np
from scipy.special import ndtri

from bayeslearn.classical.space import Space
from bayeslearn.data.limits import within_limit
from bayeslearn.engine.parameters import Parameter
from bayeslearn.errors import InputError, check_count
from bayeslearn.responses.timing import LAPSE_SHARES, rt_quantile


def start_values(
    parameters: dict[str, Parameter], count: int, rng: np.random.Generator, breadth: float
) -> dict[str, np.ndarray]:
    """The priors' medians, then each place where a rival mode may lie, then a Latin hypercube
    around both, whose SD is `breadth` times the prior's."""
    moves = [{}, *({name: x} for name, p in parameters.items() for x in p.rival_starts)]
    values, drawn = {}, max(count - len(moves), 0)
    for name, parameter in parameters.items():
        median = parameter.prior.median
        centres = rng.permutation(np.resize([median, *parameter.rival_starts, median], drawn))
        shares = (rng.permutation(drawn) + rng.uniform(0.01, 0.99, drawn)) / max(drawn, 1)
        shifts = breadth * parameter.prior.sd * ndtri(shares)
        random = parameter.from_link(parameter.to_link(centres) + shifts)
        values[name] = np.r_[[move.get(name, median) for move in moves], random][:count]
    return values


def with_non_decision(
    values: dict[str, np.ndarray], mean: np.ndarray | float
) -> dict[str, np.ndarray]:
    """With this T_er, and s_t drawn in to below 2 T_er, beyond which it has no gradient."""
    if "non_decision" not in values:
        return values
    moved = values | {"non_decision": mean * np.ones_like(values["non_decision"])}
    if "non_decision_range" in values:
        moved["non_decision_range"] = 1.8 * mean * np.tanh(values["non_decision_range"] / mean / 2)
    return moved


def check_starts(starts: int) -> None:
    check_count("starts", starts, 1)
    within_limit("starts", starts, 10_000, "searches a person", "A hundred are enough.")


class Starts:
    """For maximum likelihood. Everyone has the same starts, but for T_er, which follows their own
    RTs, so a person's estimates do not depend on who else is in the file."""

    def __init__(self, space: Space, count: int, rng: np.random.Generator) -> None:
        self.space, likelihood = space, space.likelihood
        self._values = start_values(likelihood.parameters, count, rng, breadth=1.5)
        self._non_decision = np.zeros((len(likelihood.people), count))
        if "non_decision" in self._values:
            shares = LAPSE_SHARES[: 1 if likelihood.model.constants.get("lapse") == 0 else None]
            reading = np.arange(1, count + 1) % len(shares)
            fastest = np.column_stack([rt_quantile(likelihood.trials, share) for share in shares])
            self._non_decision = fastest[:, reading] * np.r_[0.8, rng.uniform(0.5, 0.99, count - 1)]
            if "lapse" in self._values:
                self._values["lapse"] = np.maximum(self._values["lapse"], shares[reading])

    def of(self, people: np.ndarray) -> np.ndarray:
        """(person, start, coordinate) points, all with a finite likelihood."""
        space, likelihood = self.space, self.space.likelihood
        values = {name: np.tile(x, (len(people), 1)) for name, x in self._values.items()}
        points = space.point(with_non_decision(values, self._non_decision[people]))
        flat, owners = points.reshape(-1, points.shape[2]), np.repeat(people, points.shape[1])

        def impossible(rows: np.ndarray) -> np.ndarray:
            return rows[np.isinf(space.log_likelihood(flat[rows], owners[rows])[0])]

        stuck = impossible(np.arange(len(flat)))
        if stuck.size:  # the earliest responses are possible here, if they are anywhere
            medians = {name: p.prior.median for name, p in likelihood.parameters.items()}
            earliest = {"non_decision": 0.0, "non_decision_range": np.inf}
            flat[stuck] = space.point(medians | earliest)
            stuck = impossible(stuck)
        if stuck.size:
            raise InputError(
                f"{likelihood.trials.source}: no value of {likelihood.model.name}'s parameters "
                f"within their bounds explains every response of participant "
                f"{likelihood.trials.participants[owners[stuck[0]]]!r}. Estimate `lapse`, or set "
                "`rt_window`."
            )
        return flat.reshape(points.shape)
