"""Every parameter: its meaning, link, default prior and bounds."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bayeslearn.errors import InputError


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
    unit: Literal["", "s", "scale"] = ""  # "scale": given for a 0 to 100 scale, and stretched
    ceiling: float = 1.0
    can_be_zero: bool = True
    rival_starts: tuple[float, ...] = ()  # where a second mode may lie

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
        above = values > low if interior or not self.can_be_zero else values >= low
        valid = np.isfinite(values) & above & (values < high if interior else values <= high)
        if not valid.all():
            raise InputError(
                f"{self.name} = {values[~valid].flat[0]:g} is out of range: "
                f"it must lie between {low:g} and {high:g}."
            )
        return values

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


_RATE, _SHARE = (1e-4, 1.0), (1e-6, 1 - 1e-6)
_POSITIVE: dict[str, Any] = {"can_be_zero": False}
_WIDTH: dict[str, Any] = {"unit": "scale", "can_be_zero": False}

# fmt: off
_ALL = (
    Parameter("learning_rate", "λ", "step of the delta rule",
              "logit", Prior(0.1, 1.2, 0.8), _RATE, (0.13, 0.3), rival_starts=(0.6,)),
    Parameter("loss_rate", "λ₋", "step after a payoff below expectation",
              "logit", Prior(0.1, 1.2, 0.8), _RATE, (0.06, 0.3)),
    Parameter("discount", "ρ", "slowing of learning over a run",
              "log", Prior(0.01, 1.5, 0.6), (1e-6, 10), (0.01, 0.3)),
    Parameter("sensitivity", "φ", "how sharply activations become a preference",
              "log", Prior(2, 0.8, 0.5), (0.01, 50), (2.7, 0.2), **_POSITIVE),
    Parameter("drift_range", "v_r", "drift lies within ±v_r/2",
              "log", Prior(4, 0.7, 0.4), (0.01, 40), (4.9, 0.15), **_POSITIVE),
    Parameter("drift_scale", "m", "drift per unit of difference between the options",
              "log", Prior(2, 0.8, 0.5), (0.01, 50), (1.5, 0.2), **_POSITIVE),
    Parameter("drift_strong", "v_strong", "drift of strong cues towards the likelier category",
              "identity", Prior(1.2, 1.2, 0.5), (-15, 15), (1.9, 0.2)),
    Parameter("drift_weak", "v_weak", "drift of weak cues towards the likelier category",
              "identity", Prior(0.5, 1.2, 0.4), (-15, 15), (0.7, 0.1)),
    Parameter("approach_strong", "c_strong", "rate per block at which strong drift nears its limit",
              "log", Prior(1, 0.8, 0.4), (0.01, 20), (0.8, 0.2), **_POSITIVE),
    Parameter("approach_weak", "c_weak", "rate per block at which weak drift nears its limit",
              "log", Prior(1, 0.8, 0.4), (0.01, 20), (0.8, 0.2), **_POSITIVE),
    Parameter("boundary", "a", "full separation of the bounds",
              "log", Prior(1.5, 0.5, 0.25), (0.1, 10), (1.47, 0.08), **_POSITIVE),
    Parameter("non_decision", "T_er", "mean non-decision time",
              "log", Prior(0.35, 0.6, 0.25), (0.01, 5), (0.21, 0.08), unit="s"),
    Parameter("drift_sd", "η", "SD of drift across trials",
              "log", Prior(0.7, 0.7, 0.4), (1e-3, 8), (0.9, 0.15)),
    Parameter("non_decision_range", "s_t", "full width of non-decision times",
              "log", Prior(0.15, 0.8, 0.4), (1e-3, 3), (0.25, 0.15), unit="s"),
    Parameter("lapse", "ε", "share of contaminant trials",
              "logit", Prior(0.01, 1.0, 0.8), (1e-6, 0.5), (0.0, 0.0)),
    Parameter("cue_rate", "α", "learning rate of a cue",
              "logit", Prior(0.25, 1.2, 0.8), _RATE, (0.2, 0.4), rival_starts=(0.8,)),
    Parameter("context_rate", "α_x", "learning rate of the context",
              "logit", Prior(0.08, 1.5, 0.8), _RATE, (0.05, 0.4), rival_starts=(0.8,)),
    Parameter("prediction_sd", "σ_e", "spread of predictions",
              "log", Prior(10, 1.0, 0.5), (0.01, 100), (12, 0.25), rival_starts=(0.5,), **_WIDTH),
    Parameter("node_width", "σ_n", "spread of node activation",
              "log", Prior(10, 1.0, 0.5), (0.01, 100), (8, 0.25), rival_starts=(0.3,), **_WIDTH),
    Parameter("consistency", "k", "softmax gain c = 3^k − 1",
              "logit", Prior(4, 1.5, 0.8), (1e-3, 5), (4.4, 0.4), ceiling=5.0),
    Parameter("rounding", "π", "share of responses given as the nearest round number",
              "logit", Prior(0.5, 1.5, 1.2), _SHARE, (0.6, 0.8)),
)
# fmt: on
PARAMETERS = {parameter.name: parameter for parameter in _ALL}
