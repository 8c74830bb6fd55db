"""A model: a learner, a response rule, and what each parameter may vary with."""

import re
from dataclasses import dataclass, field, replace

from bayeslearn.catalogue.formulas import columns_in, covers, crossed, split_effect
from bayeslearn.data.coded import Kind, Scale
from bayeslearn.display import Displayed
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import Learner, Product, ResponseRule, Stage
from bayeslearn.responses.choice import SECOND_CHOICE
from bayeslearn.responses.covariates import slope_stage
from bayeslearn.responses.stickiness import sticky_stage


@dataclass(frozen=True, repr=False)
class Model(Displayed):
    """Make one with `bayeslearn.model`."""

    name: str
    description: str
    learner: Learner
    response: ResponseRule
    included: tuple[str, ...] = ()  # optional parameters that are switched on
    fixed: dict[str, float] = field(default_factory=dict)
    shared: tuple[str, ...] = ()  # one value for everyone
    priors: dict[str, dict[str, float]] = field(default_factory=dict)  # changes to the defaults
    effects: dict[str, str] = field(default_factory=dict)  # formulas over the data's columns
    ceilings: dict[str, float] = field(default_factory=dict)
    round_to: float | None = None  # None: a power of ten that suits the scale
    needs: tuple[str, ...] = ()  # column roles beyond the learner's
    correlated: tuple[str, ...] = ()  # parameters whose values correlate across people
    # In the file's units. What is not given is settled by the first trials that the model meets.
    reward_unit: float | None = None
    initial_value: float | None = None
    # In a saved fit, the parameters that were then declared otherwise than they are now.
    earlier: dict[str, Parameter] = field(default_factory=dict)
    # For a parameter of the response rule, the learner's signals that it varies with.
    covariates: dict[str, list[str]] = field(default_factory=dict)
    retest: str | None = None  # the column of sessions
    # By labels such as boundary_effect[group]: changes to priors, and coefficients held at 0.
    effect_priors: dict[str, dict[str, float]] = field(default_factory=dict)
    null_effects: tuple[str, ...] = ()

    @property
    def retested(self) -> list[str]:
        """The parameters of which each person has a value in each session."""
        return [name for name in self.parameters() if self.retest and name not in self.shared]

    @property
    def formulas(self) -> dict[str, str]:
        """`effects`, with the sessions of a retest."""
        sessions = dict.fromkeys(self.retested, self.retest or "")
        return sessions | {
            name: f"{sessions[name]} + {formula}" if name in sessions else formula
            for name, formula in self.effects.items()
        }

    def has_effect(self, label: str) -> bool:
        name, term = split_effect(label) or ("", "")
        columns = columns_in(self.formulas.get(name, ""))
        return name in self.formulas and (not term or term in columns or crossed(term) <= columns)

    def effect_prior(self, parameter: Parameter, term: str) -> Prior:
        """On the link scale. People differ less in an effect than in the parameter itself."""
        prior = Prior(0.0, parameter.prior.sd, parameter.prior.spread / 2)
        for label in sorted(self.effect_priors, key=len):  # one for all its effects comes first
            if covers(label, parameter.name, term):
                prior = replace(prior, **self.effect_priors[label])
        return prior

    @property
    def kind(self) -> Kind:
        return self.response.kind

    @property
    def stages(self) -> tuple[Stage, ...]:
        sticky = [sticky_stage(self.learner)] if self.is_sticky else []
        rule = (stage.given((*self.included, *self.fixed)) for stage in self.response.stages)
        stages = (self.learner.stage, *sticky, *rule, *[SECOND_CHOICE] * self.learner.chooses_twice)
        shifted = (p for stage in stages[1:] for p in stage.parameters if p.name in self.covariates)
        return (*stages, *(slope_stage(p, x) for p in shifted for x in self.covariates[p.name]))

    @property
    def _can_stick(self) -> bool:
        own = (parameter.name for parameter in self.learner.parameters)
        return self.learner.signal == "values" and "stickiness" not in own

    @property
    def is_sticky(self) -> bool:
        return self._can_stick and ("stickiness" in self.included or "stickiness" in self.fixed)

    @property
    def depends_on_choices(self) -> bool:
        return self.learner.depends_on_choices or self.is_sticky

    @property
    def has_code(self) -> bool:
        """False only for a fit with a user's functions that was opened without them."""
        return all(stage.has_code for stage in self.stages)

    @property
    def columns(self) -> tuple[str, ...]:
        """The user's own columns that the learner reads."""
        return self.learner.columns

    @property
    def additions(self) -> dict[str, str]:
        """What can be included, and its meaning. It may be included already."""
        stages = (*self.stages, *[sticky_stage(self.learner)] * self._can_stick)
        return {
            parameter.name: parameter.meaning
            for stage in stages
            for parameter in stage.parameters
            if parameter.name in stage.optional or parameter.name in self.fixed
        }

    @property
    def constants(self) -> dict[str, float]:
        """Every kernel parameter that is not estimated: fixed, or switched off."""
        off = {name: value for stage in self.stages for name, value in stage.optional.items()}
        if "initial_value" in off and self.initial_value is not None:
            off["initial_value"] = self.initial_value
        constants = {name: off[name] for name in off if name not in self.included}
        switched_on = [name for name in self.learner.stage.switches if name in self.included]
        return constants | dict.fromkeys(switched_on, 1.0) | self.fixed

    @property
    def products(self) -> tuple[Product, ...]:
        """The learner's, unless another response rule has left one without a factor."""
        known, products = self.kernel_parameters().keys(), self.learner.products
        return products if all(known >= set(x.factors) for x in products) else ()

    @property
    def unidentified(self) -> list[str]:
        """The estimated factors of the products, if they outnumber those."""
        free = [x for x in self.parameters() if any(x in y.factors for y in self.products)]
        return free if len(free) > len(self.products) else []

    def equations(self, part: Learner | ResponseRule) -> list[str]:
        """The sentences that the learner or the rule declares; empty where they do not apply."""
        off = {name: value for stage in self.stages for name, value in stage.optional.items()}
        has = {*self.parameters(), *(x for x, v in self.constants.items() if v != off.get(x, 0))}
        has |= {"biases" for stage in self.stages if stage.result.endswith("biases")}
        sentences = []
        for sentence in filter(None, part.equations):
            condition = re.match(r"(if|unless) (\w+): ", sentence)
            applies = not condition or (condition[2] in has) == (condition[1] == "if")
            sentences.append(sentence[condition.end() if condition else 0 :] * applies)
        return sentences

    def kernel_parameters(self, scale: Scale | None = None) -> dict[str, Parameter]:
        """All that the kernels take, in their order, with priors in the units of `scale`."""
        stretch = (scale.high - scale.low) / 100 if scale else 1.0
        parameters = {}
        for stage in self.stages:
            for default in stage.parameters:
                parameter = self.earlier.get(default.name, default).stretched(stretch)
                parameter = parameter.in_payoffs(self.initial_value or 0.0, self.reward_unit or 1.0)
                if ceiling := self.ceilings.get(parameter.name):
                    bounds = (parameter.bounds[0], ceiling)
                    parameter = replace(parameter, ceiling=ceiling, bounds=bounds)
                prior: Prior = replace(parameter.prior, **self.priors.get(parameter.name, {}))
                parameters[parameter.name] = replace(parameter, prior=prior)
        return parameters

    def parameters(self, scale: Scale | None = None) -> dict[str, Parameter]:
        """The parameters that are estimated."""
        constants = self.constants
        return {
            name: parameter
            for name, parameter in self.kernel_parameters(scale).items()
            if name not in constants
        }

    def __hash__(self) -> int:
        return hash((self.name, self.learner.name, self.response.name))

    def _shown(self) -> list[str]:
        lines = [f"{self.name}: {self.description}"]
        formulas = self.formulas
        for name, parameter in self.parameters().items():
            prior = parameter.prior
            level = "shared" if name in self.shared else f"spread {prior.spread:g}"
            effect = f"; varies with {formulas[name]}" if name in formulas else ""
            lines.append(
                f"  {name} ({parameter.symbol}): prior median {prior.median:g}, "
                f"{parameter.link} SD {prior.sd:g}, {level}{effect}"
            )
        lines += [f"  {name}: fixed at {value:g}" for name, value in self.fixed.items()]
        lines += [f"  {label}: fixed at 0" for label in self.null_effects]
        return ["\n".join(lines)]
