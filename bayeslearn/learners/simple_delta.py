"""Simple Delta: one expected value for each cue, beside a context that is always present."""

from typing import Any

from bayeslearn.engine.sources import CHOW
from bayeslearn.learners.declare import learner


@learner(
    parameters=["cue_rate", "context_rate"],
    source=CHOW,
    equations=[
        r"The prediction is $m = \sum_i V_i$, over the context and the cues shown. The context "
        r"starts at mid-scale, and cues at 0. An outcome $o$ changes each by $$V_i \leftarrow V_i "
        r"+ \alpha (o - m),$$ with $\alpha_x$ in place of $\alpha$ for the context.",
    ],
)
def simple_delta(run: Any) -> None:
    """One expected value for each cue."""
    weight, context = run.per_cue(0.0), (run.scale[0] + run.scale[-1]) / 2
    for trial, p in run:
        prediction = context
        for cue in trial.cues:
            prediction += weight[cue]
        trial.predict(prediction)
        error = trial.outcome - prediction
        trial.record(prediction_error=error)
        context += p.context_rate * error
        for cue in trial.cues:
            weight[cue] += p.cue_rate * error
