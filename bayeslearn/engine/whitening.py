"""The change of variables that makes each person's posterior close to a standard normal.

A person's coefficients are u = m + σ ε, with group centre m, spreads σ and residuals ε. Their
anchor approximates the log-likelihood as b'u - u'Hu/2. With S = diag σ and L'L = I + S H S, for
lower triangular L, the residuals are built in order from the sampler's coordinates z:

    ε_k = (ν_k + shaped(z_k)) / L_kk
    ν_k = h_k + σ_k N_k / L_kk - Σ_{j<k} L_kj ε_j,    h = L'^-1 S (b - H m)

N_k is the part of the likelihood's pull on u_k that is not linear in the earlier coefficients;
it lets the map follow a curved ridge. The shape is a skew, or a wall at a fixed value of u_k.
Well-measured directions come out centred and poorly measured ones non-centred. The map is
triangular and invertible whatever the anchor, so with its Jacobian it leaves the posterior exactly
as it is. A shared coefficient is one with σ = 0.
"""

import math

import numpy as np

from bayeslearn.engine.jit import entry_point, inlined
from bayeslearn.engine.shapes import MEAN_HYPERBOLA, skewed, unskewed, unwalled, walled
from bayeslearn.engine.vector_math import exp, fill, log, logistic

# An anchor's matrices: H, then N = BEND · features(u) + BEND_LINEAR · u + BEND_OFFSET.
CURVATURE, BEND, BEND_LINEAR = range(3)
# An anchor's vectors: b, the offset of N, where and how gradually each feature turns, the skew.
PULL, BEND_OFFSET, KNEE, KNEE_WIDTH, SKEW = range(5)
# Then the wall: where it starts, the slope that it adds there, the share of the likelihood's
# precision that is absent before it, and the precision that it adds (negative for a wall below).
KNOT, TILT, RELIEF, STIFFNESS = range(5, 9)
VECTORS = 9
# A ridge's columns (-1 where absent), and its constants for each person.
RATE, DISCOUNT, GAIN = range(3)
PRESENTATIONS, ELAPSED, LOG_ASYMPTOTE = range(3)

_FARTHEST = 30.0  # a wall's quantiles underflow not far beyond this z
_NARROWEST_WALLED = 1e-5  # in narrower SDs a knot is so far off that rounding swamps the density
_HALF_SKEW_AT = 0.1
FACTOR, _JACOBIAN = range(2)  # the tape's matrices
_H, _FORCE, _RESIDUAL, _COEFFICIENT, _FEATURE = range(5)  # the tape's vectors
_VALUE, _LOG_SLOPE = range(2)  # of a shape, whose partial derivatives are taped
_BY_Z, _BY_MEAN, _BY_CENTRE, _BY_SD, _BY_PER_PIVOT = range(5)


@inlined
def _log_weight(u: np.ndarray, ridge: np.ndarray, constants: np.ndarray) -> tuple:
    """log w for a typical weight w = w* (1 - (1 - λ)^n*), and its slopes in u_λ and u_ρ."""
    rate = logistic(u[ridge[RATE]])
    delay = exp(u[ridge[DISCOUNT]]) * constants[ELAPSED] if ridge[DISCOUNT] >= 0 else 0.0
    step = min(max(rate / (1 + delay), 1e-100), 1 - 1e-12)
    learned = -math.expm1(constants[PRESENTATIONS] * math.log1p(-step))
    slope = constants[PRESENTATIONS] * (1 - learned) * step / ((1 - step) * learned)
    return constants[LOG_ASYMPTOTE] + log(learned), slope * (1 - rate), -slope * delay / (1 + delay)


@inlined
def _feature(
    k: int,
    u: np.ndarray,
    vectors: np.ndarray,
    ridge: np.ndarray,
    constants: np.ndarray,
    features: np.ndarray,
    jacobian: np.ndarray,
) -> None:
    """Feature k, a function of u_0..u_k that turns once and is linear in both tails."""
    fill(jacobian[k], 0.0)
    weight = ridge[RATE]
    if k == weight:
        features[k], jacobian[k, ridge[RATE]], by_discount = _log_weight(u, ridge, constants)
        if ridge[DISCOUNT] >= 0:
            jacobian[k, ridge[DISCOUNT]] = by_discount
    elif k == ridge[GAIN]:  # log tanh(φ w), the share of the drift range that is reached
        log_weight = features[weight] if weight >= 0 else constants[LOG_ASYMPTOTE]
        product = min(max(exp(u[k] + log_weight), 1e-100), 50.0)
        reached = math.tanh(product)
        features[k], jacobian[k, k] = log(reached), product * (1 / reached - reached)
        for j in range(weight + 1):
            jacobian[k, j] = jacobian[k, k] * jacobian[weight, j]
    else:  # a softplus, which levels off as a parameter does when it nears a bound
        distance = (u[k] - vectors[KNEE, k]) / vectors[KNEE_WIDTH, k]
        tail = exp(-abs(distance))
        features[k] = max(distance, 0.0) + log(1 + tail)
        jacobian[k, k] = (1.0 if distance > 0 else tail) / ((1 + tail) * vectors[KNEE_WIDTH, k])


