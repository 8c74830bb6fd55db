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
from bayeslearn.sampler.density import Density, Point
from bayeslearn.sampler.policy import Attempt, Plan

_STATISTICS = (
    *("diverging", "depth", "maxdepth_reached", "n_steps"),
    *("energy", "step_size", "logp", "mean_tree_accept"),
)


class Draws(NamedTuple):
    """Draws after warm-up. Arrays start with (chain, draw)."""

    group: np.ndarray
    people: np.ndarray  # (chain, draw, person, coefficient)
    positions: np.ndarray  # the sampler's coordinates, kept only if the group has several modes
    statistics: dict[str, np.ndarray]


def dispersed_start(density: Density, rng: np.random.Generator) -> np.ndarray:
    """A random point wider than the posterior, drawn inwards only until its density is finite.

    Each person has the best of a few tries, since a fall from a cliff can fling them into a trap.
    """
    shape, split = (constants.RANDOM_STARTS, density.size), density.group_size
    tries = rng.choice([-1, 1], shape) * rng.uniform(*constants.DISPERSION, shape)
    tries[:, :split] = tries[0, :split]
    best = np.fmax([density.evaluate(x).of_people for x in tries], -np.inf).argmax(axis=0)
    own = tries[:, split:].reshape(len(tries), len(best), -1)[best, np.arange(len(best))]
    position = np.append(tries[0, :split], own)
    while np.abs(position).max() > constants.NUDGE:
        value, gradient, *_ = density.evaluate(position)
        if np.isfinite(value + gradient.sum()):
            return position
        position /= 2
    raise FloatingPointError("The posterior has no finite density near its approximation.")


class _Chain:
    """nutpie's thread calls `_density` at each step and `_record` at each draw."""

    def __init__(self, density: Density, plan: Plan, rng: np.random.Generator) -> None:
        self.density, self.plan, self.rng, self.wanted = density, plan, rng, 0
        self.recorded: list[tuple] = []
        self.visited: dict[bytes, Point] = {}
        self.error: Exception | None = None
        self.ready = threading.Event()
        self.sampler: Any = None

    def _density(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        try:  # every step moves every coordinate, so a few of them identify a point
            point = self.visited[position[:4].tobytes()] = self.density.evaluate(position)
        except Exception as error:  # nutpie would keep only its text
            self.error = error
            raise
        # nutpie takes its first scales from the start's gradient, and one near 0 stalls a chain.
        return (point[0], -position) if position[0] == self.start[0] else point[:2]

    def _record(self, position: np.ndarray) -> dict[str, np.ndarray]:
        point = self.visited.get(position[:4].tobytes()) or self.density.evaluate(position)
        self.visited.clear()
        kept = position.copy() if self.density.has_rivals else ()
        self.recorded.append((point.group, self.density.draw(point, self.rng), kept))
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
        return None if stop.is_set() else sampler.inspect().get_arrow_trace()[1][0]

    def _start(self) -> Any:
        start = self.start = dispersed_start(self.density, self.rng)
        functions = lambda: self._density, lambda *_: self._record
        unused = [np.dtype(float)], [(1,)], ["unused"]
        return nutpie.sample(
            from_pyfunc(len(start), *functions, *unused, make_initial_point_fn=lambda seed: start),
            draws=constants.ENDLESS,
            tune=self.plan.tune,
            chains=1,
            seed=int(self.rng.integers(2**63)),
            target_accept=self.plan.target_accept,
            mindepth=1,
            maxdepth=constants.MOST_DEPTH,
            target_integration_time=self.plan.trajectory,
            return_raw_trace=True,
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
        self._rows, self._began = len(density.owner), time.perf_counter()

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
        action, tune, count, accept, changed, foreseen, _ = plan
        self._began = time.perf_counter() if since else self._began
        running = [self._pool.submit(chain.run, count, self._stop) for chain in self._chains]
        while (state := wait(running, constants.POLL)).not_done:
            for finished in state.done:
                finished.result()  # raises its error
            made = sum(len(chain.recorded) for chain in self._chains)
            self._report(action, made, len(running) * (tune + max(count, foreseen)))
        table = {
            name: np.array([np.array(x.result()[name])[: tune + count] for x in running])
            for name in _STATISTICS
        }
        table["maxdepth_reached"] &= table["depth"] == constants.MOST_DEPTH  # not just cut short
        kept = [chain.recorded[tune : tune + count] for chain in self._chains]
        group, people, z = (np.array([[x[k] for x in chain] for chain in kept]) for k in range(3))
        draws = Draws(group, people, z, {name: x[:, tune:] for name, x in table.items()})
        new = tune + since.group.shape[1] if since else 0
        gradients, rows = int(table["n_steps"][:, new:].sum()), self._rows / draws.people.shape[2]
        divergences = int(table["diverging"][:, max(new, tune) :].sum())
        cost = gradients, rows, time.perf_counter() - self._began
        return draws, Attempt(action, tune, count, accept, *cost, divergences, changed)
