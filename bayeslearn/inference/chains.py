"""Markov chains, run by nutpie, that can be asked for more draws without warming up again."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from bayeslearn.inference import fixed_scales
from bayeslearn.inference.diagnostics import ARVIZ_NAMES
from bayeslearn.inference.mixed_density import AnyDensity

DISPERSION = (1.0, 2.0)  # how far each coordinate starts from the middle, in posterior SDs
MOST_DEPTH = 8  # a whitened posterior that needs more than 255 steps needs a new anchor instead
_MOST_DRAWS = 100_000
_GROUP_SCALE = 1.2  # a large group's step size is set by its people, which leaves the group room


@dataclass(frozen=True, eq=False)
class Draws:
    """Draws after warm-up. Arrays start with (chain, draw)."""

    group: np.ndarray  # the means, then the log spreads
    people: np.ndarray  # (chain, draw, person, coefficient)
    statistics: dict[str, np.ndarray]


def dispersed_start(density: AnyDensity, rng: np.random.Generator) -> np.ndarray:
    """A random point wider than the posterior, drawn inwards only until its density is finite.

    Among thousands of normal draws, the largest would put someone over a cliff. The smallest would
    give a gradient near 0, which nutpie takes for a vast scale and pays for with tiny steps.
    """
    position = rng.choice([-1, 1], density.size) * rng.uniform(*DISPERSION, density.size)
    for shrinkage in (1, 0.7, 0.5, 0.3, 0.15, 0.05, 0.001):
        value, gradient, *_ = density.evaluate(shrinkage * position)
        if np.isfinite(value) and np.isfinite(gradient).all():
            return shrinkage * position
    raise FloatingPointError("The posterior has no finite density near its approximation.")


class _Chain:
    """nutpie's thread calls `_density` at each step and `_record` at each draw. It is held in
    `_record` once it has made the draws wanted so far."""

    def __init__(
        self,
        density: AnyDensity,
        rng: np.random.Generator,
        options: dict[str, Any],
        scales: np.ndarray | None,  # None leaves them to nutpie
    ) -> None:
        self.density, self.rng, self.options, self.scales = density, rng, options, scales
        self.start = dispersed_start(density, rng)
        self.unit = 1.0 if scales is None else np.abs(self.start)  # of nutpie's coordinates
        self.recorded: list[tuple[np.ndarray, np.ndarray]] = []
        self.made = self.wanted = self.gradients = 0
        self.held = self.closed = False
        self.changed = threading.Condition()
        self.visited: dict[bytes, tuple] = {}
        self.sampler: Any = None
        self.python_state: int | None = None

    def _density(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        if not self.gradients:
            # Keeps this thread's Python state between calls. Rebuilding it for each call takes
            # longer than a small model's gradient.
            self.python_state = ctypes.pythonapi.PyGILState_Ensure()
        self.gradients += 1
        evaluated = self.visited[_key(position)] = self.density.evaluate(self.unit * position)
        if self.scales is not None and self.gradients == 1:
            return float(evaluated[0]), fixed_scales.first_gradient(self.start, self.scales)
        return float(evaluated[0]), self.unit * evaluated[1]

    def _record(self, position: np.ndarray) -> dict[str, np.ndarray]:
        with self.changed:
            while self.made >= self.wanted and not self.closed:
                self.held = True
                self.changed.notify_all()
                self.changed.wait()
        if self.closed and self.python_state is not None:
            ctypes.pythonapi.PyGILState_Release(self.python_state)
            self.python_state = None
        if self.made >= self.options["tune"]:
            # The draw was nearly always a point on the trajectory, and need not be evaluated again.
            found = self.visited.get(_key(position)) or self.density.evaluate(self.unit * position)
            self.recorded.append(self.density.draw(found, self.rng))
        self.visited.clear()
        self.made += 1
        return {"unused": np.zeros(1)}

    def run(self, draws: int) -> None:
        with self.changed:
            if self.closed:
                return
            self.wanted, self.held = self.options["tune"] + draws, False
            self.sampler = self.sampler or self._start()
            self.changed.notify_all()
            # The lock keeps `close` from cancelling during `wait`, which nutpie does not allow.
            while not self.changed.wait_for(lambda: self.held or self.closed, timeout=0.2):
                with suppress(TimeoutError):
                    self.sampler.wait(timeout=0.001)  # raises the error of a chain that has failed

    def _start(self) -> Any:
        target = from_pyfunc(
            self.density.size,
            lambda: self._density,
            lambda *_: self._record,
            [np.dtype(float)],
            [(1,)],
            ["unused"],
            make_initial_point_fn=lambda seed: self.start / self.unit,
        )
        return nutpie.sample(
            target if self.scales is None else fixed_scales.FixedScales(**vars(target)),
            draws=_MOST_DRAWS,
            chains=1,
            cores=1,
            seed=int(self.rng.integers(2**63)),
            save_warmup=False,
            blocking=False,
            progress_bar=False,
            **self.options,
        )

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
        if self.sampler:
            self.sampler.cancel()
            self.sampler = None


def _key(position: np.ndarray) -> bytes:
    """Every step moves every coordinate, so a few of them identify a point."""
    return position[:4].tobytes()


class Chains:
    """Chains from dispersed starts. Leaving the `with` block stops them, on an interrupt too:
    nutpie on its own would swallow that and return their stumps."""

    def __init__(
        self,
        density: AnyDensity,
        rng: np.random.Generator,
        count: int,
        tune: int,
        target_accept: float,
    ) -> None:
        options, scales = {"target_accept": target_accept, "maxdepth": MOST_DEPTH}, None
        if density.approximation.hierarchy.is_large:
            tune = max(tune // 3, 10)  # there is only a step size to find
            options |= fixed_scales.OPTIONS
            scales = np.ones(density.size)
            scales[: len(density.approximation.group)] = _GROUP_SCALE
        self.density, self.tune, self.target_accept = density, tune, target_accept
        options["tune"] = tune
        self._chains = [_Chain(density, own, options, scales) for own in rng.spawn(count)]

    @property
    def gradients(self) -> int:
        """Evaluations so far, warm-up included."""
        return sum(chain.gradients for chain in self._chains)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for chain in self._chains:
            chain.close()

    def draw(self, draws: int, cores: int, advance: Callable[[int], None]) -> Draws:
        """Go on until each chain has `draws` draws. `advance` is told how many all have made."""
        chains = self._chains
        pool = ThreadPoolExecutor(cores)
        running = {pool.submit(chain.run, draws) for chain in chains}
        pool.shutdown(wait=False)
        while running:
            done, running = wait(running, timeout=0.2)
            for future in done:
                future.result()
            advance(sum(chain.made for chain in chains))
        traces = [chain.sampler.inspect()["sample_stats"] for chain in chains]
        statistics = {
            name: np.concatenate([trace[theirs].values for trace in traces])
            for theirs, name in ARVIZ_NAMES.items()
        }
        group, people = (np.array([[x[i] for x in c.recorded] for c in chains]) for i in range(2))
        return Draws(group, people, statistics)
