"""The papers' own methods: maximum likelihood with BIC, and G² fits to RT quantiles."""

from collections.abc import Iterable

import pandas as pd

from bayeslearn.classical.evidence import BicEvidence
from bayeslearn.classical.maximum_likelihood import STARTS
from bayeslearn.classical.quantile_fit import QuantileFit
from bayeslearn.data.wording import joined
from bayeslearn.figures import captions
from bayeslearn.figures.evidence import bic_differences
from bayeslearn.figures.style import Plate
from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.findings import Findings
from bayeslearn.report.numbers import number, numbers, probability
from bayeslearn.results.cautions import fits_the_rounding

_EVIDENCE = (
    "ΔBIC is the first model's BIC less the second's, so positive values favour the second. The "
    "Bayes factor is exp(mean ΔBIC / 2), as in Chow et al.: the evidence from an average person."
)


def maximum_likelihood(found: Findings) -> Section | None:
    if not found.maximum_likelihood:
        return None
    opening = Text(
        f"Each person is fitted alone, from {STARTS} starts, with no prior. An estimate on a "
        "bound is a limit rather than a measurement, and makes BIC's penalty approximate."
    )
    figures = found.figures("classical")
    blocks: list[Block] = [opening]
    if heaped := [
        x for x, fit in found.fits.items() if fits_the_rounding(fit.likelihood, fit.posterior)
    ]:
        blocks.append(Text(f"BIC rewards {joined(heaped)} for fitting round numbers.", "warning"))
    if found.bic_evidence:
        blocks += [_evidence("bic-evidence", found.bic_evidence), *figures[:1]]
    if predicted := figures[bool(found.bic_evidence) :]:
        blocks.append(Section("Predictions from these estimates", predicted, folded=True))
    for name, table in found.maximum_likelihood.items():
        title = f"Estimates of {name} ({table['on_bound'].sum()} of {len(table)} people on a bound)"
        shown = table.drop(columns=["on_bound", "n_parameters", "aic"]).assign(
            **{x: numbers(table[x], 1) for x in ("log_likelihood", "bic")}
        )
        headers = {"participant": "Participant", "log_likelihood": "ln L", "n_trials": "Trials"}
        shown = shown.reset_index().rename(
            columns=headers | {"bic": "BIC", "bounded": "On a bound"}
        )
        people = Table("maximum-likelihood", table.reset_index(), "Each participant", shown)
        blocks.append(
            Section(
                title, [people, *found.figures("classical", name)], {"model": name}, folded=True
            )
        )
    return Section("Maximum likelihood", blocks, folded=True)


def across_experiments(found: list[Findings]) -> Section | None:
    """Where several experiments set the same two models against each other."""
    evidence = {x.name: x.bic_evidence[0] for x in found if len(x.bic_evidence) == 1}
    if len(evidence) < 2 or len({(x.first, x.second) for x in evidence.values()}) > 1:
        return None
    simulated = any(x.trials.simulated for x in found if x.name in evidence)
    figure, title = bic_differences(evidence, simulated=simulated), "ΔBIC for each person"
    plate = Plate("bic-differences-by-experiment", title, captions.BIC_DIFFERENCES, figure)
    table = _evidence("bic-evidence-by-experiment", evidence.values(), experiment=list(evidence))
    return Section("Across experiments", [table, plate], simulated=simulated)


def _evidence(name: str, evidence: Iterable[BicEvidence], **labels: list[str]) -> Table:
    table = pd.DataFrame(x.summary() for x in evidence)
    table = pd.DataFrame(labels, table.index).join(table)
    counts = zip(table["favour_second"], table["participants"], strict=True)
    shown = {x.title(): table.get(x) for x in ("experiment", "first", "second")} | {
        "Mean ΔBIC": numbers(table["mean_delta_bic"], 1),
        "People favouring the second": [f"{count} of {people}" for count, people in counts],
        "Bayes factor for the second": table["bayes_factor"],
    }
    return Table(name, table, "Evidence by BIC", shown, _EVIDENCE)


def quantile_fits(found: Findings) -> Section | None:
    if not found.quantile_fits:
        return None
    first, tests = found.quantile_fits[0], found.quantile_tests
    timing = (
        "taken at the end of each block, as published, which biases the learning rate low"
        if first.as_published
        else "averaged over each block's trials, where the paper takes them at its end"
    )
    opening = Text(
        "The method of Sewell et al.: G² measures the misfit of choice shares and five RT "
        "quantiles in each cell of cue probability and block, with no lapses. Lower is better. "
        f"A learner's predictions are {timing}. The group's data are averages over people, which "
        "are smoother than any one person's, so χ² is only a guide to the group's G².",
        points=list(dict.fromkeys(note for fit in found.quantile_fits for note in fit.notes)),
    )
    blocks: list[Block | None] = [
        opening,
        _g2(tests["group"], tests.get("individual")),
        _nested(tests["group"], tests.get("individual")),
        Data("g2-by-participant", tests["individual"]) if "individual" in tests else None,
        *(_quantile_fit(found, fit) for fit in found.quantile_fits),
    ]
    return Section("G² fits to RT quantiles", blocks, folded=True)


def _g2(group: pd.DataFrame, people: pd.DataFrame | None) -> Table:
    table = group.drop_duplicates("model")[["model", "n_parameters", "df", "g2"]]
    shown = table.assign(g2=numbers(table["g2"], 1))
    shown = shown.set_axis(["Model", "Parameters", "df", "Group G²"], axis=1)
    if people is not None:
        each = people.drop_duplicates(["participant", "model"]).groupby("model")["g2"]
        ranges = {name: f"{number(x.min(), 1)} to {number(x.max(), 1)}" for name, x in each}
        shown["People's G²"] = table["model"].map(ranges)
    return Table("g2", table, "Fit of each model", shown)


def _nested(group: pd.DataFrame, people: pd.DataFrame | None) -> Table | None:
    table = group.dropna(subset="simpler")[["model", "simpler", "delta_g2", "delta_df", "p"]]
    if table.empty:
        return None
    shown = table.assign(
        delta_g2=numbers(table["delta_g2"], 1),
        delta_df=numbers(table["delta_df"], 0),
        p=table["p"].map(probability),
    ).set_axis(["Fuller model", "Nested in it", "ΔG²", "Δdf", "p"], axis=1)
    if people is not None:
        tested = people.groupby(["model", "simpler"])["p"]
        counts = {pair: f"{(p < 0.05).sum()} of {len(p)}" for pair, p in tested}
        pairs = zip(table["model"], table["simpler"], strict=True)
        shown["People with p < 0.05"] = [counts.get(pair) for pair in pairs]
    note = "A small p says that the fuller model's extra parameters improve the fit."
    return Table("g2-tests", table, "Nested tests on the group", shown, note)


def _quantile_fit(found: Findings, fit: QuantileFit) -> Section:
    name = fit.model.name
    fits = [("Group", fit), *fit.people.items()]
    table = pd.DataFrame([{"participant": label} | x.summary().to_dict() for label, x in fits])
    table.insert(0, "level", ["group", *["individual"] * len(fit.people)])
    headers = {"participant": "Fit", "g2": "G²", "bounded": "On a bound"}
    shown = table.drop(columns=["level", "n_parameters", "on_bound"]).rename(columns=headers)
    blocks: list[Block] = [
        Table("g2-estimates", table, "Estimates for the group and for each person", shown),
        *found.figures("quantiles", name),
        Data("g2-quantiles", fit.quantiles),
        Data("g2-choices", fit.choices),
    ]
    return Section(name, blocks, {"model": name}, folded=True)
