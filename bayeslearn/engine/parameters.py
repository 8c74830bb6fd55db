"""A parameter: its meaning, link, default prior and bounds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from bayeslearn.errors import InputError, unknown


@dataclass(frozen=True)
class Prior:
    """On the link scale, the group's mean is Normal(link(median), sd) and its SD between people
    is Gamma with shape 2 and mean `spread`."""

    median: float
    sd: float = 1.0
    spread: float = 0.5


@dataclass(frozen=True)
class Parameter:
    """A parameter that ranges over (0, ceiling) with a logit link, over the positive numbers
    with a log link, or over all numbers with an identity link."""

    name: str
    symbol: str
    meaning: str
    link: Literal["logit", "log", "identity"]
    prior: Prior
    bounds: tuple[float, float]  # for maximum likelihood
    typical: tuple[float, float]  # default for simulation: median, and spread on the link scale
    # "scale" is given for a 0 to 100 scale, and "payoff" in reward units from the starting value.
    unit: Literal["", "s", "scale", "payoff"] = ""
    ceiling: float = 1.0
    can_be_zero: bool = True
    rival_starts: tuple[float, ...] = ()  # where a second mode may lie
    largest: float = 0.0  # if above the ceiling: given values may reach this, and estimates not

    def to_link(self, value: Any) -> Any:
        if self.link == "identity":
            return np.asarray(value, dtype=float)
        if self.link == "log":
            return np.log(np.maximum(value, 1e-300))
        share = np.clip(np.divide(value, self.ceiling), 1e-300, 1 - 1e-16)
        return np.log(share) - np.log1p(-share)

    def from_link(self, x: Any) -> Any:
        """Takes numbers, arrays and PyTensor variables."""
        if self.link == "identity":
            return x
        return np.exp(x) if self.link == "log" else self.ceiling / (1 + np.exp(-x))

    @property
    def range(self) -> tuple[float, float]:
        low = -math.inf if self.link == "identity" else 0.0
        return low, self.ceiling if self.link == "logit" else math.inf

    def check(self, value: Any, interior: bool = False) -> np.ndarray:
        """`value` as floats, if all of it lies within the range, or strictly inside it."""
        try:
            values = np.asarray(value, dtype=float)
        except TypeError, ValueError:
            raise InputError(f"{self.name} must be a number, not {value!r}.") from None
        low, high = self.range
        high = high if interior else max(high, self.largest)
        above = values > low if interior or not self.can_be_zero else values >= low
        valid = np.isfinite(values) & above & (values < high if interior else values <= high)
        if not valid.all():
            raise InputError(
                f"{self.name} = {values[~valid].flat[0]:g} is out of range: "
                f"it must lie between {low:g} and {high:g}."
            )
        return values

    def linked(self, value: Any) -> Any:
        """`to_link`, refusing what it would clip."""
        return self.to_link(replace(self, largest=0.0).check(value))

    def stretched(self, factor: float) -> Parameter:
        """The same parameter in the units of a scale `factor` times as wide as 0 to 100."""
        if self.unit != "scale":
            return self
        return replace(
            self,
            prior=replace(self.prior, median=self.prior.median * factor),
            bounds=(self.bounds[0] * factor, self.bounds[1] * factor),
            typical=(self.typical[0] * factor, self.typical[1]),
            rival_starts=tuple(start * factor for start in self.rival_starts),
        )

    def in_payoffs(self, start: float, unit: float) -> Parameter:
        """The same parameter in a file's own units of payoff."""
        if self.unit != "payoff":
            return self
        prior, (low, high), (typical, spread) = self.prior, self.bounds, self.typical
        return replace(
            self,
            prior=Prior(start + prior.median * unit, prior.sd * unit, prior.spread * unit),
            bounds=(start + low * unit, start + high * unit),
            typical=(start + typical * unit, spread * unit),
        )


RATE, SHARE = (1e-4, 1.0), (1e-6, 1 - 1e-6)  # bounds for maximum likelihood


def positive(what: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{what} must be a positive number, not {value!r}.")
    return float(value)


def checked_prior(name: str, prior: Any) -> dict[str, float]:
    keys = ("median", "sd", "spread")
    if not isinstance(prior, Mapping):
        raise InputError(f"The prior of {name} must be a table with any of {', '.join(keys)}.")
    for key, value in prior.items():
        if key not in keys:
            raise unknown(f"key in the prior of {name}:", key, keys)
        if key != "median":
            positive(f"The {key} of {name}'s prior", value)
        elif not isinstance(value, Real):
            raise InputError(f"The median of {name}'s prior must be a number, not {value!r}.")
    return dict(prior)
