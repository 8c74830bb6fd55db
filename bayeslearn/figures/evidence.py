"""Which model fits better, overall and for whom."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from bayeslearn.classical.evidence import BicEvidence
from bayeslearn.figures import style


def bic_differences(
    evidence: BicEvidence | Sequence[BicEvidence] | Mapping[str, BicEvidence],
    *,
    simulated: bool = False,
) -> Figure:
    """Each person's ΔBIC over a box of the quartiles (Chow et al., Fig. 3).

    Takes a result of `bic_evidence`, a list of them, or a mapping from experiments to them.
    """
    if isinstance(evidence, BicEvidence):
        evidence = [evidence]
    rows = list(evidence.items()) if isinstance(evidence, Mapping) else [("", x) for x in evidence]
    pairs = [(style.plain(x.first, 42), style.plain(x.second, 42)) for _, x in rows]
    same_first, same_second = (len(set(names)) == 1 for names in zip(*pairs, strict=True))
    figure, (panel,) = style.panels(size=(6, 0.6 + 0.55 * len(rows)), simulated=simulated)
    panel.axvline(0, color=style.GREY, linewidth=0.7)
    labels = []
    for row, ((name, found), (first, second)) in enumerate(zip(rows, pairs, strict=True)):
        values = found.delta_bic.dropna().to_numpy()
        style.swarm(panel, values, row, style.colour(0))
        line = {"color": style.INK, "linewidth": 1}
        panel.boxplot(
            values,
            positions=[row],
            widths=0.7,
            orientation="horizontal",
            showfliers=False,
            showcaps=False,
            manage_ticks=False,
            medianprops=line | {"linewidth": 1.8},
            boxprops=line,
            whiskerprops=line,
        )
        parts = (style.plain(name, 30), f"{first} −" * (not same_first), second * (not same_second))
        labels.append("\n".join(filter(None, parts)))
    first, second = pairs[0][0] if same_first else "first", pairs[0][1] if same_second else "other"
    panel.set_yticks(np.arange(len(rows)) if any(labels) else [], labels if any(labels) else [])
    panel.set_ylim(len(rows) - 0.4, -0.6)
    panel.set_xlabel(f"BIC({first}) − BIC({second})\nAbove 0 favours {second}")
    panel.set_ylabel("" if any(labels) else "Participants")
    return figure
