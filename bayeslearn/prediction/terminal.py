"""What a learner has come to expect of each cue by the end of a run."""

import numpy as np

from bayeslearn.data.grouping import combined
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.packing import with_probes
from bayeslearn.prediction import layout
from bayeslearn.prediction.grouped import Cells


def terminal_strengths(
    likelihood: Likelihood, draws: np.ndarray, cues: layout.Grouping
) -> np.ndarray:
    """(participant, cue, node or 1) signal after a run's last outcome, context included.

    It is the mean over runs and over (draw, person, coefficient) `draws`. Each cue is shown once
    more without feedback, so this works for any learner.
    """
    trials = likelihood.trials
    run, person = trials.run, trials.person
    unit = combined(trials.cue_in_run, cues.codes)
    parts = []
    for people, rows in likelihood.chunks():
        count = rows.stop - rows.start
        last = count - 1 - np.unique(unit[rows][::-1], return_index=True)[1]
        extended = np.concatenate([np.arange(count), last])
        order = np.argsort(run[rows][extended], kind="stable")
        source, is_probe = extended[order], order >= count
        position = trials.position[rows][source]
        position[is_probe] = np.bincount(run[rows])[run[rows][source[is_probe]]] + 1
        probed = with_probes(likelihood.sequence(rows), source, is_probe, position)
        signals = (
            likelihood.run(probed, likelihood.values(draw[people], people)[:, source])[0].result
            for draw in draws
        )
        mean = np.asarray(sum(signal[is_probe] for signal in signals)) / len(draws)
        shown = rows.start + source[is_probe]
        cells = Cells.of(person[shown] - people[0], len(people))
        cells = cells.by(cues.codes[shown], len(cues.labels))
        parts.append(np.stack([cells.mean(column) for column in mean.T], axis=-1))
    return np.concatenate(parts)
