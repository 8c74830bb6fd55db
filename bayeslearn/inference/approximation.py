"""A quick approximation of the whole posterior, to whiten with and to start chains from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayeslearn.engine import mixture
from bayeslearn.inference.anchor import Anchor, Placement
from bayeslearn.inference.hierarchy import Hierarchy

MIRROR_ABOVE = 0.6  # misfit, as the SD of a row's log importance weights


class Regions(NamedTuple):
    """A Gaussian bump for each row, which marks the part of a posterior that it serves."""

    centres: np.ndarray
    precisions: np.ndarray
    log_heights: np.ndarray


class Maps(NamedTuple):
    """The rows that the sampler evaluates; see `bayeslearn.engine.mixture`."""

    anchor: Anchor
    regions: Regions
    signs: np.ndarray


@dataclass(frozen=True, eq=False)
class Approximation:
    """People's anchors, and a normal distribution for the group's means and log spreads."""

    hierarchy: Hierarchy
    anchor: Anchor
    group: np.ndarray
    covariance: np.ndarray
    log_masses: np.ndarray  # each row's part of its person's evidence, given the group
    misfit: np.ndarray  # of each row

    def take(self, rows: np.ndarray) -> Approximation:
        by_row = {"log_masses": self.log_masses[rows], "misfit": self.misfit[rows]}
        return replace(self, anchor=self.anchor.take(rows), **by_row)

    def split(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(means, estimated spreads)."""
        count = len(self.hierarchy.mean_location)
        return group[..., :count], np.exp(group[..., count:])

    def prior_at(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' centres, and the spreads, under these means and log spreads."""
        means, estimated = self.split(group)
        return self.hierarchy.centres(means)[self.anchor.owner], self.hierarchy.spreads(estimated)

    def shrinkage(self, spreads: np.ndarray) -> np.ndarray:
        """(I + H S²)⁻¹ for each row, which turns its anchor's curvature into the group's."""
        return np.linalg.inv(np.eye(len(spreads)) + self.anchor.curvature * spreads**2)

    @cached_property
    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows' centres, and the spreads over which their anchors must hold.

        These allow for the group's own uncertainty. An anchor fitted within a small, poorly
        measured spread is noise when a chain tries a larger one, and a large group adds that up.
        """
        hierarchy = self.hierarchy
        means, estimated = self.split(self.group)
        variances = (hierarchy.loading**2).mean(axis=0) @ np.diag(self.covariance)[: len(means)]
        centres, spreads = self.prior_at(self.group)
        precisions = np.diagonal(self.shrinkage(spreads) @ self.anchor.curvature, axis1=1, axis2=2)
        information = (self.shares @ precisions**2)[hierarchy.individual] / 2  # about each variance
        leeway = (information + hierarchy.spread_mean**-4) ** -0.5
        spreads = hierarchy.spreads(np.sqrt(estimated**2 + leeway))
        return centres, np.sqrt(spreads**2 + variances)

    @property
    def shares(self) -> np.ndarray:
        return mixture.sum_by_owner(self.log_masses, self.anchor.owner)[1]

    @property
    def log_evidence(self) -> float:
        """The log density of the data and the group's values, with people integrated out."""
        people, _ = mixture.sum_by_owner(self.log_masses, self.anchor.owner)
        return people.sum() + self.hierarchy.log_prior(*self.split(self.group))

    @cached_property
    def regions(self) -> Regions:
        centres, spreads = self.prior
        # The same points for every row, so that rows differ only where their maps do.
        half = np.random.default_rng(0).standard_normal((4 * len(spreads), len(spreads)))
        half = np.linalg.qr(half).Q * np.sqrt(len(half))
        z = np.broadcast_to(np.vstack([half, -half]), (len(centres), 2 * len(half), len(spreads)))
        points, *_ = Placement(self.anchor, centres, spreads, z.shape[1]).place(z)
        offsets = points - points.mean(axis=1, keepdims=True)
        covariances = offsets.mT @ offsets / z.shape[1]
        precisions = np.linalg.inv(
            covariances + np.eye(len(spreads)) * (1e-10 * covariances + 1e-20)
        )
        heights = np.log(self.shares + 1e-3) + np.linalg.slogdet(precisions).logabsdet / 2
        return Regions(points.mean(axis=1), precisions, heights)

    def log_weights(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each row serves its (row, point, coefficient) points, and the gradient."""
        owner = self.anchor.owner
        if len(owner) == len(self.hierarchy.loading):
            return np.zeros(points.shape[:2]), np.zeros(points.shape)
        columns = points.swapaxes(0, 1).copy()
        results = [mixture.log_weights(x, owner, *self.regions) for x in columns]
        values, gradients = (np.stack(x, axis=1) for x in zip(*results, strict=True))
        return values, gradients

    def maps(self) -> Maps:
        """Every row, and a mirror image of each that fits poorly."""
        rows = np.repeat(np.arange(len(self.misfit)), 1 + (self.misfit > MIRROR_ABOVE))
        mirrored = np.diff(rows, prepend=-1) == 0
        centres, precisions, heights = self.regions
        regions = Regions(
            centres[rows], precisions[rows], (heights - np.log(np.bincount(rows)))[rows]
        )
        return Maps(self.anchor.take(rows), regions, np.where(mirrored, -1.0, 1.0))
