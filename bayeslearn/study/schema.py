"""The keys of a study file. Their values are checked by the functions that use them."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    StrictBool,
    ValidationInfo,
)

from bayeslearn.recovery.specs import Checks

Texts = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]
Name = Annotated[str, Field(min_length=1)]


def _from_study(path: Path, about: ValidationInfo) -> Path:
    """The context is the study file's folder."""
    return (about.context or Path()) / path.expanduser()


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def given(self, part: type[BaseModel] | None = None) -> dict[str, Any]:
        """The keys that have a value, among those of `part`. The rest keep the API's defaults."""
        return self.model_dump(include=set((part or type(self)).model_fields), exclude_none=True)


class Reading(Keys):
    """Arguments of `read_trials`."""

    columns: dict[str, Texts] | None = None
    deadline: float | None = None
    rt_window: list[float] | None = None
    scale: list[float] | None = None
    keep: dict[str, Any] | None = None
    encoding: str | None = None
    upper: Any = None
    rt_unit: str | None = None
    sheet: str | None = None
    match_case: bool | None = None
    split_cues: bool | None = None
    labels: list[Any] | None = None
    missing: Any = None
    positions: list[Any] | None = None
    na: str | None = None
    carry: Texts | None = None
    people: Annotated[Path, AfterValidator(_from_study)] | None = None
    require: Texts | None = None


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
Models = Annotated[list[AnyModel], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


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


class ExperimentKeys(Reading):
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


class Study(Reading, Changes, Checks):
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
