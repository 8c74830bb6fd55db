"""The catalogue of named models."""

from typing import Any

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.stages import LEARNERS, rules_for


def _model(name: str, learner: str, response: str, description: str, **options: Any) -> Model:
    return Model(
        name, description, LEARNERS[learner], rules_for(LEARNERS[learner])[response], **options
    )


_APPROACH: dict[str, Any] = {"included": ("approach_strong", "approach_weak"), "needs": ("block",)}

# fmt: off
_ALL = (
    _model("delta-diffusion", "humble-delta", "diffusion",
           "A delta-rule learner drives a diffusion process (Sewell et al.)"),
    _model("delta-diffusion-discount", "humble-delta", "diffusion",
           "Delta-rule diffusion, with learning that slows over a run", included=("discount",)),
    _model("delta-diffusion-basic", "humble-delta", "diffusion",
           "Delta-rule diffusion, without variability across trials",
           fixed={"drift_sd": 0.0, "non_decision_range": 0.0}),
    _model("delta-diffusion-linear", "humble-delta", "linear-diffusion",
           "Delta-rule diffusion, with drift proportional to the activations' difference"),
    _model("diffusion-fixed", "drift-schedule", "direct-diffusion",
           "No learning: one drift for strong cues and one for weak"),
    _model("diffusion-exponential", "drift-schedule", "direct-diffusion",
           "Drifts approach their limits exponentially over blocks", **_APPROACH),
    _model("diffusion-exponential-block-non-decision", "drift-schedule", "direct-diffusion",
           "Exponential drifts, and a non-decision time for each block",
           effects={"non_decision": "block"}, **_APPROACH),
    _model("diffusion-exponential-block-boundary", "drift-schedule", "direct-diffusion",
           "Exponential drifts, and a boundary for each block",
           effects={"boundary": "block"}, **_APPROACH),
    _model("diffusion-flexible", "drift-schedule", "direct-diffusion",
           "A free drift for each cue strength and block",
           effects={"drift_strong": "block", "drift_weak": "block"}, needs=("block",)),
    _model("ddm", "constant-drift", "direct-diffusion",
           "No learning and no feedback: one drift, which takes effects (Ratcliff)"),
    _model("q-choice", "q-learning", "choice",
           "Each option's value is learned from its payoffs, with a softmax choice"),
    _model("q-diffusion", "q-learning", "linear-diffusion",
           "Values learned from payoffs drive a diffusion process (Pedersen, Frank and Biele)",
           fixed={"drift_sd": 0.0, "non_decision_range": 0.0}),
    _model("q-race", "q-learning", "race",
           "Values learned from payoffs drive racing accumulators (Miletić et al.)",
           fixed={"initial_value": 0.0}),
    _model("delta-choice", "humble-delta", "choice",
           "Sewell et al.'s learner with a softmax choice, for files without RTs"),
    _model("alcove-choice", "alcove", "choice",
           "Similarity to exemplars, with learned attention to features (Kruschke)"),
    _model("alcove-diffusion", "alcove", "diffusion",
           "Similarity and learned attention drive a diffusion process"),
    _model("simple-delta", "simple-delta", "softmax",
           "One expected value per cue (Chow et al.)"),
    _model("distributed", "distributed", "node-softmax",
           "A whole distribution of outcomes per cue (Chow et al.)"),
    _model("simple-delta-normal", "simple-delta", "normal",
           "Simple Delta with a discretised normal response and lapses"),
)
# fmt: on
MODELS = {model.name: model for model in _ALL}
# Any other learner is a model under its own name, with its default rule.
MODELS |= {
    name: Model(
        name,
        learner.description,
        learner,
        next(iter(rules_for(learner).values())),
        learner.included,
    )
    for name, learner in LEARNERS.items()
    if all(model.learner is not learner for model in _ALL)
}