@entry_point
def features(
    points: np.ndarray, vectors: np.ndarray, ridge: np.ndarray, constants: np.ndarray
) -> tuple:
    """The features of (person, point, coefficient) values, and their Jacobians."""
    people, count, size = points.shape
    values, jacobians = np.empty(points.shape), np.empty((people, count, size, size))
    for p in range(people):
        for i in range(count):
            for k in range(size):
                _feature(
                    k, points[p, i], vectors[p], ridge, constants[p], values[p, i], jacobians[p, i]
                )
    return values, jacobians


@inlined
def _factorise(
    centre: np.ndarray,
    spread: np.ndarray,
    curvature: np.ndarray,
    pull: np.ndarray,
    factor: np.ndarray,
    h: np.ndarray,
) -> None:
    """L and h, eliminating the last coefficient first."""
    size = spread.size
    for k in range(size):
        net = pull[k]
        for j in range(size):
            net -= curvature[k, j] * centre[j]
        h[k] = spread[k] * net
        for j in range(k + 1):
            factor[k, j] = spread[k] * curvature[k, j] * spread[j]
        factor[k, k] += 1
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
    """In place, from derivatives by L and h to those by I + S H S and S (b - H m)."""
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
    """The part of an anchor's skew that applies, and its slope by 1 / L_kk.

    Skew comes from the likelihood, so it fades when the likelihood adds little precision.
    """
    informed = 1 - per_pivot * per_pivot
    per_total = 1 / (informed + _HALF_SKEW_AT)
    return informed * per_total, -2 * per_pivot * _HALF_SKEW_AT * per_total * per_total


@inlined
def _is_walled(vectors: np.ndarray, k: int, sd: float) -> bool:
    return vectors[STIFFNESS, k] != 0 and sd > _NARROWEST_WALLED


@inlined
def _wall(wall: np.ndarray, mean: float, centre: float, sd: float, per_pivot: float) -> tuple:
    """The knot, and the last three arguments of `walled`, in the normal's own SDs from its mean."""
    knot = (wall[KNOT] - centre) / sd - mean
    level = 1 - wall[RELIEF] * (1 - per_pivot * per_pivot)
    rise, steep = sd * wall[TILT] - knot, level + abs(wall[STIFFNESS]) * sd * sd
    below, above = (level, steep) if wall[STIFFNESS] > 0 else (steep, level)
    return knot, rise, math.sqrt(below), math.sqrt(above)


@inlined
def _shape_by_wall(
    z: float, wall: np.ndarray, normal: tuple, partials: np.ndarray
) -> tuple[float, float]:
    mean, centre, sd, per_pivot = normal
    knot, rise, below, above = _wall(wall, mean, centre, sd, per_pivot)
    t, slope, of_value, of_slope = walled(z, rise, below, above)
    for row in (_VALUE, _LOG_SLOPE):
        by_z, by_rise, by_below, by_above = of_value if row == _VALUE else of_slope
        by_knot, by_below, by_above = (
            (row == _VALUE) - by_rise,
            by_below / below**2,
            by_above / above**2,
        )
        by_steep = by_above if wall[STIFFNESS] > 0 else by_below
        partials[row, _BY_Z] = by_z
        partials[row, _BY_MEAN] = -by_knot
        partials[row, _BY_CENTRE] = -by_knot / sd
        partials[row, _BY_SD] = (
            by_rise * wall[TILT]
            + by_steep * abs(wall[STIFFNESS]) * sd
            - by_knot * (knot + mean) / sd
        )
        partials[row, _BY_PER_PIVOT] = wall[RELIEF] * per_pivot * (by_below + by_above)
    return knot + t, slope


