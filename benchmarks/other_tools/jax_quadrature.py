"""delta-diffusion in hand-written JAX, with bayeslearn's own series and quadrature for s_t.

It has no lapses, which saves it work. It runs beside the peers, whose `common` module it uses.
"""

import common
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
frame, columns = common.load(common.arguments(__doc__))
people, runs, _ = columns["cue"].shape
columns = {name: x.transpose(2, 1, 0) for name, x in columns.items()}  # (trial, run, person)
shown = np.eye(frame.cue.max() + 1)[columns["cue"]].transpose(0, 3, 1, 2)
places, weights = (x.reshape(-1, 1, 1, 1) for x in np.polynomial.legendre.leggauss(10))


def density(t, v, a, eta):
    early = 2 * np.pi * t < a * a
    x = jnp.where(early, a * a / t, 4 * np.pi**2 * t / (a * a))
    q, spread = jnp.exp(-x), 1 + eta * eta * t
    lead = jax.lax.rsqrt(spread * jnp.where(early, 8 * np.pi * t**3 / a**2, a**4 / np.pi**2))
    exponent = (eta * eta * a * a / 4 + v * a - v * v * t) / (2 * spread) - x / 8
    return lead * (1 - 3 * q + 5 * q**3) * jnp.exp(exponent)


def log_likelihood(x):
    rate, (sensitivity, drift_range, a), (eta, width) = (
        jax.nn.sigmoid(x[0]),
        *map(jnp.exp, (x[1:4], x[5:])),
    )

    def step(strengths, trial):
        seen = (strengths * trial[0]).sum(0)
        return strengths + trial[0] * rate * (trial[1] - seen), seen

    start = jnp.zeros((shown.shape[1], runs, people))
    _, seen = jax.lax.scan(step, start, (shown, 2.0 * columns["feedback"] - 1))
    v = (2 * columns["response"] - 1) * drift_range * (jax.nn.sigmoid(2 * sensitivity * seen) - 0.5)
    latest = columns["rt"] - jax.nn.sigmoid(x[4]) * columns["rt"].min((0, 1))
    earliest = jnp.maximum(latest - width, jax.lax.stop_gradient(1 / (1 / latest + 136 / a**2)))
    low, high = (jnp.sqrt(jnp.sqrt(jnp.sqrt(t))) for t in (earliest, latest))
    r = low + (high - low) * (places + 1) / 2
    integral = (weights * 4 * r**7 * density(r**8, v, a, eta)).sum(0) * (high - low)
    return jnp.log(integral / width).sum()


def log_density(q):
    size = len(common.PRIOR_DDM)
    mean, log_sd, z = q[:size], q[size : 2 * size], q[2 * size :].reshape(size, people)
    sd = jnp.exp(log_sd)
    prior = (log_sd - 2 * sd**2 - (mean - common.PRIOR_DDM) ** 2 / 2).sum() - (z**2).sum() / 2
    return prior + log_likelihood(mean[:, None] + sd[:, None] * z)


compiled = jax.jit(jax.value_and_grad(log_density))
point = common.flat(common.test_point(common.PRIOR_DDM, people))
common.time_gradient(
    lambda: np.asarray(compiled(point)[1]), len(frame), grad_mu=np.asarray(compiled(point)[1])[:7]
)
