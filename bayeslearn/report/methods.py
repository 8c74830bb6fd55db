"""A methods paragraph for a paper, with the priors and the sources."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import LKJ_SHAPE, SPREAD_SHAPE
from bayeslearn.comparison.criteria import SMALLEST_DIFFERENCE
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.wording import counted, joined
from bayeslearn.engine.sources import SEWELL
from bayeslearn.engine.stages import Learner, ResponseRule
from bayeslearn.figures.parameters import unit_label
from bayeslearn.report import trials
from bayeslearn.report.blocks import Section, Table, Text
from bayeslearn.report.convergence import CRITERIA, restarts
from bayeslearn.report.findings import Findings
from bayeslearn.results.result import Fit

# A source is listed if a paragraph cites it. Learners and response rules declare their own.
_SOURCES = {
    "Abril-Pla": "Abril-Pla and others (2023). PyMC. PeerJ Computer Science.",
    "Hoffman": "Hoffman and Gelman (2014). The No-U-Turn Sampler. Journal of Machine Learning "
    "Research.",
    "Kallioinen": "Kallioinen, Paananen, Bürkner and Vehtari (2024). Detecting and diagnosing "
    "prior and likelihood sensitivity with power-scaling. Statistics and Computing.",
    "Kumar": "Kumar, Carroll, Hartikainen and Martin (2019). ArviZ. Journal of Open Source "
    "Software.",
    "Lewandowski": "Lewandowski, Kurowicka and Joe (2009). Generating random correlation matrices "
    "based on vines and extended onion method. Journal of Multivariate Analysis.",
    "Meng and Wong": "Meng and Wong (1996). Simulating ratios of normalizing constants via a "
    "simple identity: a theoretical exploration. Statistica Sinica.",
    "Paananen et al.": "Paananen, Piironen, Bürkner and Vehtari (2021). Implicitly adaptive "
    "importance sampling. Statistics and Computing.",
    "Rigoux": "Rigoux, Stephan, Friston and Daunizeau (2014). Bayesian model selection for group "
    "studies - revisited. NeuroImage.",
    "Sewell": SEWELL,
    "Vehtari et al., 2017": "Vehtari, Gelman and Gabry (2017). Practical Bayesian model evaluation "
    "using leave-one-out cross-validation and WAIC. Statistics and Computing.",
    "Vehtari et al., 2021": "Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). "
    "Rank-normalization, folding, and localization: an improved R-hat. Bayesian Analysis.",
}
_ORDER = "Each trial was scored before it was learned from, and learning restarted with each run."


def section(found: list[Findings]) -> Section:
    fits = [fit for one in found for fit in one.fits.values()]
    parts: list[tuple[str, Learner | ResponseRule]] = [("learner", x.model.learner) for x in fits]
    parts += [("response rule", x.model.response) for x in fits]

    def paragraph(lead: str, sentences: Iterable[str]) -> Text:
        return Text(" ".join(dict.fromkeys(sentences)), lead=lead)

    texts = [
        paragraph("Data.", (" ".join(_data(one, len(found) > 1)) for one in found)),
        paragraph("Models.", [*(specification(fit.model) for fit in fits), _ORDER]),
        *dict.fromkeys(_equations(*part) for part in parts),
        paragraph("Priors.", (sentence for fit in fits for sentence in _hierarchy(fit))),
        paragraph("Sampling.", _sampling(fits)),
        paragraph("Comparison.", (sentence for one in found for sentence in _comparison(one))),
        paragraph("Software.", map(_software, fits)),
    ]
    cited = " ".join(text.text for text in texts)
    sources = {source for mark, source in _SOURCES.items() if mark in cited}
    sources |= {x.source for _, x in parts if x.source}
    listed = Text("", "aside", "Sources", sorted(sources))
    return Section("Methods", [*texts, _priors(found), listed])


def _equations(noun: str, part: Learner | ResponseRule) -> Text:
    source = f" follows {part.source.partition('. ')[0]}" if part.source else ""
    ending = ":" if part.equations else "." if source else " was written for this study."
    return Text(f"The {part.name} {noun}{source}{ending}", points=tuple(part.equations))


def _data(found: Findings, several: bool) -> Iterator[str]:
    coded = found.trials
    yield (
        f"{f'Experiment {found.name!r}' if several else 'The data'} had {len(coded):,} "
        f"{'simulated ' * coded.simulated}trials of "
        f"{counted(len(coded.participants), 'participant')} ({trials.account(found)})"
        f"{_reading(coded)}."
    )
    # The notes alone know of rows that never became trials.
    yield from (note for note in coded.notes if note.startswith("Left out"))


def _reading(coded: CodedTrials) -> str:
    parts = []
    if coded.scale:
        scale = coded.scale
        parts.append(f"responses from {scale.low:g} to {scale.high:g} in steps of {scale.step:g}")
    if len(coded.labels) > 2:
        parts.append(f"{len(coded.labels)} {coded.task}")
    if coded.offered.shape[1] == 2:
        first = np.unique(coded.offered[:, 0])
        parts.append(
            f"{repr(coded.labels[first[0]]) if len(first) == 1 else 'the first on offer'} as A"
        )
    if coded.deadline:
        parts.append(f"a deadline of {coded.deadline:g} s")
    if coded.rt_window:
        parts.append("times outside {:g} to {:g} s censored".format(*coded.rt_window))
    if coded.from_rewards:
        several = (np.isfinite(coded.payoffs).sum(axis=1) > 1).any()
        parts.append(
            "forgone payoffs shown" if several else "only the chosen option's payoff shown"
        )
    return f", with {joined(parts)}" if parts else ""


def specification(model: Model) -> str:
    details = [f"{name} fixed at {value:g}" for name, value in model.fixed.items()]
    details += [f"{name} shared by everyone" for name in model.shared]
    details += [f"{name} varying with {formula}" for name, formula in model.effects.items()]
    details += [f"{label} fixed at 0" for label in model.null_effects]
    details += [f"a value for each person in each {model.retest}"] * bool(model.retest)
    meanings = {name: f" ({meaning})" for name, meaning in model.additions.items()}
    details += [f"{name} added{meanings.get(name, '')}" for name in model.included]
    parts = f"the {model.learner.name} learner to the {model.response.name} response rule"
    ending = f", with {joined(details)}." if details else "."
    return f"{model.name} joins {parts}{ending}{payoff_units(model)}"


def payoff_units(model: Model) -> str:
    if model.reward_unit is None:
        return ""
    text = f" It divides payoffs by a reward unit of {model.reward_unit:g}."
    if "initial_value" in model.parameters():
        return text
    start = model.fixed.get("initial_value", model.initial_value)
    return f"{text} Values start at {start:g}, in the file's units."


def _hierarchy(fit: Fit) -> Iterator[str]:
    if len(fit.trials.participants) == 1:
        yield "A lone participant's parameters had the normal priors below, on their link scales."
        return
    yield (
        "On its link scale, each person's parameter was normal around a group mean. Group means "
        f"had normal priors, and SDs between people had Gamma priors of shape {SPREAD_SHAPE:g}, "
        "as in the table below."
    )
    if "correlation" in fit.posterior:
        yield (
            f"In {fit.model.name}, {joined(fit.model.correlated)} were jointly normal"
            f"{' over all sessions' * bool(fit.model.retest)}, with an LKJ({LKJ_SHAPE:g}) prior "
            "on their correlations (Lewandowski et al., 2009)."
        )
    if fit.model.retest:
        flat = [x for x in fit.model.retested if x not in fit.model.correlated]
        yield (
            f"In {fit.model.name}, learning restarted with each {fit.model.retest}, and each had "
            "its own group means and SDs."
        )
        if flat:
            yield f"The correlations between sessions of {joined(flat)} had flat priors."
    if fit.model.formulas:
        yield (
            "Effects were coded by sum-to-zero contrasts or standardised covariates, with normal "
            "priors on the link scale. Those within people varied by participant."
        )


def _span(values: Iterable[int]) -> str:
    distinct = sorted(set(values))
    return f"{distinct[0]:,}" + f" to {distinct[-1]:,}" * (len(distinct) > 1)


def _sampling(fits: list[Fit]) -> Iterator[str]:
    chains, draws = (_span(x.posterior.sizes[dim] for x in fits) for dim in ("chain", "draw"))
    warm_up = _span(fit.diagnostics.attempts[-1].tune for fit in fits)
    seeds = ", ".join(dict.fromkeys(str(fit.seed) for fit in fits))
    yield (
        "Posteriors were sampled by nutpie's No-U-Turn sampler (Hoffman and Gelman, 2014), with "
        f"each person's parameters reparameterised by a transport map, in {chains} chains of "
        f"{draws} draws after {warm_up} of warm-up (seed {seeds})."
    )
    yield f"R-hat and ESS were rank-normalised (Vehtari et al., 2021). {CRITERIA}"
    yield f"This held for {sum(fit.diagnostics.ok for fit in fits)} of {counted(len(fits), 'fit')}."
    for fit in fits:
        if told := restarts(fit.diagnostics):
            yield f"For {fit.model.name} on {fit.trials.source}, {told}"


def _comparison(found: Findings) -> Iterator[str]:
    comparison = found.comparison
    yield (
        "Models were scored by PSIS-LOO and WAIC over trials (Vehtari et al., 2017), with ArviZ "
        "(Kumar et al., 2019)."
    )
    if len(comparison.table) > 1:
        yield (
            "A model was said to predict best only if it converged and its lead by LOO exceeded "
            f"all of {SMALLEST_DIFFERENCE:g} units of elpd, two standard errors across trials, and "
            "the margin of a 95% t interval across participants."
        )
    if comparison.table["bic"].notna().any():
        yield "BIC came from each person's maximum-likelihood fit, with n their scored trials."
    if comparison.table["elpd_new"].notna().any():
        yield (
            "Prediction for a new participant left each person out by importance sampling, with "
            "their parameters integrated out."
        )
    if comparison.table["log_ml"].notna().any():
        yield (
            "Marginal likelihoods came from bridge sampling (Meng and Wong, 1996), with each "
            "person's parameters integrated out."
        )
    if comparison.bayes_factors is not None:
        yield (
            "Bayes factors for effects came from importance sampling, with posterior draws moved "
            "onto the model without the effect (after Paananen et al., 2021)."
        )
    if comparison.frequencies is not None:
        yield "Model frequencies came from random-effects selection (Rigoux et al., 2014)."
    if comparison.sensitivity is not None:
        yield "Prior sensitivity was assessed by power scaling (Kallioinen et al., 2024)."
    if found.quantile_fits:
        yield "G² fits to RT quantiles followed Sewell et al. (2019)."


def _software(fit: Fit) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in fit.versions.items())
    return f"{versions}; built on PyMC (Abril-Pla et al., 2023)."


def _prior_rows(fit: Fit) -> Iterator[dict[str, object]]:
    model = fit.model
    for name, x in model.parameters(fit.trials.scale).items():
        link = {"link": x.link, "ceiling": x.ceiling if x.link == "logit" else None}
        about = {"parameter": name, "symbol": x.symbol, "meaning": x.meaning + unit_label(x)}
        yield about | link | asdict(x.prior) | ({"spread": None} if name in model.shared else {})
        effects = fit.likelihood.effects[name]
        for term in dict.fromkeys(effects.group_terms[1:]):
            varies = term in effects.within_terms and term != model.retest
            prior = asdict(model.effect_prior(x, term))
            prior |= {} if varies and name not in model.shared else {"spread": None}
            meaning = "a difference between levels, or the slope per SD"
            about = {"parameter": f"{name}_effect[{term}]", "symbol": "", "meaning": meaning}
            yield about | link | prior


def _priors(found: list[Findings]) -> Table:
    table = pd.DataFrame(
        {"experiment": one.name, "model": model} | row
        for one in found
        for model, fit in one.fits.items()
        for row in _prior_rows(fit)
    )
    cells = table.assign(
        link=[
            x + f" of 0 to {top:g}" * (top > 0 and top != 1)
            for x, top in zip(table["link"], table["ceiling"].astype(float), strict=True)
        ],
        **{
            x: ["" if pd.isna(v) else f"{v:g}" for v in table[x]]
            for x in ("median", "sd", "spread")
        },
    )
    cells.loc[table["spread"].isna() & (table["symbol"] != ""), "spread"] = "shared"
    headers = {"parameter": "Parameter", "symbol": "Symbol", "link": "Link", "median": "Median"}
    headers |= {"sd": "SD", "spread": "Mean SD between people", "meaning": "Meaning"}
    shown = cells.groupby(list(headers), sort=False)["model"].agg(lambda x: ", ".join(x.unique()))
    shown = shown.reset_index().rename(columns=headers | {"model": "Models"})
    if shown["Parameter"].is_unique:  # every model that has a parameter gives it the same prior
        shown = shown.drop(columns="Models")
    note = "A parameter's median is on the natural scale, and all else is on the link scale."
    return Table("priors", table, "Parameters and their priors", shown, note)
