import json
import pickle

import numpy as np
import pytest

import bayeslearn as bl
from bayeslearn.catalogue.records import from_record, to_record, with_code
from tests.catalogue.table import TABLE


@pytest.mark.parametrize(
    ("name", "free"),
    [
        ("delta-diffusion", 7),
        ("delta-diffusion-discount", 8),
        ("delta-diffusion-linear", 6),
        ("diffusion-fixed", 6),
        ("diffusion-exponential", 8),
        ("simple-delta", 4),
        ("distributed", 4),
    ],
)
def test_the_papers_numbers_of_free_parameters(name, free):
    assert len(bl.model(name, fixed={"lapse": 0}).parameters()) == free


def test_options_take_effect_and_leave_the_catalogue_alone():
    before = repr(bl.MODELS["delta-diffusion-basic"])
    model = bl.model(
        "delta-diffusion-basic+drift_sd",
        fixed={"lapse": 0},
        priors={"boundary": {"median": 2}, "sensitivity": bl.Prior(3, 0.1, 0.2)},
        effects={"boundary": ["instruction", "block"]},
    )
    unbiased = {"start_point": 0.5, "start_range": 0}
    assert model.constants == {"discount": 0, "non_decision_range": 0, "lapse": 0} | unbiased
    assert model.parameters()["boundary"].prior == bl.Prior(2, 0.5, 0.25)
    assert model.parameters()["sensitivity"].prior == bl.Prior(3, 0.1, 0.2)
    assert model.effects == {"boundary": "instruction + block"}
    assert repr(bl.MODELS["delta-diffusion-basic"]) == before


def test_a_ceiling_moves_the_range_and_the_bounds():
    consistency = TABLE["lifted-ceiling"].parameters()["consistency"]
    assert (consistency.range, consistency.bounds[1]) == ((0, 8), 8)
    assert consistency.from_link(0.0) == 4


def test_another_response_rule_drops_what_it_lacks():
    model = bl.model("q-diffusion", response="choice")
    assert (model.kind, model.fixed) == ("choice", {})
    assert list(model.parameters()) == ["learning_rate", "inverse_temperature"]


@pytest.mark.parametrize(
    ("base", "options", "message"),
    [
        ("delta-difusion", {}, "Did you mean 'delta-diffusion'"),
        (3, {}, "Expected a model's name"),
        ("distributed+rouding", {}, "Did you mean 'rounding'"),
        ("distributed", {"response": "diffusion"}, "Choose from: node-softmax"),
        ("delta-diffusion", {"fixed": {"boundry": 1}}, "Did you mean 'boundary'"),
        ("delta-diffusion", {"fixed": {"boundary": 0}}, "out of range"),
        ("delta-diffusion", {"fixed": {"lapse": 1.5}}, "between 0 and 1"),
        ("delta-diffusion", {"fixed": {"lapse": np.nan}}, "out of range"),
        ("delta-diffusion", {"fixed": {"lapse": "none"}}, "must be a number"),
        ("delta-diffusion", {"fixed": {"lapse": [0, 0.1]}}, "one number"),
        ("delta-diffusion", {"fixed": {"non_decision": 0.1, "non_decision_range": 0.3}}, "twice"),
        ("delta-diffusion", {"fixed": {"non_decision": "0.1", "non_decision_range": 0.3}}, "twice"),
        ("delta-diffusion", {"fixed": {"lapse": 0}, "shared": "lapse"}, "not estimated"),
        ("delta-diffusion", {"fixed": "lapse"}, "fixed must be a table"),
        ("delta-diffusion", {"effects": {"discount": "group"}}, "not estimated"),
        ("delta-diffusion", {"effects": "boundary"}, "effects must be a table"),
        ("delta-diffusion", {"effects": {"boundary": 3}}, "Expected a name"),
        ("delta-diffusion", {"shared": "cue_rate"}, "Unknown parameter"),
        ("delta-diffusion", {"priors": {"boundary": 2}}, "must be a table"),
        ("delta-diffusion", {"priors": {"boundary": {"mean": 2}}}, "Did you mean 'median'"),
        ("delta-diffusion", {"priors": {"boundary": {"sd": 0}}}, "positive number"),
        ("delta-diffusion", {"priors": {"boundary": {"median": "2"}}}, "must be a number"),
        ("delta-diffusion", {"priors": {"learning_rate": {"median": 1}}}, "out of range"),
        ("delta-diffusion", {"ceilings": {"boundary": 3}}, "bounded parameter"),
        ("delta-diffusion", {"ceilings": {"lapse": 3}}, "a share"),
        ("distributed", {"ceilings": {"consistency": 50}}, "at most 20"),
        ("distributed", {"ceilings": {"consistency": 3}}, "out of range"),
        ("distributed", {"fixed": {"consistency": 6}}, "between 0 and 5"),
        ("distributed+rounding", {"round_to": -5}, "positive number"),
    ],
)
def test_mistakes_are_explained(base, options, message):
    with pytest.raises(bl.InputError, match=message):
        bl.model(base, **options)


@pytest.mark.parametrize("model", TABLE.values(), ids=TABLE)
def test_models_survive_json_and_pickle(model):
    opened = from_record(json.loads(json.dumps(to_record(model))), None)
    assert (opened if model.learner.is_built_in else with_code(opened, model)) == model
    assert pickle.loads(pickle.dumps(model)) == model
