import inspect
import re
import tomllib
from dataclasses import fields

import pytest

import bayeslearn as bl
from bayeslearn.data.options import Options
from bayeslearn.sampler.settings import Settings
from bayeslearn.study import schema
from bayeslearn.study.models import Models
from bayeslearn.study.plan import make_plan
from bayeslearn.study.schema import Study
from bayeslearn.study.source import read_study, shipped_studies

SIMULATED = '[[experiments]]\nsimulate = { design = "sewell2019", model = "delta-diffusion" }\n'
MODEL = 'models = ["delta-diffusion"]\n'


@pytest.fixture
def planned(tmp_path):
    def plan(text):
        (tmp_path / "s.toml").write_text(text, encoding="utf-8")
        return make_plan(read_study(tmp_path / "s.toml"))

    return plan


def test_every_option_of_the_api_has_a_key():
    def options(function):
        return set(inspect.signature(function).parameters)

    assert all(f"{name}: " in bl.read_trials.__doc__ for name in Options.model_fields)
    assert set(schema.ModelKeys.model_fields) == options(bl.model)
    assert set(schema.Simulation.model_fields) - {"fit"} == options(bl.simulate) - {"reading"}
    assert set(schema.Sampler.model_fields) == {x.name for x in fields(Settings)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sede = 1", "s.toml: Unknown key 'sede'. Did you mean 'seed'?"),
        (
            SIMULATED + "dedline = 2",
            "experiments[1]: Unknown key 'dedline'. Did you mean 'deadline'?",
        ),
        ("[sampler]\ndraw = 2", "sampler: Unknown key 'draw'. Did you mean 'draws'?"),
        ('models = [{ bas = "x" }]', "models[1]: Unknown key 'bas'. Did you mean 'base'?"),
        (
            "[recovery]\nreplicate = 2",
            "recovery: Unknown key 'replicate'. Did you mean 'replicates'?",
        ),
        (
            SIMULATED.replace("design", "desing"),
            "simulate: Unknown key 'desing'. Did you mean 'design'?",
        ),
        ('seed = "one"', "seed: Input should be a valid integer"),
        (SIMULATED + "deadline = -1", "experiments[1]: deadline must be a positive number"),
        ("deadline = 1\nrt_window = [2, 3]", "s.toml: rt_window (2.0, 3.0) starts after"),
        ("seed = = 1", "line 1"),
        (MODEL, "nothing to do"),
        (SIMULATED, "No model is named"),
        (MODEL + SIMULATED + 'data = "x.csv"', "`data` or `simulate`, and not both"),
        (MODEL + SIMULATED * 2, "Two experiments are called 'sewell2019'"),
        (MODEL + SIMULATED + "[sampler]\ndraws = 1", "sampler: draws must be"),
        (MODEL + "priors.boundry.sd = 1\n" + SIMULATED, "'boundry'. Did you mean 'boundary'?"),
        (MODEL + "priors.boundary.mean = 1\n" + SIMULATED, "'mean'. Did you mean 'median'?"),
        (MODEL + "fixed.discount = 0.1\n" + SIMULATED, "No model estimates discount"),
        (SIMULATED + 'models = ["delta-difusion"]', "Did you mean 'delta-diffusion'?"),
        (SIMULATED + 'models = ["delta-diffusion", "delta-choice"]', "cannot be compared"),
        (SIMULATED + 'models = ["q-diffusion", "q-diffusion"]', "Two models are called"),
        (MODEL + "[recovery]", "needs a `design`"),
    ],
)
def test_a_mistake_is_named(planned, text, message):
    with pytest.raises(bl.InputError, match=re.escape(message)):
        planned(text)


def test_changes_reach_the_models_that_have_the_parameter(planned):
    plan = planned(
        """
        models = [
            "diffusion-flexible",
            { base = "delta-diffusion", name = "mine", priors.boundary.median = 2 },
        ]
        fixed = { lapse = 0, learning_rate = 0.2 }
        priors.boundary = { median = 1, sd = 0.1 }
        effects.drift_weak = "run"
        """
        + SIMULATED
        + SIMULATED
        + 'name = "second"\nmodels = ["mine"]'
    )
    flexible, mine = plan.experiments[0].models
    assert (flexible.fixed, mine.fixed) == ({"lapse": 0}, {"lapse": 0, "learning_rate": 0.2})
    assert flexible.effects == {"drift_strong": "block", "drift_weak": "block + run"}
    assert flexible.priors["boundary"] == {"median": 1, "sd": 0.1}
    assert mine.priors["boundary"] == {"median": 2, "sd": 0.1}
    assert plan.experiments[1].models == (mine,)
    first, second = (x.data for x in plan.experiments)
    assert first.model == bl.model("delta-diffusion")
    assert first.options["seed"] != second.options["seed"]


def test_data_is_found_beside_the_study_and_options_are_inherited(planned, tmp_path):
    (tmp_path / "d.csv").write_text("who,pic,outcome,response\n1,a,2,3\n1,b,8,7\n1,a,1,5\n")
    plan = planned(
        'models = "simple-delta"\nscale = [1, 9]\ncolumns.participant = "who"\n'
        '[[experiments]]\ndata = "d.csv"\ncolumns.cue = "pic"'
    )
    (experiment,) = plan.experiments
    trials = experiment.data
    assert (experiment.name, trials.scale.points, trials.cue_labels) == ("d", 9, ("a", "b"))
    assert trials.roles["participant"] == ("who",)


@pytest.mark.parametrize("name", shipped_studies())
def test_shipped_studies_are_valid_from_any_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = make_plan(read_study(name))
    assert plan.source.name == name
    assert plan.experiments or plan.models


@pytest.mark.parametrize(
    ("name", "design", "model"),
    [
        ("category-learning", "sewell2019", "delta-diffusion"),
        ("continuous-outcomes", "chow-1", "distributed"),
    ],
)
def test_a_real_file_is_swapped_in_by_one_line(planned, tmp_path, name, design, model):
    frame = bl.simulate(model, design, participants=2, trials=200, seed=1)
    frame.drop(columns="simulated").to_csv(tmp_path / "trials.csv", index=False)
    text = shipped_studies()[name].read_text(encoding="utf-8")
    swapped = re.sub(r"(?m)^simulate = .*$", 'data = "trials.csv"', text, count=1)
    assert not planned(swapped).experiments[0].data.simulated
    assert "simulat" not in tomllib.loads(swapped)["description"]


def test_payoff_settings_and_additions_reach_the_models_that_have_them():
    keys = {"models": ["q-choice+decay", "delta-choice"], "include": ["stickiness"]}
    keys |= {"reward_unit": 50, "fixed": {"initial_value": 10}, "correlated": True}
    options, categories = Models(Study.model_validate(keys)).to_fit()
    assert (options.reward_unit, options.fixed) == (50, {"initial_value": 10})
    assert (categories.reward_unit, categories.fixed) == (None, {})
    for model in (options, categories):
        assert "stickiness" in model.correlated and model.correlated == tuple(model.parameters())
    with pytest.raises(bl.InputError, match="No model reads payoffs"):
        Models(Study.model_validate({"models": "delta-choice", "reward_unit": 50}))


def test_every_public_function_shows_its_signature():
    public = (getattr(bl, name) for name in bl.__all__)
    assert all(map(inspect.signature, filter(inspect.isfunction, public)))
