"""Triangular transport maps, which make each person's posterior close to a standard normal.

A person's coefficients are u = m + S ε, with centre m, spreads S = diag σ, and residuals ε whose
prior precision is K. A map approximates the log-likelihood as b'u - u'Hu/2. With L'L = K + S H S,
for lower triangular L, the residuals are built in order from the sampler's coordinates z:

    ε_k = (ν_k + shaped(z_k)) / L_kk
    ν_k = h_k + σ_k N_k / L_kk - Σ_{j<k} L_kj ε_j,    h = L'^-1 S (b - H m)

N_k is the part of the likelihood's pull on u_k that is not linear in the earlier coefficients;
it lets the map follow a curved ridge. The shape is a skew, or a two-piece normal with its knot at
a fixed value of u_k. Well-measured directions come out centred and poorly measured ones
non-centred. The map is invertible whatever its constants, so with its Jacobian it leaves the
posterior exactly as it is (Parno and Marzouk 2018). A shared coefficient is one with σ = 0.

Points are (row, point, coefficient) arrays, and a `prior` is a population's `Normal`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bayeslearn.engine.jit import entry_point, inlined
from bayeslearn.engine.shapes import MEAN_HYPERBOLA, from_two_piece, skewed, two_piece, unskewed
from bayeslearn.engine.vector_math import exp, fill, log, logistic

_RATE, _DISCOUNT, _GAIN = range(3)  # columns of `Maps.ridge`
_PRESENTATIONS, _ELAPSED, _LOG_ASYMPTOTE = range(3)  # of `Maps.ridge_constants`
_VALUE, _LOG_SLOPE = range(2)  # of a shape, whose partial derivatives are taped
_BY_Z, _BY_MEAN, _BY_CENTRE, _BY_SD, _BY_PER_PIVOT = range(5)

_FARTHEST = 30.0  # a two-piece normal's quantiles underflow not far beyond this z
_NARROWEST_PIECES = 1e-5  # in narrower SDs a knot is so far off that rounding swamps the density
_HALF_SKEW_AT = 0.1  # the likelihood's share of the precision at which a skew is halved


class Maps(NamedTuple):
    """A row for each map. A person may have several."""

    owner: np.ndarray  # the person
    ridge: np.ndarray  # which coefficients are a delta rule's rate, discount and gain; else -1
    ridge_constants: np.ndarray
    information: np.ndarray  # H
    pull: np.ndarray  # b
    bend: np.ndarray  # N = bend @ features(u) + bend_linear @ u + bend_offset
    bend_linear: np.ndarray
    bend_offset: np.ndarray
    knee: np.ndarray  # where each feature turns, and how gradually
    knee_width: np.ndarray
    skew: np.ndarray
    knot: np.ndarray  # where two pieces meet
    tilt: np.ndarray  # the slope that they add there
    relief: np.ndarray  # the share of the likelihood's precision that the wide piece lacks
    stiffness: np.ndarray  # the precision that the steep piece adds; negative if it lies below

    @classmethod
    def linear(cls, *fields: np.ndarray) -> Maps:
        """From the fields up to `pull`, with no bend and no shape."""
        flat, square = np.zeros_like(fields[-1]), np.zeros_like(fields[-2])
        return cls._make([*fields, square, square, flat, flat, flat + 1, *[flat] * 5])


class Tape(NamedTuple):
    """What the forward pass leaves for the pullback."""

    precision: np.ndarray  # K
    factor: np.ndarray  # L, for each row
    h: np.ndarray
    residuals: np.ndarray  # the rest are for each point
    forces: np.ndarray  # N
    jacobians: np.ndarray  # of the features
    partials: np.ndarray  # of the shapes


@inlined
def _log_weight(u: np.ndarray, ridge: np.ndarray, constants: np.ndarray) -> tuple:
    """log w for a typical weight w = w* (1 - (1 - λ)^n*), and its slopes in u_λ and u_ρ."""
    rate = logistic(u[ridge[_RATE]])
    delay = exp(u[ridge[_DISCOUNT]]) * constants[_ELAPSED] if ridge[_DISCOUNT] >= 0 else 0.0
    step = min(max(rate / (1 + delay), 1e-100), 1 - 1e-12)
    learned = -math.expm1(constants[_PRESENTATIONS] * math.log1p(-step))
    slope = constants[_PRESENTATIONS] * (1 - learned) * step / ((1 - step) * learned)
    log_weight = constants[_LOG_ASYMPTOTE] + log(learned)
    return log_weight, slope * (1 - rate), -slope * delay / (1 + delay)


@inlined
def _feature(
    maps: Maps, row: int, k: int, u: np.ndarray, features: np.ndarray, jacobian: np.ndarray
) -> None:
    """Feature k, a function of u_0..u_k that turns once and is linear in both tails."""
    fill(jacobian[k], 0.0)
    ridge, constants = maps.ridge[row], maps.ridge_constants[row]
    weight = ridge[_RATE]
    if k == weight:
        features[k], jacobian[k, k], by_discount = _log_weight(u, ridge, constants)
        if ridge[_DISCOUNT] >= 0:
            jacobian[k, ridge[_DISCOUNT]] = by_discount
    elif k == ridge[_GAIN]:  # log tanh(φ w), the share of the drift range that is reached
        log_weight = features[weight] if weight >= 0 else constants[_LOG_ASYMPTOTE]
        product = min(max(exp(u[k] + log_weight), 1e-100), 50.0)
        reached = math.tanh(product)
        features[k], jacobian[k, k] = log(reached), product * (1 / reached - reached)
        for j in range(weight + 1):
            jacobian[k, j] = jacobian[k, k] * jacobian[weight, j]
    else:  # a softplus, which levels off as a parameter does when it nears a bound
        distance = (u[k] - maps.knee[row, k]) / maps.knee_width[row, k]
        tail = exp(-abs(distance))
        features[k] = max(distance, 0.0) + log(1 + tail)
        jacobian[k, k] = (1.0 if distance > 0 else tail) / ((1 + tail) * maps.knee_width[row, k])


@entry_point
def features(maps: Maps, points: np.ndarray) -> tuple:
    """The points' features, and their Jacobians."""
    rows, count, size = points.shape
    values, jacobians = np.empty(points.shape), np.empty((rows, count, size, size))
    for row in range(rows):
        for i in range(count):
            for k in range(size):
                _feature(maps, row, k, points[row, i], values[row, i], jacobians[row, i])
    return values, jacobians


