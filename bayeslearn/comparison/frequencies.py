"""Random-effects model selection: each person follows one model, and how common is each?

The model of Stephan, Penny, Daunizeau, Moran and Friston (2009), under a flat Dirichlet prior, with
the protection of Rigoux, Stephan, Friston and Daunizeau (2014). Their variational posterior is far
too narrow when each person's evidence is weak, so the frequencies are integrated numerically.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, gammaln, log_softmax, logit, logsumexp, softmax
from scipy.stats import qmc

_POINTS = 2**16
_WIDTH = 0.8  # of the logistic proposal: wider than a log-gamma, the posterior's heaviest tail
_PEOPLE_AT_ONCE = 32


def model_frequencies(evidence: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """From (participant, model) log evidence: a row for each model, and each person's
    probability of following each model.

    `omnibus_risk` is the probability that all models are equally common. `protected_exceedance`,
    the probability that a model is the commonest, allows for it.
    """
    likelihood, models = softmax(evidence.to_numpy(), axis=1), evidence.shape[1]
    shares, log_weights = _importance_sample(likelihood)
    weights = softmax(log_weights)
    risk = expit(-len(likelihood) * np.log(models) - logsumexp(log_weights) + np.log(_POINTS))
    exceedance = np.bincount(shares.argmax(axis=1), weights, models)
    lower, upper = np.quantile(shares, [0.025, 0.975], 0, weights=weights, method="inverted_cdf")
    table = {
        "frequency": weights @ shares,
        "lower": lower,
        "upper": upper,
        "exceedance": exceedance,
        "protected_exceedance": (1 - risk) * exceedance + risk / models,
        "omnibus_risk": risk,
        "n_best": np.bincount(evidence.to_numpy().argmax(axis=1), minlength=models),
    }
    membership = [x * (weights / (x @ shares.T) @ shares) for x in _batches(likelihood)]
    return (
        pd.DataFrame(table, evidence.columns),
        pd.DataFrame(np.vstack(membership), evidence.index, evidence.columns),
    )


def _batches(likelihood: np.ndarray) -> list[np.ndarray]:
    return np.split(likelihood, range(_PEOPLE_AT_ONCE, len(likelihood), _PEOPLE_AT_ONCE))


def _importance_sample(likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(point, model) frequencies, and log weights whose mean is the marginal likelihood.

    Sobol points are laid over the log odds of the frequencies: first as in a Laplace approximation,
    and then with the moments that those points find.
    """
    people, models = likelihood.shape

    def loss(log_odds: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(log_odds)
        joint = likelihood * np.exp(logs)
        counts = 1 + (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0)
        height = np.log(joint.sum(axis=1)).sum() + logs.sum()
        return -height, (people + models) * np.exp(logs) - counts

    mode = softmax(minimize(loss, np.zeros(models), jac=True).x)
    membership = likelihood * mode / (likelihood @ mode)[:, None]
    precision = (
        np.eye(models) + membership.T @ membership - (people + models) * np.outer(mode, mode)
    )
    commonest = mode.argmax()  # against a rare model, all log odds would share its long tail
    others = np.delete(np.arange(models), commonest)
    centre = np.log(mode[others] / mode[commonest])
    covariance = np.linalg.inv(precision[np.ix_(others, others)])

    uniform = qmc.Sobol(models - 1, scramble=False).random(_POINTS) + 0.5 / _POINTS
    standard, log_density = logit(uniform), np.log(uniform * (1 - uniform)).sum(axis=1)
    for _ in range(2):
        factor = _WIDTH * np.linalg.cholesky(covariance)
        log_odds = centre + standard @ factor.T
        logs = log_softmax(np.insert(log_odds, commonest, 0, axis=1), axis=1)
        shares = np.exp(logs)
        log_weights = gammaln(models) + logs.sum(axis=1) + np.log(factor.diagonal()).sum()
        log_weights += sum(np.log(x @ shares.T).sum(axis=0) for x in _batches(likelihood))
        log_weights -= log_density
        weights = softmax(log_weights)
        centre, covariance = weights @ log_odds, np.atleast_2d(np.cov(log_odds.T, aweights=weights))
    return shares, log_weights
