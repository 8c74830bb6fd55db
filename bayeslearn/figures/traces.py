"""Whether the chains agree."""

import numpy as np
from matplotlib.figure import Figure

from bayeslearn.figures import style
from bayeslearn.results.diagnostics import labelled_draws
from bayeslearn.results.result import Fit

MOST_ROWS, MOST_DRAWS = 16, 500
_BINS = 20


def trace_and_ranks(fit: Fit) -> Figure:
    """Each chain's draws, and its histogram of their ranks among all chains' (Vehtari et al.,
    2021), for the group's quantities with the smallest effective sample sizes."""
    names, draws = labelled_draws(fit.posterior, individual=False)
    ess = [fit.diagnostics.by_parameter.get(name, [np.inf] * 3)[1] for name in names]
    rows = np.sort(np.argsort(ess, kind="stable")[:MOST_ROWS])
    size = (3.4, 0.3 + 0.3 * len(rows))
    figure, (left, right) = style.panels(2, size=size, simulated=fit.trials.simulated, sharey=True)
    chains, count = draws.shape[1:]
    shown, key = np.arange(0, count, -(-count // MOST_DRAWS)), {}
    for row, values in enumerate(draws[rows]):
        heights = (values - values.min()) / (np.ptp(values) or 1)
        ranks = (values.ravel().argsort().argsort().reshape(values.shape) + 0.5) / values.size
        right.axhline(row, color=style.GREY, linewidth=0.6, linestyle=":")
        for chain in range(chains):
            hue = style.colour(chain)
            trace = row + 0.45 - 0.9 * heights[chain, shown]
            left.plot(shown + 1, trace, color=hue, linewidth=0.3, alpha=0.7)
            density, edges = np.histogram(ranks[chain], _BINS, (0, 1), density=True)
            steps = row + 0.45 - 0.45 * np.append(density, density[-1])
            (key[f"Chain {chain + 1}"],) = right.plot(edges, steps, c=hue, lw=0.8, ds="steps-post")
    left.set_yticks(range(len(rows)), [style.plain(names[row], 34) for row in rows])
    left.set(xlabel="Draw", ylabel="Quantity", ylim=(len(rows) - 0.5, -0.6))
    right.set_xlabel("Rank, as a share of all draws")
    style.legend(figure, key)
    return figure