@inlined
def _factorise(maps: Maps, prior: Any, tape: Tape, row: int) -> None:
    """L and h, eliminating the last coefficient first."""
    centre, spread, information = (
        prior.centres[maps.owner[row]],
        prior.spreads,
        maps.information[row],
    )
    factor, h, size = tape.factor[row], tape.h[row], spread.size
    for k in range(size):
        net = maps.pull[row, k]
        for j in range(size):
            net -= information[k, j] * centre[j]
        h[k] = spread[k] * net
        for j in range(k + 1):
            factor[k, j] = tape.precision[k, j] + spread[k] * information[k, j] * spread[j]
    for k in range(size - 1, -1, -1):
        factor[k, k] = math.sqrt(factor[k, k])
        per_pivot = 1 / factor[k, k]
        h[k] *= per_pivot
        for i in range(k):
            factor[k, i] *= per_pivot
            h[i] -= factor[k, i] * h[k]
            for j in range(i + 1):
                factor[i, j] -= factor[k, i] * factor[k, j]


@inlined
def _factorise_pullback(
    factor: np.ndarray, h: np.ndarray, d_factor: np.ndarray, d_h: np.ndarray
) -> None:
    """In place, from derivatives by L and h to those by K + S H S and S (b - H m)."""
    for k in range(h.size):
        per_pivot = 1 / factor[k, k]
        for i in range(k):
            d_h[k] -= d_h[i] * factor[k, i]
            d_factor[k, i] -= d_h[i] * h[k]
            for j in range(i + 1):
                d_factor[k, i] -= d_factor[i, j] * factor[k, j]
                d_factor[k, j] -= d_factor[i, j] * factor[k, i]
        d_pivot = d_factor[k, k] - d_h[k] * h[k] * per_pivot
        d_h[k] *= per_pivot
        for i in range(k):
            d_pivot -= d_factor[k, i] * factor[k, i] * per_pivot
            d_factor[k, i] *= per_pivot
        d_factor[k, k] = d_pivot * per_pivot / 2


