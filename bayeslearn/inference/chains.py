"""Run Markov chains with nutpie."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from bayeslearn.inference.density import Density

STATISTICS = ("diverging", "depth", "maxdepth_reached", "n_steps", "energy", "step_size", "logp")
DISPERSION = 1.5  # of starting points, in posterior SDs


@dataclass(frozen=True, eq=False)
class Chains:
    """Draws after warm-up. Arrays start with (chain, draw), except `last`."""

    group: np.ndarray  # the means, then the log spreads
    people: np.ndarray  # (chain, draw, person, coefficient)
    statistics: dict[str, np.ndarray]
    last: np.ndarray  # each chain's final position
    gradients: int  # evaluations, warm-up included

    def extended(self, more: "Chains") -> "Chains":
        return Chains(
            np.hstack([self.group, more.group]),
            np.hstack([self.people, more.people]),
            {name: np.hstack([x, more.statistics[name]]) for name, x in self.statistics.items()},
            more.last,
            self.gradients + more.gradients,
        )


def dispersed_start(density: Density, rng: np.random.Generator) -> np.ndarray:
    """A random point wider than the posterior, drawn inwards only until its density is finite."""
    position = DISPERSION * rng.standard_normal(density.size)
    for shrinkage in (1, 0.7, 0.5, 0.3, 0.15, 0.05, 0):
        value, gradient = density(shrinkage * position)
        if np.isfinite(value) and np.isfinite(gradient).all():
            return shrinkage * position
    raise FloatingPointError("The posterior has no finite density near its approximation.")


def run_chains(
    density: Density,
    starts: np.ndarray,
    rng: np.random.Generator,
    *,
    tune: int,
    draws: int,
    target_accept: float,
    cores: int,
    advance: Callable[[int, int], None] | None = None,
) -> Chains:
    """One chain from each start. `advance(chain, draws so far)` is called as they run.

    An interrupt stops all chains and is passed on: nutpie alone would return their stumps.
    """
    seeds = rng.integers(2**63, size=len(starts)).tolist()
    n_group, shape = len(density.approximation.group), density.locate(starts[0], rng)[1].shape
    group, people = np.empty((len(starts), draws, n_group)), np.empty((len(starts), draws, *shape))
    stop = threading.Event()

    def run(chain: int) -> tuple[dict[str, np.ndarray], np.ndarray, int] | None:
        if stop.is_set():
            return None
        target = from_pyfunc(
            density.size,
            lambda: density,
            lambda *_: lambda position: {"position": position},
            [np.dtype(float)],
            [(density.size,)],
            ["position"],
            make_initial_point_fn=lambda _: starts[chain].copy(),
        )
        sampler = nutpie.sample(
            target,
            tune=tune,
            draws=draws,
            chains=1,
            cores=1,
            seed=seeds[chain],
            target_accept=target_accept,
            blocking=False,
            progress_bar=False,
            progress_callback=advance and (lambda state: advance(chain, state[0].finished_draws)),
        )
        while not stop.is_set():
            try:
                trace = sampler.wait(timeout=0.2)
            except TimeoutError:
                continue
            positions = trace["posterior"]["position"].values[0]
            picker = np.random.default_rng(seeds[chain])
            for draw, position in enumerate(positions):
                group[chain, draw], people[chain, draw] = density.locate(position, picker)
            statistics = {name: trace["sample_stats"][name].values[0] for name in STATISTICS}
            steps = statistics["n_steps"].sum() + trace["warmup_sample_stats"]["n_steps"].sum()
            return statistics, positions[-1].copy(), int(steps)
        sampler.cancel()
        return None

    with ThreadPoolExecutor(cores) as pool:
        try:
            results = [result for result in pool.map(run, range(len(starts))) if result]
        finally:
            stop.set()
    statistics, last, gradients = zip(*results, strict=True)
    merged = {name: np.stack([chain[name] for chain in statistics]) for name in STATISTICS}
    return Chains(group, people, merged, np.stack(last), sum(gradients))
