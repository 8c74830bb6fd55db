"""What the data cannot tell, in plain words. None of it is a failure to converge."""

import itertools

import numpy as np
import xarray as xr

from bayeslearn.catalogue.population import Population
from bayeslearn.data.ledger import ledger
from bayeslearn.data.scales import heaping
from bayeslearn.data.wording import joined
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.responses.timing import rt_quantile
from bayeslearn.results.summary import lone_person
from bayeslearn.status import SCORED


def cautions(population: Population, posterior: xr.Dataset) -> list[str]:
    likelihood = population.likelihood
    links = {
        name: parameter.to_link(posterior[f"{name}_group"].values.ravel())
        for name, parameter in likelihood.parameters.items()
    }
    return [
        *_unidentified(likelihood),
        *_at_bounds(likelihood, posterior),
        *_repeating_priors(likelihood, posterior, links),
        *_trade_offs(likelihood, posterior, links),
        *unexpected_heaps(likelihood),
        *_fitted_heaps(likelihood, posterior),
        *_anticipations(likelihood),
        *_unvarying(likelihood),
        *_groups_of_one(likelihood),
    ]


def _unidentified(likelihood: Likelihood) -> list[str]:
    model = likelihood.model
    products = ", ".join(f"{x.name} = {x.symbol}" for x in model.products)
    text = (
        f"No data can tell {', '.join(model.unidentified)} apart, so each rests on the priors. "
        f"Report their products: {products}."
    )
    return [text] if model.unidentified else []


def _at_bounds(likelihood: Likelihood, posterior: xr.Dataset) -> list[str]:
    found, medians = [], posterior[list(likelihood.parameters)].median(("chain", "draw"))
    for name, parameter in likelihood.parameters.items():
        # A share of lapses or of rounded responses can really be all or nothing.
        if parameter.link != "logit" or name in ("lapse", "rounding"):
            continue
        share = medians[name].values / parameter.ceiling
        for bound, near in ((parameter.ceiling, share > 0.98), (0.0, share < 0.002)):
            if near.mean() >= 0.25:
                lift = f" Lift it with ceilings = {{{name} = {2 * bound:g}}}." if bound > 1 else ""
                found.append(
                    f"{name} piles against its bound of {bound:g} for {near.sum()} of {near.size} "
                    f"people. Read it as a limit: other parameters make up for it.{lift}"
                )
    if {"non_decision", "non_decision_range"} <= likelihood.parameters.keys():
        near = (medians["non_decision_range"] > 1.96 * medians["non_decision"]).values
        if near.any():
            found.append(
                f"non_decision_range is at its bound, twice non_decision, for {near.sum()} of "
                f"{near.size} people. It may be standing in for fast guesses."
            )
    return found


def _repeating_priors(
    likelihood: Likelihood, posterior: xr.Dataset, links: dict[str, np.ndarray]
) -> list[str]:
    unlearned = []
    for name, parameter in likelihood.parameters.items():
        prior = parameter.prior
        moments = {name: (links[name], parameter.to_link(prior.median), prior.sd)}
        if f"{name}_spread" in posterior:
            draws = posterior[f"{name}_spread"].values
            moments[f"the between-person SD of {name}"] = (
                draws,
                prior.spread,
                prior.spread / np.sqrt(2),
            )
        if f"{name}_reliability" in posterior:  # which is uniform a priori
            draws = posterior[f"{name}_reliability"].values
            moments[f"the reliability of {name}"] = (draws, 0, 3**-0.5)
        unlearned += [
            label
            for label, (draws, mean, sd) in moments.items()
            if draws.std() > 0.75 * sd and abs(draws.mean() - mean) < 0.6 * sd
        ]
    if not unlearned:
        return []
    text = f"The data say little about {joined(unlearned)}: the posterior repeats the prior."
    return [text]