@inlined
def skew_share(per_pivot: float) -> tuple:
    """The part of a map's skew that applies, and its slope by 1 / L_kk.

    Skew comes from the likelihood, so it fades when the likelihood adds little precision.
    """
    informed = 1 - per_pivot * per_pivot
    per_total = 1 / (informed + _HALF_SKEW_AT)
    return informed * per_total, -2 * per_pivot * _HALF_SKEW_AT * per_total * per_total


@inlined
def _pieces(maps: Maps, row: int, k: int, normal: tuple) -> tuple:
    """The knot, and the last three arguments of `two_piece`, in the normal's SDs from its mean."""
    mean, centre, sd, per_pivot = normal
    knot, stiffness = (maps.knot[row, k] - centre) / sd - mean, maps.stiffness[row, k]
    wide = 1 - maps.relief[row, k] * (1 - per_pivot * per_pivot)
    steep = wide + abs(stiffness) * sd * sd
    below, above = (wide, steep) if stiffness > 0 else (steep, wide)
    return knot, sd * maps.tilt[row, k] - knot, math.sqrt(below), math.sqrt(above)


@inlined
def _shape_by_pieces(
    z: float, maps: Maps, row: int, k: int, normal: tuple, partials: np.ndarray
) -> tuple[float, float]:
    mean, _, sd, per_pivot = normal
    knot, rise, below, above = _pieces(maps, row, k, normal)
    t, slope, of_value, of_slope = two_piece(z, rise, below, above)
    for part in (_VALUE, _LOG_SLOPE):
        by_z, by_rise, by_below, by_above = of_value if part == _VALUE else of_slope
        by_knot = (part == _VALUE) - by_rise
        by_below, by_above = by_below / below**2, by_above / above**2
        by_steep = by_above if maps.stiffness[row, k] > 0 else by_below
        partials[part, _BY_Z] = by_z
        partials[part, _BY_MEAN] = -by_knot
        partials[part, _BY_CENTRE] = -by_knot / sd
        partials[part, _BY_SD] = (
            by_rise * maps.tilt[row, k]
            + by_steep * abs(maps.stiffness[row, k]) * sd
            - by_knot * (knot + mean) / sd
        )
        partials[part, _BY_PER_PIVOT] = maps.relief[row, k] * per_pivot * (by_below + by_above)
    return knot + t, slope


@inlined
def _shape_by_skew(z: float, skew: float, per_pivot: float, partials: np.ndarray) -> tuple:
    share, share_slope = skew_share(per_pivot)
    value, slope, hyperbola = skewed(z, skew * share)
    per_both = 1 / (slope * hyperbola)
    for part in (_VALUE, _LOG_SLOPE):
        partials[part, _BY_MEAN] = partials[part, _BY_CENTRE] = partials[part, _BY_SD] = 0.0
    partials[_VALUE, _BY_Z] = slope
    partials[_VALUE, _BY_PER_PIVOT] = skew * share_slope * (hyperbola - MEAN_HYPERBOLA)
    partials[_LOG_SLOPE, _BY_Z] = skew * share * per_both / (1 + z * z)
    partials[_LOG_SLOPE, _BY_PER_PIVOT] = skew * share_slope * z * per_both
    return value, slope


