"""Report what a study's priors predict, and fit nothing."""

from pathlib import Path

from bayeslearn.figures.check_plates import checks
from bayeslearn.prediction.checks import predict_prior
from bayeslearn.prediction.result import Prediction
from bayeslearn.report.blocks import Block, Data, Section, Text
from bayeslearn.report.files import page_files
from bayeslearn.report.results_json import strict_json
from bayeslearn.study.experiments import ready
from bayeslearn.study.folder import RESULTS, Record, claimed
from bayeslearn.study.plan import Plan
from bayeslearn.study.results import Results

_OPENING = (
    "Each model does the experiment with groups and people drawn from its priors. The bands "
    "should be wide, and hold any behaviour that you would find plausible. Their middle need not "
    "follow the data."
)


def prior_study(plan: Plan, out: Path, overwrite: bool) -> Results:
    study, experiments = plan.source.keys, ready(plan)
    record = Record(title=study.title, description=study.description, work={})
    sections, shares, points = [], dict[str, dict[str, float]](), []
    with claimed(out, record, overwrite) as folder:
        for experiment, trials, _ in experiments:
            found = [predict_prior(model, trials, seed=study.seed) for model in experiment.models]
            shares[experiment.name] = own = {x.model: _share_inside(x) for x in found}
            points += [f"{name} ({experiment.name}): {x:.0%}" for name, x in own.items()]
            plates = [x for x in checks(found) if x.topic == "checks"]
            blocks: list[Block] = [x for x in plates if x.model is None]
            for model, prediction in zip(experiment.models, found, strict=True):
                details: list[Block] = [
                    Text(points=[x.strip() for x in repr(model).splitlines()[1:]])
                ]
                details += [x for x in plates if x.model == model.name]
                details.append(Data("prior-predictive-checks", prediction.table()))
                blocks.append(
                    Section(f"The priors of {model.name}", details, {"model": model.name})
                )
            keys = {"experiment": experiment.name}
            sections.append(Section(experiment.name, blocks, keys, simulated=trials.simulated))
        lead = "Nothing was fitted."
        text = "Of the group's observed statistics, these shares lie in the priors' 95% bands:"
        opening = Section(
            "Verdict", [Text(text, lead=lead, points=points), Text(_OPENING, "aside")]
        )
        page = Section(study.title or "Prior predictive checks", [opening, *sections])
        summary = strict_json({"title": page.title, "share_inside": shares})
        folder.publish(page_files(page, {RESULTS: summary}))
    return Results(folder.path, True, "\n- ".join([f"{lead} {text}", *points]))


def _share_inside(prediction: Prediction) -> float:
    table = prediction.table().dropna(subset=["observed", "lower"])
    return float(table["observed"].between(table["lower"], table["upper"]).mean())
