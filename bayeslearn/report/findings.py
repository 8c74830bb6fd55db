"""All that a report shows of one experiment."""

from dataclasses import dataclass

import pandas as pd

from bayeslearn.classical.evidence import BicEvidence
from bayeslearn.classical.quantile_fit import QuantileFit
from bayeslearn.comparison.result import Comparison
from bayeslearn.data.coded import CodedTrials
from bayeslearn.figures.style import Plate
from bayeslearn.prediction.result import Prediction
from bayeslearn.report.blocks import Block, Section
from bayeslearn.results.result import Fit


@dataclass(frozen=True, eq=False)
class HeldOut:
    source: str
    scores: pd.DataFrame  # a column for each model, by participant, new_participant and row
    plates: list[Plate]


@dataclass(frozen=True, eq=False)
class Findings:
    """Mappings are by model, and leave out those to which an analysis does not apply."""

    name: str
    description: str
    origin: list[str]  # how the trials were simulated
    trials: CodedTrials
    ledger: pd.DataFrame
    unscored: pd.DataFrame  # censored trials too
    behaviour: pd.DataFrame  # by participant, block and cue
    comparison: Comparison
    headline: Comparison  # the same or, for heaped ratings, that of the models with rounding
    key_check: Plate | None  # the one among `plates` that the leading model fails most
    predictions: dict[str, Prediction]
    held_out: HeldOut | None
    trajectories: dict[str, pd.DataFrame]
    maximum_likelihood: dict[str, pd.DataFrame]
    bic_evidence: list[BicEvidence]
    quantile_fits: list[QuantileFit]
    quantile_tests: dict[str, pd.DataFrame]  # by level: "group" and "individual"
    plates: list[Plate]
    absences: list[str]  # why something that was asked for is missing

    @property
    def fits(self) -> dict[str, Fit]:
        return self.comparison.fits

    @property
    def leader(self) -> str:
        return self.headline.table.index[0]

    @property
    def decisive(self) -> Comparison:
        """Whose verdict is given: the headline's, unless that has no rival in it."""
        return self.headline if len(self.headline.fits) > 1 else self.comparison

    @property
    def converged(self) -> bool:
        return all(fit.diagnostics.ok for fit in self.fits.values())

    def about(self, model: str, *blocks: Block | None) -> Section:
        """One model's part of a section, which is folded if there are several."""
        several = len(self.fits) > 1
        return Section(model if several else "", blocks, {"model": model}, folded=several)

    def figures(self, topic: str, model: str | None = None) -> list[Plate]:
        """Those of one model or, by default, those of several together; not the key check."""
        others = (plate for plate in self.plates if plate is not self.key_check)
        return [plate for plate in others if (plate.topic, plate.model) == (topic, model)]