@inlined
def _transport(
    maps: Maps,
    prior: Any,
    tape: Tape,
    z: np.ndarray,
    points: np.ndarray,
    log_densities: np.ndarray,
    features: np.ndarray,
    inverse: bool,
) -> None:
    """Fill in `points` from z, or with `inverse` z from `points`."""
    rows, count, size = z.shape
    spread, volume = prior.spreads, 1.0
    for k in range(size):
        volume *= prior.decorrelation[k, k]
        for j in range(size):
            tape.precision[k, j] = 0.0
            for i in range(max(j, k), size):
                tape.precision[k, j] += prior.decorrelation[i, k] * prior.decorrelation[i, j]
    log_volume = log(volume)
    for row in range(rows):
        _factorise(maps, prior, tape, row)
        centre, factor = prior.centres[maps.owner[row]], tape.factor[row]
        for i in range(count):
            u, residual = points[row, i], tape.residuals[row, i]
            determinant, square = 1.0, 0.0
            for k in range(size):
                force, mean, cross = maps.bend_offset[row, k], tape.h[row, k], 0.0
                for j in range(k):
                    force += maps.bend[row, k, j] * features[j] + maps.bend_linear[row, k, j] * u[j]
                    mean -= factor[k, j] * residual[j]
                    cross += tape.precision[k, j] * residual[j]
                per_pivot, partials = 1 / factor[k, k], tape.partials[row, i, k]
                sd = spread[k] * per_pivot
                mean += sd * force
                # A shape fades with the likelihood's share of the precision, 1 - 1 / L_kk². What
                # comes through correlations must not count, or it would outlast a vanishing spread.
                direct = sd * sd * maps.information[row, k, k]
                is_capped = direct < 1 - per_pivot * per_pivot - 1e-12
                rest = math.sqrt(1 - direct) if is_capped else per_pivot
                normal, skew = (mean, centre[k], sd, rest), maps.skew[row, k]
                has_pieces = maps.stiffness[row, k] != 0 and sd > _NARROWEST_PIECES
                if inverse:
                    residual[k] = (u[k] - centre[k]) / spread[k] if sd else 0.0
                    shaped = residual[k] / per_pivot - mean
                    if has_pieces:
                        knot, rise, below, above = _pieces(maps, row, k, normal)
                        found = from_two_piece(shaped - knot, rise, below, above)
                        z[row, i, k] = min(max(found, -_FARTHEST), _FARTHEST)
                    else:
                        z[row, i, k] = unskewed(shaped, skew * skew_share(rest)[0])
                else:
                    if has_pieces:
                        shaped, slope = _shape_by_pieces(
                            z[row, i, k], maps, row, k, normal, partials
                        )
                    else:
                        shaped, slope = _shape_by_skew(z[row, i, k], skew, rest, partials)
                    for part in range(2 if is_capped else 0):
                        by_rest = partials[part, _BY_PER_PIVOT]
                        partials[part, _BY_SD] -= by_rest * sd * maps.information[row, k, k] / rest
                        partials[part, _BY_PER_PIVOT] = 0.0
                    residual[k] = (mean + shaped) * per_pivot
                    u[k], tape.forces[row, i, k] = centre[k] + spread[k] * residual[k], force
                    determinant *= slope * per_pivot
                    square += residual[k] * (tape.precision[k, k] * residual[k] + 2 * cross)
                if k < size - 1:  # nothing comes after the last
                    _feature(maps, row, k, u, features, tape.jacobians[row, i])
            log_densities[0, row, i] = log(determinant)
            log_densities[1, row, i] = log_volume - square / 2


@entry_point
def transport(maps: Maps, prior: Any, given: np.ndarray, inverse: bool) -> tuple:
    """The points at coordinates z = `given`, or with `inverse` the coordinates of given points.

    Then two (row, point) arrays as one, which are the log Jacobian of ε by z and the log prior
    density of ε without its 2π; and the tape. An inverse gives only the tape's factors.
    """
    rows, count, size = shape = given.shape
    found, log_densities = np.empty(shape), np.empty((2, rows, count))
    tape = Tape(
        np.empty((size, size)),
        np.empty((rows, size, size)),
        np.empty((rows, size)),
        np.empty(shape),
        np.empty(shape),
        np.empty((rows, count, size, size)),
        np.empty((rows, count, size, 2, 5)),
    )
    z, points = (found, given) if inverse else (given, found)
    _transport(maps, prior, tape, z, points, log_densities, np.empty(size), inverse)
    return found, log_densities, tape


