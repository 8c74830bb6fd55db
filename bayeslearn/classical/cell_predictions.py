"""What a diffusion model predicts in each cell, when everyone has the same parameters.

A cell's trials differ in drift, so its RT distribution is a mixture of theirs. Each set of drifts
is replaced by its own Gauss quadrature rule: a few drifts, with the same leading moments.
"""

from functools import lru_cache

import numpy as np

from bayeslearn.classical.bins import QUANTILES, Cells
from bayeslearn.engine.interface import Sequence
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.packing import with_probes
from bayeslearn.responses.first_passage import DIFFUSION, reached

SEARCH_NODES, EXACT_NODES = 5, 16
ORDERS = 30  # of trials, in the paper


class CellPredictions:
    """For the trials of consecutive `people`, averaged over each block.

    Given `orders`, a random generator, drifts are instead those reached at the end of each block,
    in 30 runs whose trials are shuffled within blocks.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        cells: Cells,
        people: np.ndarray,
        orders: np.random.Generator | None = None,
    ) -> None:
        self.likelihood, self.people, self.window = likelihood, people, cells.window
        offsets = likelihood.trials.offsets
        rows = slice(int(offsets[people[0]]), int(offsets[people[-1] + 1]))
        self._sequence, cell = likelihood.sequence(rows), cells.of_trial[rows]
        self._source: np.ndarray | slice = slice(None)  # the trials that the sequence is made of
        source = read = np.arange(len(cell))
        if orders:
            blocks = likelihood.trials.block[rows]
            self._sequence, source, read = _shuffled(self._sequence, blocks, cell, orders)
            self._source = source
        read = read[cell[source[read]] >= 0]

        # The trials of a stratum have one cell, and share every parameter but drift.
        names = [p.name for p in DIFFUSION.parameters if p.name in likelihood.parameters]
        keys = np.vstack([cell, *(likelihood.effects[name].within[:, rows] for name in names)])
        _, stratum, self._sizes = np.unique(
            keys.T[source[read]], axis=0, return_inverse=True, return_counts=True
        )
        self._read = read[np.argsort(stratum, kind="stable")]
        self._example = source[self._read[np.cumsum(self._sizes) - self._sizes]]
        self._cell, self._count = cell[self._example], len(cells.labels)
        self._first_parameter = len(likelihood.kernel_parameters) - len(DIFFUSION.parameters)
        self._moves_drift = np.ones(likelihood.size, bool)
        for name in names:
            self._moves_drift[likelihood.columns[name]] = False
        # Most of a search's steps leave the drifts as they were.
        self._drifts = lru_cache(likelihood.size + 1)(self._drift_rule)

    def _values(self, coefficients: np.ndarray) -> np.ndarray:
        return self.likelihood.values(np.tile(coefficients, (len(self.people), 1)), self.people)

    def _drift_rule(self, coefficients: tuple, nodes: int) -> tuple[np.ndarray, np.ndarray]:
        values = self._values(np.array(coefficients))[:, self._source]
        drift = self.likelihood.run(self._sequence, values)[-1].source[self._read, 0]
        return gauss_rules(drift, self._sizes, nodes)

    def distribution(self, coefficients: np.ndarray, times: np.ndarray, nodes: int) -> np.ndarray:
        """The expected number of trials with each response by (cell, response, k) `times`."""
        drifts, weights = self._drifts(tuple(coefficients * self._moves_drift), nodes)
        stratum, node = np.nonzero(weights > 1e-14)
        cell, first = self._cell[stratum], self._first_parameter
        values = self._values(coefficients)[first:, self._example[stratum]]
        chances = reached(
            times[cell].ravel(),
            np.tile(np.repeat([1.0, -1.0], times.shape[2]), len(cell)),
            np.repeat(drifts[stratum, node], times[0].size),
            np.repeat(values, times[0].size, axis=1),
            self.likelihood.model.stages[-1].kernel == DIFFUSION.kernel or None,
        )
        result, trials = np.zeros(times.shape), weights[stratum, node] * self._sizes[stratum]
        np.add.at(result, cell, trials[:, None, None] * chances.reshape(-1, *times.shape[1:]))
        return result

    def shares(self, coefficients: np.ndarray, edges: np.ndarray, nodes: int) -> np.ndarray:
        """The probability of each bin between `edges`, given a response within the window."""
        expected = np.diff(self.distribution(coefficients, edges, nodes)).clip(0)
        return expected / expected.sum(axis=(1, 2), keepdims=True).clip(1e-300)

    def quantiles(self, coefficients: np.ndarray) -> np.ndarray:
        """(cell, response, quantile) RTs within the window, by bisection to a microsecond."""
        shape = (self._count, 2, len(QUANTILES))
        low, high = np.full(shape, self.window[0]), np.full(shape, min(self.window[1], 1e3))
        ends = self.distribution(coefficients, np.tile(self.window, (*shape[:2], 1)), SEARCH_NODES)
        target = ends[..., :1] + np.diff(ends) * QUANTILES
        while (high - low).max() > 1e-6:
            middle = (low + high) / 2
            early = self.distribution(coefficients, middle, SEARCH_NODES) < target
            low, high = np.where(early, middle, low), np.where(early, high, middle)
        return np.where(np.diff(ends) > 0, (low + high) / 2, np.nan)


def gauss_rules(values: np.ndarray, sizes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(stretch, node) nodes and weights for the mean over each consecutive stretch of `values`.

    Exact for polynomials of degree 2 count - 1. The Lanczos recurrence gives each stretch's Jacobi
    matrix, whose eigenvalues are the nodes. Nodes beyond its distinct values get no weight.
    """
    starts, jacobi = np.cumsum(sizes) - sizes, np.zeros((len(sizes), count, count))
    basis, carried = np.repeat(1 / np.sqrt(sizes), sizes), 0.0
    for k in range(count):
        following = values * basis - carried
        jacobi[:, k, k] = np.add.reduceat(following * basis, starts)
        following -= np.repeat(jacobi[:, k, k], sizes) * basis
        norm = np.sqrt(np.add.reduceat(following * following, starts))
        remains = norm > 1e-7
        if k + 1 == count or not remains.any():
            break
        jacobi[:, k + 1, k] = norm * remains
        carried = np.repeat(norm * remains, sizes) * basis
        basis = following * np.repeat(remains / norm.clip(1e-7), sizes)
    nodes, vectors = np.linalg.eigh(jacobi, UPLO="L")
    return nodes, vectors[:, 0] ** 2


