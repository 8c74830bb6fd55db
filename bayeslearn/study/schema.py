"""The keys of a study file. Their values are checked by the functions that use them."""

from typing import Annotated, Any

import pydantic
from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, PositiveInt, StrictBool

from bayeslearn.data.options import Options
from bayeslearn.recovery.specs import Checks

_OR_ONE = BeforeValidator(lambda x: [x] if isinstance(x, str) else x)
Texts = Annotated[list[str], _OR_ONE]
Name = Annotated[str, Field(min_length=1)]


class Keys(BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True)

    def given(self, part: type[BaseModel] | None = None) -> dict[str, Any]:
        """The keys that have a value, among those of `part`. The rest keep the API's defaults."""
        keys = self.model_fields_set & (part or type(self)).model_fields.keys()
        return {key: value for key, value in self if key in keys and value is not None}


class Changes(Keys):
    """The arguments of `model` that are about its parameters."""

    include: Texts = []
    fixed: dict[str, float] = {}
    shared: Texts = []
    priors: dict[str, dict[str, float]] = {}
    effects: dict[str, Texts] = {}
    ceilings: dict[str, float] = {}
    round_to: float | None = None
    reward_unit: float | None = None
    correlated: StrictBool | Texts | None = None
    retest: Name | None = None


class ModelKeys(Changes):
    """Arguments of `model`."""

    base: str
    name: Name | None = None
    response: str | None = None


AnyModel = Annotated[ModelKeys, BeforeValidator(lambda x: {"base": x} if isinstance(x, str) else x)]
Models = Annotated[list[AnyModel], _OR_ONE]


class Simulation(Keys):
    """Arguments of `simulate`."""

    design: str
    model: AnyModel | None = None
    fit: str | None = None  # a saved one, in place of a model
    participants: PositiveInt | None = None
    trials: PositiveInt | None = None
    parameters: dict[str, Any] | None = None
    spreads: dict[str, float] | None = None
    random_start: bool | None = None
    seed: NonNegativeInt | None = None


class Quantiles(Keys):
    """Arguments of `fit_quantiles`, for each of `models`: by default, the experiment's."""

    models: Models = []
    individual: bool = True
    as_published: bool = False
    starts: PositiveInt | None = None


class ExperimentKeys(Options, Keys):
    name: Name | None = None
    description: str = ""
    data: Texts = []
    held_out: Texts = []
    simulate: Simulation | None = None
    models: Models = []
    quantiles: Quantiles | None = None


class Sampler(Keys):
    """Arguments of `fit`."""

    draws: int | None = None
    tune: int | None = None
    chains: int | None = None
    target_accept: float | None = None
    attempts: int | None = None


class Analyses(Keys):
    """What is worked out from the fits, besides LOO and WAIC."""

    bic: bool = True
    new_participant: bool = True
    sensitivity: bool = True
    marginal_likelihood: bool | None = None  # by default, where there are several models
    bayes_factors: bool = True
    predictions: bool = True
    trajectories: bool = True


class Study(Options, Changes, Checks):
    """Reading options hold for every experiment, and changes for every model that they suit.

    A study has `experiments` to fit, or else a `design` on which to run `Checks`.
    """

    title: str = ""
    description: str = ""
    seed: NonNegativeInt = 1
    models: Models = []
    experiments: list[ExperimentKeys] = []
    design: Texts = []
    sampler: Sampler = Sampler()
    analyses: Analyses = Analyses()
    prior_only: bool = False