def _trade_offs(
    likelihood: Likelihood, posterior: xr.Dataset, links: dict[str, np.ndarray]
) -> list[str]:
    pairs = {
        pair: np.corrcoef(links[pair[0]], links[pair[1]])[0, 1]
        for pair in itertools.combinations(links, 2)
    }
    strong = {pair: r for pair, r in pairs.items() if abs(r) > 0.7}
    if not strong:
        return []
    listed = "; ".join(f"{one} and {other} (r = {r:.2f})" for (one, other), r in strong.items())
    text = f"These group medians trade off, so read them together: {listed}."
    learning = set(likelihood.model.learner.ridge) | {likelihood.model.response.gain}
    if "drift_reached_group" in posterior and learning & set(itertools.chain(*strong)):
        low, middle, high = np.quantile(posterior["drift_reached_group"], [0.025, 0.5, 0.975])
        text += (
            f" Their joint effect is better measured: the drift reached is {middle:.2f} "
            f"(95% interval {low:.2f} to {high:.2f})."
        )
    return [text]


def fits_the_rounding(likelihood: Likelihood, posterior: xr.Dataset) -> bool:
    """Whether responses are heaped and many people's widths are narrow enough to fit the heaps."""
    heaps = heaping(likelihood.trials)
    widths = [name for name, p in likelihood.parameters.items() if p.unit == "scale"]
    return heaps is not None and any(
        (posterior[name].median(("chain", "draw")) < heaps[0] / 4).mean() >= 0.1 for name in widths
    )


def unexpected_heaps(likelihood: Likelihood) -> list[str]:
    """Unlike most cautions, this one is known before sampling."""
    heaps = heaping(likelihood.trials)
    if heaps is None or "rounding" in likelihood.parameters:
        return []
    return [
        f"{heaps[1]:.0%} of responses are multiples of {heaps[0]:g}, which this model does not "
        f"expect. Prefer {likelihood.model.name}+rounding."
    ]


def _fitted_heaps(likelihood: Likelihood, posterior: xr.Dataset) -> list[str]:
    text = (
        "Many people's widths are far narrower than the gap between round numbers. The model "
        "is fitting the rounding, so a win is no evidence about what people learn."
    )
    return [text] if fits_the_rounding(likelihood, posterior) else []


def _anticipations(likelihood: Likelihood) -> list[str]:
    """Without lapses, one stray fast response caps a person's non-decision time."""
    trials = likelihood.trials
    if trials.kind != "timed-choice" or likelihood.model.constants.get("lapse") != 0:
        return []
    early, middle = rt_quantile(trials, 0.1), rt_quantile(trials, 0.5)
    edge = np.maximum(early - 1.5 * (middle - early), 0.5 * early)
    stray = np.flatnonzero((trials.status == SCORED) & (trials.time < edge[trials.person]))
    listed = ", ".join(
        f"{trials.place(i)} (participant {trials.participants[trials.person[i]]}, "
        f"{trials.time[i]:.3f} s)"
        for i in stray[:10]
    )
    text = (
        f"With lapse fixed at 0, {stray.size} unusually fast responses hold non_decision down: "
        f"{listed}. Estimate lapses, or censor them with rt_window."
    )
    return [text] if stray.size else []


def _groups_of_one(likelihood: Likelihood) -> list[str]:
    levels = (x for effects in likelihood.effects.values() for x in effects.levels if x.alone)
    named = " ".join(dict.fromkeys(lone_person(x.label, x.alone) for x in levels))
    return [f"{named} A contrast with one person says little about a group."] if named else []


def _unvarying(likelihood: Likelihood) -> list[str]:
    flagged = ledger(likelihood.trials)["one_response"].to_numpy()
    people = [likelihood.trials.participants[p] for p in np.flatnonzero(flagged)]
    listed = ", ".join(people[:10]) + ", ..." * (len(people) > 10)
    text = f"These participants gave one response only, which says little about learning: {listed}."
    return [text] if people else []