def _shuffled(
    trials: Sequence, block_of: np.ndarray, cell: np.ndarray, rng: np.random.Generator
) -> tuple[Sequence, np.ndarray, np.ndarray]:
    """Shuffled runs in which each block is followed by a copy that gives no feedback.

    Returns them, the trial that each of theirs was made from, and where the copies stand.
    """
    runs = np.split(np.arange(len(cell)), np.flatnonzero(trials.position == 1)[1:])
    chosen = [runs[run] for run in np.resize(rng.permutation(len(runs)), ORDERS)]
    for run in runs:  # where runs differ, thirty of them may leave a cell out
        if len(runs) > ORDERS and not np.isin(cell[run], cell[np.concatenate(chosen)]).all():
            chosen.append(run)
    sources, probes, positions = [], [], []
    for run in chosen:
        blocks = np.split(run, np.flatnonzero(np.diff(np.nan_to_num(block_of[run]))) + 1)
        sources += [part for block in blocks for part in (rng.permutation(block), block)]
        probes.append(np.concatenate([np.repeat([False, True], len(block)) for block in blocks]))
        positions.append(np.cumsum(~probes[-1]) + probes[-1])
    source, probe = np.concatenate(sources), np.concatenate(probes)
    probed = with_probes(trials, source, probe, np.concatenate(positions))
    return probed, source, np.flatnonzero(probe)