@inlined
def _shape_by_skew(z: float, skew: float, per_pivot: float, partials: np.ndarray) -> tuple:
    share, share_slope = skew_share(per_pivot)
    value, slope, hyperbola = skewed(z, skew * share)
    per_both = 1 / (slope * hyperbola)
    for row in (_VALUE, _LOG_SLOPE):
        partials[row, _BY_MEAN] = partials[row, _BY_CENTRE] = partials[row, _BY_SD] = 0.0
    partials[_VALUE, _BY_Z] = slope
    partials[_VALUE, _BY_PER_PIVOT] = skew * share_slope * (hyperbola - MEAN_HYPERBOLA)
    partials[_LOG_SLOPE, _BY_Z] = skew * share * per_both / (1 + z * z)
    partials[_LOG_SLOPE, _BY_PER_PIVOT] = skew * share_slope * z * per_both
    return value, slope


@inlined
def _conditional_mean(
    k: int,
    sd: float,
    matrices: np.ndarray,
    vectors: np.ndarray,
    factor: np.ndarray,
    tape: np.ndarray,
) -> float:
    """ν_k, from the earlier coefficients on the tape."""
    force, explained = vectors[BEND_OFFSET, k], 0.0
    for j in range(k):
        force += matrices[BEND, k, j] * tape[_FEATURE, j]
        force += matrices[BEND_LINEAR, k, j] * tape[_COEFFICIENT, j]
        explained += factor[k, j] * tape[_RESIDUAL, j]
    tape[_FORCE, k] = force
    return tape[_H, k] + sd * force - explained


@inlined
def _whiten_person(
    centre: np.ndarray,
    spread: np.ndarray,
    z: np.ndarray,
    matrices: np.ndarray,
    vectors: np.ndarray,
    ridge: np.ndarray,
    constants: np.ndarray,
    tape_matrices: np.ndarray,
    tape: np.ndarray,
    partials: np.ndarray,
) -> float:
    factor, u, residual = tape_matrices[FACTOR], tape[_COEFFICIENT], tape[_RESIDUAL]
    _factorise(centre, spread, matrices[CURVATURE], vectors[PULL], factor, tape[_H])
    determinant = 1.0
    for k in range(spread.size):
        per_pivot = 1 / factor[k, k]
        sd = spread[k] * per_pivot
        mean = _conditional_mean(k, sd, matrices, vectors, factor, tape)
        if _is_walled(vectors, k, sd):
            normal = (mean, centre[k], sd, per_pivot)
            shaped, slope = _shape_by_wall(z[k], vectors[:, k], normal, partials[k])
        else:
            shaped, slope = _shape_by_skew(z[k], vectors[SKEW, k], per_pivot, partials[k])
        residual[k] = (mean + shaped) * per_pivot
        u[k] = centre[k] + spread[k] * residual[k]
        determinant *= slope * per_pivot
        _feature(k, u, vectors, ridge, constants, tape[_FEATURE], tape_matrices[_JACOBIAN])
    return log(determinant)


@entry_point
def locate(
    centres: np.ndarray,
    spread: np.ndarray,
    points: np.ndarray,
    matrices: np.ndarray,
    vectors: np.ndarray,
    ridge: np.ndarray,
    constants: np.ndarray,
) -> tuple:
    """The coordinates z of (person, point, coefficient) values, and each coefficient's SD given
    the earlier ones, before it is shaped."""
    people, count, size = points.shape
    z, sds = np.empty(points.shape), np.empty((people, size))
    factor, jacobian, tape = np.empty((size, size)), np.empty((size, size)), np.empty((5, size))
    for p in range(people):
        centre, own = centres[p], vectors[p]
        _factorise(centre, spread, matrices[p, CURVATURE], own[PULL], factor, tape[_H])
        for i in range(count):
            for k in range(size):
                per_pivot = 1 / factor[k, k]
                sds[p, k] = sd = spread[k] * per_pivot
                mean = _conditional_mean(k, sd, matrices[p], own, factor, tape)
                tape[_COEFFICIENT, k] = points[p, i, k]
                tape[_RESIDUAL, k] = (points[p, i, k] - centre[k]) / spread[k]
                shaped = tape[_RESIDUAL, k] / per_pivot - mean
                if _is_walled(own, k, sd):
                    knot, rise, below, above = _wall(own[:, k], mean, centre[k], sd, per_pivot)
                    found = unwalled(shaped - knot, rise, below, above)
                    z[p, i, k] = min(max(found, -_FARTHEST), _FARTHEST)
                else:
                    z[p, i, k] = unskewed(shaped, own[SKEW, k] * skew_share(per_pivot)[0])
                _feature(k, points[p, i], own, ridge, constants[p], tape[_FEATURE], jacobian)
    return z, sds


