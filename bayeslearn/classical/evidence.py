"""ΔBIC for each person, and the Bayes factor that Chow et al. make of its mean."""

import math
from dataclasses import dataclass

import pandas as pd

from bayeslearn.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class BicEvidence:
    """ΔBIC = BIC(first) - BIC(second): positive values favour the second model."""

    first: str
    second: str
    delta_bic: pd.Series  # by participant; NaN for one with no scored trials

    @property
    def mean_delta_bic(self) -> float:
        return float(self.delta_bic.mean())

    @property
    def log_bayes_factor(self) -> float:
        """ln BF = mean ΔBIC / 2, for the second model: the evidence from an average person."""
        return self.mean_delta_bic / 2

    @property
    def log10_bayes_factor(self) -> float:
        return self.log_bayes_factor / math.log(10)

    @property
    def bayes_factor_text(self) -> str:
        """The Bayes factor to three figures, however far beyond the range of a float."""
        if abs(self.log10_bayes_factor) < 3:
            return f"{math.exp(self.log_bayes_factor):.3g}"
        exponent, fraction = divmod(self.log10_bayes_factor, 1)
        mantissa, carried = f"{10**fraction:.2e}".split("e")
        return f"{mantissa}e{int(exponent) + int(carried):+d}"

    @property
    def favoured(self) -> str | None:
        """None for an exact tie."""
        if self.mean_delta_bic == 0:
            return None
        return self.second if self.mean_delta_bic > 0 else self.first

    def summary(self) -> dict[str, str | int | float | None]:
        """One row for a table of experiments."""
        return {
            "first": self.first,
            "second": self.second,
            "participants": int(self.delta_bic.count()),
            "favour_first": int((self.delta_bic < 0).sum()),
            "favour_second": int((self.delta_bic > 0).sum()),
            "mean_delta_bic": self.mean_delta_bic,
            "log10_bayes_factor": self.log10_bayes_factor,
            "bayes_factor": self.bayes_factor_text,
            "favoured": self.favoured,
        }

    def __repr__(self) -> str:
        return (
            f"BIC({self.first}) - BIC({self.second}): mean {self.mean_delta_bic:.1f}, positive for "
            f"{(self.delta_bic > 0).sum()} of {self.delta_bic.count()} people. "
            f"Bayes factor for {self.second}: {self.bayes_factor_text}"
        )


def bic_evidence(first: pd.DataFrame, second: pd.DataFrame) -> BicEvidence:
    """The evidence for the second model over the first, from two results of `fit_ml`."""
    for table in (first, second):
        if not isinstance(table, pd.DataFrame) or not {"bic", "n_trials"} <= set(table.columns):
            raise InputError("bic_evidence takes two tables from fit_ml.")
    if unmatched := list(first.index.symmetric_difference(second.index, sort=False)):
        raise InputError(
            f"Participant {unmatched[0]!r} is in only one of the tables. "
            "Fit both models to the same trials."
        )
    names = first.attrs.get("model", "first"), second.attrs.get("model", "second")
    second = second.loc[first.index]
    if unequal := list(first.index[first["n_trials"] != second["n_trials"]]):
        raise InputError(
            f"The models score different trials of participant {unequal[0]!r}, so their BICs "
            "cannot be compared. Fit both models to the same trials."
        )
    kinds = {table.attrs["kind"] for table in (first, second) if "kind" in table.attrs}
    if len(kinds) > 1:
        raise InputError(
            f"One model explains {' and the other '.join(sorted(kinds))}, so their BICs cannot be "
            "compared. Choose two models of the same responses."
        )
    return BicEvidence(*names, (first["bic"] - second["bic"]).rename("delta_bic"))
