"""Learning to act or to hold back, with a Pavlovian pull towards acting on cues that pay."""

import re
from collections.abc import Collection
from typing import Any

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.wording import listed
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.errors import InputError
from bayeslearn.learners.declare import learner
from bayeslearn.learners.sensitivities import SENSITIVITIES

_GO = re.compile(r"1|go|true|yes|press.*|respon.*|approach")
_NO_GO = re.compile(r"0|false|no.*|wait|(with)?hold|avoid")
# fmt: off
_BIASES = (
    Parameter("go_bias", "b", "log odds in favour of going",
              "identity", Prior(0, 1.0, 0.7), (-10, 10), (0.5, 0.6)),
    Parameter("pavlovian_bias", "π", "weight of a cue's value in the bias to go",
              "identity", Prior(0.2, 0.5, 0.4), (-10, 10), (0.3, 0.3)),
)
# fmt: on


def _check(trials: CodedTrials, included: Collection[str]) -> None:
    if len(trials.labels) != 2 or (trials.offered < 0).any():
        raise InputError(
            f"go-nogo needs the same two responses on every trial, but {trials.source} has "
            f"{listed(trials.labels)}. Write 1 for go and 0, not an empty cell, for no-go."
        )
    go, no_go = trials.labels
    if _NO_GO.fullmatch(go.lower()) or _GO.fullmatch(no_go.lower()):
        raise InputError(
            f"go-nogo would take {go!r} in {trials.source} for go. If go is {no_go!r}, set upper "
            f"to it (--upper {no_go}). Otherwise write 1 for go and 0 for no-go."
        )


@learner(
    parameters=["learning_rate", *SENSITIVITIES, *_BIASES],
    gains=("loss_sensitivity", "reward_sensitivity"),
    rule_parameters={"inverse_temperature": 1.0},
    included=("lapse",),
    check=_check,
    source="Guitart-Masip, Huys, Fuentemilla, Dayan, Duzel and Dolan (2012). Go and no-go learning "
    "in reward and punishment: interactions between affect and effect. NeuroImage.",
    equations=[
        r"A payoff $r$ is felt as $y = \rho_+ r$ if $r \ge 0$, and otherwise as $y = \rho_- r$. "
        "The values $Q$ of the response made and $V$ of the cue start at 0, and follow "
        r"$$Q \leftarrow Q + \lambda (y - Q), \quad V \leftarrow V + \lambda (y - V).$$",
        r"Going, which is the first of the two responses, has the bias $b + \pi V$.",
    ],
)
def go_nogo(run: Any) -> None:
    """Go/no-go: values, with a go bias and a Pavlovian bias (Guitart-Masip et al.)."""
    value, cue_value, bias = run.per_option(0.0), run.per_cue(0.0), run.table(2)
    for trial, p in run:
        bias[0] = p.go_bias + p.pavlovian_bias * cue_value[trial.cue]
        trial.record(cue_value=cue_value[trial.cue])
        choice = trial.choose(value, bias=bias)
        reward = trial.reward
        felt = p.reward_sensitivity * max(reward, 0.0) + p.loss_sensitivity * min(reward, 0.0)
        trial.record(utility_error=felt - value[choice])
        value[choice] += p.learning_rate * (felt - value[choice])
        cue_value[trial.cue] += p.learning_rate * (felt - cue_value[trial.cue])
