"""A model: a learner, a response rule, and what each parameter may vary with."""

from dataclasses import dataclass, field, replace

from bayeslearn.catalogue.parameters import Parameter, Prior
from bayeslearn.catalogue.stages import Learner, ResponseRule, Stage
from bayeslearn.data.coded import Kind, Scale


@dataclass(frozen=True, repr=False)
class Model:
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

    @property
    def kind(self) -> Kind:
        return self.response.kind

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (self.learner.stage, *self.response.stages)

    @property
    def constants(self) -> dict[str, float]:
        """Every kernel parameter that is not estimated: fixed, or switched off."""
        off = {name: value for stage in self.stages for name, value in stage.optional.items()}
        return {name: off[name] for name in off if name not in self.included} | self.fixed

    def kernel_parameters(self, scale: Scale | None = None) -> dict[str, Parameter]:
        """All that the kernels take, in their order, with priors in the units of `scale`."""
        stretch = (scale.high - scale.low) / 100 if scale else 1.0
        parameters = {}
        for stage in self.stages:
            for default in stage.parameters:
                parameter = default.stretched(stretch)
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

    def __repr__(self) -> str:
        lines = [f"{self.name}: {self.description}"]
        for name, parameter in self.parameters().items():
            prior = parameter.prior
            level = "shared" if name in self.shared else f"spread {prior.spread:g}"
            effect = f"; varies with {self.effects[name]}" if name in self.effects else ""
            lines.append(
                f"  {name} ({parameter.symbol}): prior median {prior.median:g}, "
                f"{parameter.link} SD {prior.sd:g}, {level}{effect}"
            )
        lines += [f"  {name}: fixed at {value:g}" for name, value in self.fixed.items()]
        return "\n".join(lines)