@inlined
def _pull_back(
    maps: Maps,
    prior: Any,
    tape: Tape,
    d_points: np.ndarray,
    d_log_jacobian: np.ndarray,
    d_log_prior: np.ndarray,
    results: tuple,
    scratch: tuple,
) -> None:
    d_z, d_centres, d_spreads, d_decorrelation = results
    d_precision, d_factor, d_h, d_residual, d_u, d_feature, by_shape = scratch
    (rows, count, size), spread, d_log_volume = d_z.shape, prior.spreads, 0.0
    for row in range(rows):
        factor, owner, information = tape.factor[row], maps.owner[row], maps.information[row]
        for k in range(size):
            d_h[k] = 0.0
            fill(d_factor[k], 0.0)
        for i in range(count):
            weight, residual = d_log_prior[row, i], tape.residuals[row, i]
            is_used = weight != 0 or d_log_jacobian[row, i] != 0
            for k in range(size):
                d_residual[k], d_u[k], d_feature[k] = 0.0, d_points[row, i, k], 0.0
                is_used |= abs(d_u[k]) > 0
            if not is_used:  # it may lie where nothing is finite
                continue
            d_log_volume += weight
            for k in range(size):
                for j in range(size):
                    d_residual[k] -= weight * tape.precision[k, j] * residual[j]
                    d_precision[k, j] -= weight * residual[k] * residual[j] / 2
            for k in range(size - 1, -1, -1):
                for j in range(k + 1 if k < size - 1 else 0):
                    d_u[j] += d_feature[k] * tape.jacobians[row, i, k, j]
                per_pivot, partials = 1 / factor[k, k], tape.partials[row, i, k]
                d_shaped = (d_residual[k] + d_u[k] * spread[k]) * per_pivot
                for j in range(5):
                    by_shape[j] = d_shaped * partials[_VALUE, j]
                    by_shape[j] += d_log_jacobian[row, i] * partials[_LOG_SLOPE, j]
                d_z[row, i, k], d_mean = by_shape[_BY_Z], d_shaped + by_shape[_BY_MEAN]
                d_force = d_mean * spread[k] * per_pivot
                d_sd = by_shape[_BY_SD] + d_mean * tape.forces[row, i, k]
                d_h[k] += d_mean
                d_centres[owner, k] += d_u[k] + by_shape[_BY_CENTRE]
                d_spreads[k] += d_u[k] * residual[k] + d_sd * per_pivot
                d_per_pivot = by_shape[_BY_PER_PIVOT] + d_sd * spread[k]
                d_factor[k, k] -= d_shaped * residual[k]
                d_factor[k, k] -= (d_per_pivot * per_pivot + d_log_jacobian[row, i]) * per_pivot
                for j in range(k):
                    d_factor[k, j] -= d_mean * residual[j]
                    d_residual[j] -= d_mean * factor[k, j]
                    d_feature[j] += d_force * maps.bend[row, k, j]
                    d_u[j] += d_force * maps.bend_linear[row, k, j]

        _factorise_pullback(factor, tape.h[row], d_factor, d_h)
        for k in range(size):
            net = maps.pull[row, k]
            for j in range(size):
                net -= information[k, j] * prior.centres[owner, j]
                d_centres[owner, j] -= d_h[k] * spread[k] * information[k, j]
            d_spreads[k] += d_h[k] * net
            for j in range(k + 1):
                d_precision[k, j] += d_factor[k, j]
                d_spreads[k] += d_factor[k, j] * information[k, j] * spread[j]
                d_spreads[j] += d_factor[k, j] * information[k, j] * spread[k]

    for i in range(size):
        d_decorrelation[i, i] = d_log_volume / prior.decorrelation[i, i]
        for k in range(i + 1):
            for j in range(i + 1):
                both = d_precision[k, j] + d_precision[j, k]
                d_decorrelation[i, k] += prior.decorrelation[i, j] * both


@entry_point
def pull_back(
    maps: Maps,
    prior: Any,
    tape: Tape,
    d_points: np.ndarray,
    d_log_jacobian: np.ndarray,
    d_log_prior: np.ndarray,
) -> tuple:
    """From derivatives by the results of `transport` to those by z and by the prior's fields."""
    size = prior.spreads.size
    square = (size, size)
    results = (
        np.zeros(d_points.shape),
        np.zeros(prior.centres.shape),
        np.zeros(size),
        np.zeros(square),
    )
    vectors = np.empty(size), np.empty(size), np.empty(size), np.empty(size), np.empty(5)
    scratch = (np.zeros(square), np.empty(square)) + vectors
    _pull_back(maps, prior, tape, d_points, d_log_jacobian, d_log_prior, results, scratch)
    return results