@entry_point
def whiten(
    centres: np.ndarray,
    spread: np.ndarray,
    z: np.ndarray,
    matrices: np.ndarray,
    vectors: np.ndarray,
    ridge: np.ndarray,
    constants: np.ndarray,
) -> tuple:
    """(residuals, each person's log Jacobian, and the three tapes that the pullback needs)."""
    people, size = centres.shape
    residuals, log_jacobian = np.empty((people, size)), np.empty(people)
    tape_matrices, tapes = np.empty((people, 2, size, size)), np.empty((people, 5, size))
    partials = np.empty((people, size, 2, 5))
    for p in range(people):
        log_jacobian[p] = _whiten_person(
            centres[p],
            spread,
            z[p],
            matrices[p],
            vectors[p],
            ridge,
            constants[p],
            tape_matrices[p],
            tapes[p],
            partials[p],
        )
        for k in range(size):
            residuals[p, k] = tapes[p, _RESIDUAL, k]
    return residuals, log_jacobian, tape_matrices, tapes, partials


@entry_point
def whiten_pullback(
    centres: np.ndarray,
    spread: np.ndarray,
    z: np.ndarray,
    matrices: np.ndarray,
    vectors: np.ndarray,
    tape_matrices: np.ndarray,
    tapes: np.ndarray,
    partials: np.ndarray,
    d_residuals: np.ndarray,
    d_log_jacobian: np.ndarray,
) -> tuple:
    """Each person's derivatives by their centres, by the spreads and by z."""
    people, size = centres.shape
    d_centres, d_spreads, d_z = np.empty(z.shape), np.zeros(z.shape), np.empty(z.shape)
    d_factor, d_h, by_shape = np.empty((size, size)), np.empty(size), np.empty(5)
    d_residual, d_u, d_feature = np.empty(size), np.empty(size), np.empty(size)
    factors, jacobians = tape_matrices[:, FACTOR], tape_matrices[:, _JACOBIAN]
    for p in range(people):
        for k in range(size):
            d_residual[k], d_u[k], d_feature[k] = d_residuals[p, k], 0.0, 0.0
        for k in range(size - 1, -1, -1):
            for j in range(k + 1):
                d_u[j] += d_feature[k] * jacobians[p, k, j]
            per_pivot, residual = 1 / factors[p, k, k], tapes[p, _RESIDUAL, k]
            d_shaped = (d_residual[k] + d_u[k] * spread[k]) * per_pivot
            for i in range(5):
                by_shape[i] = d_shaped * partials[p, k, _VALUE, i]
                by_shape[i] += d_log_jacobian[p] * partials[p, k, _LOG_SLOPE, i]
            d_z[p, k], d_h[k] = by_shape[_BY_Z], d_shaped + by_shape[_BY_MEAN]
            d_force = d_h[k] * spread[k] * per_pivot
            d_sd = by_shape[_BY_SD] + d_h[k] * tapes[p, _FORCE, k]
            d_centres[p, k] = d_u[k] + by_shape[_BY_CENTRE]
            d_spreads[p, k] += d_u[k] * residual + d_sd * per_pivot
            d_per_pivot = by_shape[_BY_PER_PIVOT] + d_sd * spread[k]
            d_factor[k, k] = (
                -d_shaped * residual - (d_per_pivot * per_pivot + d_log_jacobian[p]) * per_pivot
            )
            for j in range(k):
                d_factor[k, j] = -d_h[k] * tapes[p, _RESIDUAL, j]
                d_residual[j] -= d_h[k] * factors[p, k, j]
                d_feature[j] += d_force * matrices[p, BEND, k, j]
                d_u[j] += d_force * matrices[p, BEND_LINEAR, k, j]

        _factorise_pullback(tape_matrices[p, FACTOR], tapes[p, _H], d_factor, d_h)
        for k in range(size):
            net = vectors[p, PULL, k]
            for j in range(size):
                net -= matrices[p, CURVATURE, k, j] * centres[p, j]
                d_centres[p, j] -= d_h[k] * spread[k] * matrices[p, CURVATURE, k, j]
            d_spreads[p, k] += d_h[k] * net
            for j in range(k + 1):
                d_spreads[p, k] += d_factor[k, j] * matrices[p, CURVATURE, k, j] * spread[j]
                d_spreads[p, j] += d_factor[k, j] * matrices[p, CURVATURE, k, j] * spread[k]
    return d_centres, d_spreads, d_z
