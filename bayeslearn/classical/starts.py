"""Where each person's searches begin."""

import numpy as np
from scipy.special import ndtri

from bayeslearn.classical.space import Space
from bayeslearn.errors import InputError

_BREADTH = 1.5  # of random starts, in the prior's SDs
# Readings of a person's fastest responses: the share of them that are lapses.
_LAPSE_SHARES = (0.0, 0.02, 0.08, 0.25)


class Starts:
    """The priors' medians first, then each place where a rival mode may lie, then a Latin
    hypercube around both. Everyone has the same starts, but for T_er, which follows their RTs,
    so a person's estimates do not depend on who else is in the file."""

    def __init__(self, space: Space, count: int, rng: np.random.Generator) -> None:
        self.space, likelihood = space, space.likelihood
        parameters = likelihood.parameters
        moves: list[dict] = [{}]
        moves += [{name: x} for name, p in parameters.items() for x in p.rival_starts]
        planned = len(moves)
        self._values: dict[str, np.ndarray] = {}
        for name, parameter in parameters.items():
            median, drawn = parameter.prior.median, max(count - planned, 0)
            centres = rng.permutation(np.resize([median, *parameter.rival_starts, median], drawn))
            shares = (rng.permutation(drawn) + rng.uniform(0.01, 0.99, drawn)) / max(drawn, 1)
            shifts = _BREADTH * parameter.prior.sd * ndtri(shares)
            random = parameter.from_link(parameter.to_link(centres) + shifts)
            self._values[name] = np.r_[[move.get(name, median) for move in moves], random][:count]

        self._fastest = np.empty(0)
        if "non_decision" in parameters:
            shares = np.array(_LAPSE_SHARES[: 1 if likelihood.model.fixed.get("lapse") == 0 else 4])
            self._fastest = np.column_stack([likelihood.rt_quantile(share) for share in shares])
            self._reading = np.arange(1, count + 1) % len(shares)
            self._values["non_decision"] = np.r_[0.8, rng.uniform(0.5, 0.99, count - 1)]
            if "lapse" in parameters:
                self._values["lapse"] = np.maximum(self._values["lapse"], shares[self._reading])

    def of(self, people: np.ndarray) -> np.ndarray:
        """(person, start, coordinate) points, all with a finite likelihood."""
        values = {name: np.tile(x, (len(people), 1)) for name, x in self._values.items()}
        if self._fastest.size:
            values["non_decision"] *= self._fastest[people][:, self._reading]
            if "non_decision_range" in values:  # beyond 2 T_er it would have no gradient
                share = np.tanh(values["non_decision_range"] / values["non_decision"] / 2)
                values["non_decision_range"] = 1.8 * share * values["non_decision"]
        points = self.space.point(values)
        flat, owners = points.reshape(-1, points.shape[2]), np.repeat(people, points.shape[1])
        stuck = np.arange(len(flat))
        for fallback in self._fallbacks():
            stuck = stuck[np.isinf(self.space.log_likelihood(flat[stuck], owners[stuck])[0])]
            if not stuck.size:
                return points
            flat[stuck] = fallback
        trials = self.space.likelihood.trials
        raise InputError(
            f"{trials.source}: no value of {self.space.likelihood.model.name}'s parameters within "
            f"their bounds explains every response of participant "
            f"{trials.participants[owners[stuck[0]]]!r}. Estimate `lapse`, or set `rt_window`."
        )

    def _fallbacks(self) -> list[np.ndarray]:
        """Points under which the earliest responses are possible, if they are under any."""
        parameters = self.space.likelihood.parameters
        medians = {name: parameter.prior.median for name, parameter in parameters.items()}
        changes = ({"non_decision": 0.0}, {"non_decision": 0.0, "non_decision_range": np.inf})
        early, widest = (self.space.point(medians | change) for change in changes)
        return [early, widest, widest]
