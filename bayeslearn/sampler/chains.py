"""Markov chains, run by nutpie, that can be asked for more draws without warming up again."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple, Self

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from bayeslearn.sampler import constants
from bayeslearn.sampler.density import Density
from bayeslearn.sampler.policy import Attempt, Plan

_STATISTICS = (
    *("diverging", "depth", "maxdepth_reached", "n_steps"),
    *("energy", "step_size", "logp", "mean_tree_accept"),
)


class Draws(NamedTuple):
    """Draws after warm-up. Arrays start with (chain, draw)."""

    mode: np.ndarray  # of the group
    group: np.ndarray
    people: np.ndarray  # (chain, draw, person, coefficient)
    statistics: dict[str, np.ndarray]


def dispersed_start(density: Density, rng: np.random.Generator) -> np.ndarray:
    """A random point wider than the posterior, drawn inwards only until its density is finite.

    Among thousands of normal draws, the largest would put someone over a cliff. The smallest would
    give a gradient near 0, which nutpie takes for a vast scale and pays for with tiny steps.
    """
    position = rng.choice([-1, 1], density.size) * rng.uniform(*constants.DISPERSION, density.size)
    while np.abs(position).max() > constants.NUDGE:
        value, gradient, _ = density.evaluate(position)
        if np.isfinite(value + gradient.sum()):
            return position
        position /= 2
    raise FloatingPointError("The posterior has no finite density near its approximation.")


class _Chain:
    """nutpie's thread calls `_density` at each step and `_record` at each draw."""

    def __init__(self, density: Density, plan: Plan, rng: np.random.Generator) -> None:
        self.density, self.plan, self.rng = density, plan, rng
        self.recorded: list[tuple] = []
        self.visited: dict[bytes, tuple] = {}
        self.wanted = self.gradients = 0
        self.error: Exception | None = None
        self.ready = threading.Event()
        self.sampler: Any = None

    def _density(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        self.gradients += 1
        try:  # every step moves every coordinate, so a few of them identify a point
            point = self.visited[position[:4].tobytes()] = self.density.evaluate(position)
        except Exception as error:  # nutpie would keep only its text
            self.error = error
            raise
        return point[:2]

    def _record(self, position: np.ndarray) -> dict[str, np.ndarray]:
        point = self.visited.get(position[:4].tobytes()) or self.density.evaluate(position)
        self.visited.clear()
        self.recorded.append((*self.density.draw(point, self.rng), self.gradients))
        if len(self.recorded) > self.wanted:  # nutpie stores a draw's statistics after this call
            self.ready.set()
        return {"unused": np.zeros(1)}

    def run(self, draws: int, stop: threading.Event) -> Any:
        """nutpie's statistics, once there are this many draws. Any more are kept for later."""
        self.wanted = self.plan.tune + draws
        self.ready.clear()
        if self.sampler:
            self.sampler.resume()
        self.sampler = sampler = self.sampler or self._start()
        while not (self.ready.wait(constants.POLL) or stop.is_set()):
            try:
                sampler.wait(timeout=constants.POLL / 100)
            except TimeoutError:
                continue
            except RuntimeError as error:
                raise self.error or error from None
        sampler.pause()
        return None if stop.is_set() else sampler.inspect()["sample_stats"]

    def _start(self) -> Any:
        start = dispersed_start(self.density, self.rng)
        functions = lambda: self._density, lambda *_: self._record
        unused = [np.dtype(float)], [(1,)], ["unused"]
        return nutpie.sample(
            from_pyfunc(len(start), *functions, *unused, make_initial_point_fn=lambda seed: start),
            draws=constants.ENDLESS,
            tune=self.plan.tune,
            chains=1,
            seed=int(self.rng.integers(2**63)),
            target_accept=self.plan.target_accept,
            maxdepth=constants.MOST_DEPTH,
            save_warmup=False,
            blocking=False,
            progress_bar=False,
            exact_normal_trajectory=True,
            # Adam wastes less warm-up on tiny steps, but only dual averaging heeds the cap.
            step_size_adapt_method="dual_average" if self.density.is_nearly_normal else "adam",
            max_step_size=constants.LONGEST_LEAP,
            initial_step=constants.FIRST_LEAP,
            early_window_switch_freq=constants.SETTLING_DRAWS,
            mass_matrix_switch_freq=constants.ENDLESS,  # scales pool all the later warm-up draws
        )


class Chains:
    """Chains from dispersed starts. Leaving the `with` block stops them, on an interrupt too:
    nutpie on its own would swallow that and return their stumps."""

    def __init__(
        self, density: Density, plan: Plan, rngs: list, cores: int, report: Callable
    ) -> None:
        self._chains, self._report = [_Chain(density, plan, rng) for rng in rngs], report
        self._pool, self._stop = ThreadPoolExecutor(cores), threading.Event()
        self._rows, self._began = density.rows, time.perf_counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)
        for chain in self._chains:
            if chain.sampler:
                chain.sampler.cancel()

    def draw(self, plan: Plan, since: Draws | None = None) -> tuple[Draws, Attempt]:
        """Go on until each chain has the plan's draws. The record leaves out those of `since`."""
        action, tune, count, accept, changed, foreseen = plan
        self._began = time.perf_counter() if since else self._began
        running = [self._pool.submit(chain.run, count, self._stop) for chain in self._chains]
        while (state := wait(running, constants.POLL)).not_done:
            for finished in state.done:
                finished.result()  # raises its error
            made = sum(len(chain.recorded) for chain in self._chains)
            self._report(action, made, len(running) * (tune + max(count, foreseen)))
        statistics = {
            name: np.concatenate([x.result()[name].values[:, :count] for x in running])
            for name in _STATISTICS
        }
        kept = [chain.recorded[tune : tune + count] for chain in self._chains]
        mode, group, people, spent = (
            np.array([[draw[field] for draw in chain] for chain in kept]) for field in range(4)
        )
        first = since.mode.shape[1] if since else 0
        gradients = int((spent[:, -1] - (spent[:, first - 1] if since else 0)).sum())
        cost = gradients, self._rows / people.shape[2], time.perf_counter() - self._began
        divergences = int(statistics["diverging"][:, first:].sum())
        record = Attempt(action, tune, count, accept, *cost, divergences, changed)
        return Draws(mode, group, people, statistics), record
