"""Random-effects model selection: each person follows one model, and how common is each?

The variational scheme of Stephan, Penny, Daunizeau, Moran and Friston (2009), under a flat
Dirichlet prior, with the protection of Rigoux, Stephan, Friston and Daunizeau (2014).
"""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.integrate import quad
from scipy.special import digamma, entr, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax

_MOST_STEPS = 100_000


def model_frequencies(evidence: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """From (participant, model) log evidence: a row for each model, and each person's
    probability of following each model.

    `omnibus_risk` is the probability that all models are equally common. `protected_exceedance`,
    the probability that a model is the commonest, allows for it.
    """
    logs = evidence.to_numpy() - evidence.to_numpy().max(axis=1, keepdims=True)
    models = logs.shape[1]
    counts = np.ones(models)
    for _ in range(_MOST_STEPS):
        membership = softmax(logs + digamma(counts), axis=1)
        previous, counts = counts, 1 + membership.sum(axis=0)
        if np.abs(counts - previous).max() < 1e-9:
            break

    # The free energy, in which the terms in E[log frequency] have cancelled.
    log_beta = gammaln(counts).sum() - gammaln(counts.sum()) + gammaln(models)
    unequal = (membership * logs + entr(membership)).sum() + log_beta
    equal = (logsumexp(logs, axis=1) - np.log(models)).sum()
    risk, exceeding = expit(equal - unequal), exceedance(counts)
    share = stats.beta(counts, counts.sum() - counts)
    table = {
        "frequency": share.mean(),
        "lower": share.ppf(0.025),
        "upper": share.ppf(0.975),
        "exceedance": exceeding,
        "protected_exceedance": (1 - risk) * exceeding + risk / models,
        "omnibus_risk": risk,
        "n_best": np.bincount(logs.argmax(axis=1), minlength=models),
    }
    return (
        pd.DataFrame(table, evidence.columns),
        pd.DataFrame(membership, evidence.index, evidence.columns),
    )


def exceedance(counts: np.ndarray) -> np.ndarray:
    """The probability that each share of a Dirichlet distribution is the largest.

    Shares are independent gamma variables over their sum, so it is an integral over one of them.
    """

    def others_below(quantile: float, k: int) -> float:
        return gammainc(np.delete(counts, k), gammaincinv(counts[k], quantile)).prod()

    return np.array([quad(others_below, 0, 1, (k,), limit=200)[0] for k in range(len(counts))])
