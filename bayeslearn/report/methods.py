"""Methods for a paper: the data, the models' equations, the priors, sampling and sources."""

import re
from collections import defaultdict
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
from bayeslearn.report.blocks import Latex, Section, Table, Text
from bayeslearn.report.convergence import restarts
from bayeslearn.report.exports import paragraph_to_latex, to_latex
from bayeslearn.report.findings import Findings
from bayeslearn.report.maths import Maths, parsed
from bayeslearn.results.diagnostics import GROUP_R_HAT, INDIVIDUAL_R_HAT, SMALLEST_ESS
from bayeslearn.results.result import Fit

# A source is listed if a paragraph cites it. Learners and response rules declare their own.
_SOURCES = {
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
_PACKAGES = "% Needs the amsmath, booktabs and longtable packages.\n"


def section(found: list[Findings]) -> Section:
    fits = [fit for one in found for fit in one.fits.values()]
    models = [fit.model for fit in fits]

    def paragraph(lead: str, sentences: Iterable[str]) -> Text:
        return Text(" ".join(dict.fromkeys(filter(None, sentences))), lead=lead)

    texts = [
        paragraph("Data.", (" ".join(_data(one)) for one in found)),
        paragraph("Models.", [*map(_specification, models), *map(payoff_units, models), _ORDER]),
        *_equations("learner", [(x, x.learner) for x in models]),
        *_equations("response rule", [(x, x.response) for x in models]),
        paragraph("Priors.", (sentence for fit in fits for sentence in _hierarchy(fit))),
        paragraph("Sampling.", _sampling(fits)),
        paragraph("Comparison.", (sentence for one in found for sentence in _comparison(one))),
        paragraph("Software.", map(_software, fits)),
    ]
    cited = " ".join(text.text for text in texts if isinstance(text.text, str))
    sources = {source for mark, source in _SOURCES.items() if mark in cited}
    sources |= {part.source for x in models for part in (x.learner, x.response) if part.source}
    listed, priors = Text("", "aside", "References", sorted(sources)), _priors(found)
    pieces = [*map(paragraph_to_latex, texts), to_latex(priors), paragraph_to_latex(listed)]
    latex = Latex("methods", "\n".join([_PACKAGES, *pieces]))
    return Section("Methods", [*texts, priors, listed, latex], folded=True)


def _equations(noun: str, uses: list[tuple[Model, Learner | ResponseRule]]) -> Iterator[Text]:
    """A paragraph for each learner or rule. A sentence that is not true of every model says so."""
    users, told = defaultdict(list), dict[str, list[str]]()
    for model, part in uses:
        users[part.name, part.source, part.equations].append((model.name, model.equations(part)))
    for (name, source, _), own in users.items():
        declared = [max(x) for x in zip(*(sentences for _, sentences in own), strict=True)]
        sentences = [x for x in declared if x]
        # The diffusions differ in their drifts, and share the rest.
        like = next((x for x, said in told.items() if len({*said} & {*sentences}) > 2), None)
        parts: list[str | Maths] = []
        for sentence in (x for x in sentences if not (like and x in told[like])):
            holds = [model for model, its in own if sentence in its]
            if len(holds) < len(own):
                parts.append(f"In {joined(list(dict.fromkeys(holds)))}, ")
                sentence = sentence[0].lower() + sentence[1:]
            parts += [*parsed(sentence), " "]
        parts += [f"It is otherwise like the {like} {noun}."] * bool(like)
        told[name] = sentences
        cited = re.sub(r" \((\d{4})\)", r", \1", source.partition(". ")[0])
        lead = f"The {name} {noun}{f' ({cited})' * bool(cited)}."
        yield Text(parts or "It was written for this study.", lead=lead)


def _data(found: Findings) -> Iterator[str]:
    yield f"We analysed {trials.account(found)}{_reading(found.trials)}."
    # The notes alone know of rows that never became trials.
    yield from (note for note in found.trials.notes if note.startswith("Left out"))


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


def _specification(model: Model) -> str:
    held = {x: v for x, v in model.constants.items() if x in model.learner.rule_parameters}
    details = [f"{name} fixed at {value:g}" for name, value in (held | model.fixed).items()]
    details += [f"{name} shared by everyone" for name in model.shared]
    details += [f"{name} varying with {formula}" for name, formula in model.effects.items()]
    details += [f"{label} fixed at 0" for label in model.null_effects]
    details += [f"a value for each person in each {model.retest}"] * bool(model.retest)
    meanings = {name: f" ({meaning})" for name, meaning in model.additions.items()}
    details += [f"{name} added{meanings.get(name, '')}" for name in model.included]
    details += [f"{name} varying with {joined(x)}" for name, x in model.covariates.items()]
    parts = f"the {model.learner.name} learner to the {model.response.name} response rule"
    return f"{model.name} joins {parts}{f', with {joined(details)}' if details else ''}."


def payoff_units(model: Model) -> str:
    if model.reward_unit is None:
        return ""
    text = (
        f"In {model.learner.name}, payoffs are divided by a reward unit of {model.reward_unit:g}."
    )
    # Other built-in learners give their starting values in their equations.
    start = model.constants.get(
        "initial_value", None if model.learner.is_built_in else model.initial_value
    )
    if start is None or "initial_value" in model.parameters():
        return text
    return f"{text} Values start at {start:g}, in the file's units."


def _hierarchy(fit: Fit) -> Iterator[str]:
    if len(fit.trials.participants) == 1:
        yield "A lone participant's parameters had the normal priors in the table, on link scales."
        return
    yield (
        "On its link scale, each person's parameter was normal around a group mean. Group means "
        f"had normal priors, and SDs between people had Gamma priors of shape {SPREAD_SHAPE:g}, "
        "as in the table of priors."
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
    yield (
        f"Convergence required rank-normalised R-hat (Vehtari et al., 2021) ≤ {GROUP_R_HAT} and "
        f"bulk and tail effective sample sizes ≥ {SMALLEST_ESS} for group parameters, R-hat ≤ "
        f"{INDIVIDUAL_R_HAT} for individuals, and no divergences or saturated trees, on at least "
        f"four chains. This held for {sum(x.diagnostics.ok for x in fits)} of "
        f"{counted(len(fits), 'fit')}."
    )
    for fit in fits:
        if told := restarts(fit.diagnostics):
            yield f"For {fit.model.name} on {fit.trials.source}, {told}"


def _comparison(found: Findings) -> Iterator[str]:
    comparison = found.comparison
    has = comparison.table.notna().any()
    # fmt: off
    sentences = (
        (True, "Models were scored by PSIS-LOO and WAIC over trials (Vehtari et al., 2017)."),
        (len(found.fits) > 1,
         "A model was said to predict best only if it converged and its lead by LOO exceeded all "
         f"of {SMALLEST_DIFFERENCE:g} units of elpd, two standard errors across trials, and the "
         "margin of a 95% t interval across participants."),
        (has["bic"], "BIC came from each person's maximum-likelihood fit and scored trials."),
        (has["elpd_new"],
         "Prediction for a new participant left each person out by importance sampling."),
        (has["log_ml"], "Marginal likelihoods came from bridge sampling (Meng and Wong, 1996)."),
        (comparison.bayes_factors is not None,
         "Bayes factors for effects came from importance sampling, with posterior draws moved onto "
         "the model without the effect (after Paananen et al., 2021)."),
        (comparison.frequencies is not None,
         "Model frequencies came from random-effects selection (Rigoux et al., 2014)."),
        (comparison.sensitivity is not None,
         "Prior sensitivity was assessed by power scaling (Kallioinen et al., 2024)."),
        (found.quantile_fits, "G² fits to RT quantiles followed Sewell et al. (2019)."),
    )
    # fmt: on
    return (sentence for applies, sentence in sentences if applies)


def _software(fit: Fit) -> str:
    used = {x: number for x, number in fit.versions.items() if x not in ("pymc", "pytensor")}
    versions = joined([f"{name} {number}" for name, number in used.items()])
    return f"We used {versions}. Diagnostics came from ArviZ (Kumar et al., 2019)."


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
    columns = ["parameter", "symbol", "link", "median", "sd", "spread", "meaning"]
    shown = cells.groupby(columns, sort=False)["model"].agg(lambda x: ", ".join(x.unique()))
    shown = shown.reset_index(name="models").rename(columns=str.title).rename(columns={"Sd": "SD"})
    if shown["Parameter"].is_unique:  # every model that has a parameter gives it the same prior
        shown = shown.drop(columns="Models")
    note = (
        "A median is on the natural scale. SD is that of the prior on the group's mean, and spread "
        "is the prior mean of the between-person SD, both on the link scale."
    )
    return Table("priors", table, "Parameters and their priors", shown, note)
