"""A diffusion whose drift is given by the learner."""

from bayeslearn.responses.first_passage import diffusion_rule

direct_diffusion = diffusion_rule(
    "direct-diffusion",
    "drift",
    source="Ratcliff (1978). A theory of memory retrieval. Psychological Review.",
)
