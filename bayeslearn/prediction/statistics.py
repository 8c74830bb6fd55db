"""The summaries of behaviour that predictive checks compare.

Each class is set up once for a schedule, and then called on the data and on every simulation.
Statistics whose first dimension is `participant` decide who is fitted worst.
"""

import numpy as np

from bayeslearn.data.coded import CodedTrials, Scale
from bayeslearn.inference.packing import cue_strength
from bayeslearn.prediction import layout
from bayeslearn.prediction.behaviour import Behaviour, observed, rt_range
from bayeslearn.prediction.grouped import Cells, average, ratio, standard_error
from bayeslearn.prediction.layout import Grouping

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
PERSON_QUANTILES = (0.1, 0.5, 0.9)
FEWEST_RESPONSES = 5  # for quantiles
_ENOUGH_TO_AVERAGE = 40  # trials of one person, cue and block
_BINS = 20

Named = dict[str, tuple[tuple[str, ...], np.ndarray]]  # name: (dimensions, values)
_CURVE, _OWN_CURVE = ("cue", "block"), ("participant", "block")


class Statistics:
    """What all kinds of response have in common. A curve is the mean of people's means."""

    def __init__(self, trials: CodedTrials, cues: Grouping, blocks: Grouping) -> None:
        self.trials, self.cues, self.blocks = trials, cues, blocks
        self.people = layout.people(trials)
        self.cells = self.people.by(*cues.axis).by(*blocks.axis)
        self.own_blocks = self.people.by(*blocks.axis)
        self.coords: dict[str, object] = {
            "participant": list(trials.participants),
            "cue": list(cues.labels),
            "block": list(blocks.labels),
            "block_centre": ("block", list(blocks.centres)),
        }
        self.attrs: dict[str, object] = {"cues": cues.meaning, "blocks": blocks.meaning}

    def curves(self, behaviour: Behaviour) -> dict[str, np.ndarray]:
        """Per-trial values to be averaged by cue and block."""
        raise NotImplementedError

    def __call__(self, behaviour: Behaviour) -> Named:
        curves = self.curves(behaviour).items()
        return {name: (_CURVE, average(self.cells.mean(values))) for name, values in curves}

    def constants(self) -> Named:
        """What is known of the data alone."""
        curves = self.curves(observed(self.trials)).items()
        return {f"{name}_sem": (_CURVE, standard_error(self.cells.mean(x))) for name, x in curves}


class Choices(Statistics):
    def __init__(self, trials: CodedTrials, cues: Grouping, blocks: Grouping) -> None:
        super().__init__(trials, cues, blocks)
        self.likelier = layout.feedback_lean(trials)[0]
        self.attrs["category"] = (trials.categories or ("A", "B"))[0]
        self.attrs["probabilities"] = int(layout.has_probabilities(trials))

    def curves(self, behaviour: Behaviour) -> dict[str, np.ndarray]:
        response = behaviour.response
        return {"chose_a": (1 + response) / 2, "chose_likelier": self._agrees(response)}

    def _agrees(self, response: np.ndarray) -> np.ndarray:
        return (1 + response * self.likelier) / 2

    def __call__(self, behaviour: Behaviour) -> Named:
        own = self.own_blocks.mean(self._agrees(behaviour.response))
        return super().__call__(behaviour) | {"own_chose_likelier": (_OWN_CURVE, own)}


class TimedChoices(Choices):
    def __init__(self, trials: CodedTrials, cues: Grouping, blocks: Grouping) -> None:
        super().__init__(trials, cues, blocks)
        sizes = self.cells.count(trials.scored)
        # The quantiles of a handful of RTs lie too close together, so small cells are pooled.
        averaged = np.median(sizes[sizes > 0]) >= _ENOUGH_TO_AVERAGE
        units = self.people if averaged else Cells.of(np.zeros(len(trials), int), 1)
        levels, strength = np.unique(-np.abs(cue_strength(trials.probability)), return_inverse=True)
        names = {-2: "strong cues", -1: "weak cues", 0: "other cues"}
        self.by_cue = units.by(*cues.axis).by(*blocks.axis)
        self.by_strength = units.by(strength, len(levels)).by(*blocks.axis)
        self.coords |= {
            "strength": [names[x] for x in levels] if len(levels) > 1 else ["all cues"],
            "response": ["correct", "error"],
            "quantile": list(QUANTILES),
            "own_quantile": list(PERSON_QUANTILES),
        }
        self.attrs["quantiles"] = "averaged over people" if averaged else "pooled over people"
        self.attrs["rt_range"] = list(rt_range(trials))

    def curves(self, behaviour: Behaviour) -> dict[str, np.ndarray]:
        return super().curves(behaviour) | {"mean_rt": behaviour.rt}

    def __call__(self, behaviour: Behaviour) -> Named:
        rt, error = behaviour.rt, behaviour.response != self.likelier
        by_cue, by_strength = (
            cells.by(error, 2).quantiles(rt, QUANTILES, FEWEST_RESPONSES)
            for cells in (self.by_cue, self.by_strength)
        )
        slowing = average(by_strength[..., 1, :] - by_strength[..., 0, :])
        own = self.own_blocks.quantiles(rt, PERSON_QUANTILES, FEWEST_RESPONSES)
        return super().__call__(behaviour) | {
            "rt_quantile": ((*_CURVE, "response", "quantile"), average(by_cue)),
            "error_minus_correct": (("strength", "block", "quantile"), slowing),
            "own_rt_quantile": ((*_OWN_CURVE, "own_quantile"), own),
            "left_out": ((), np.isnan(rt[self.trials.scored]).mean()),
        }


class Ratings(Statistics):
    def __init__(self, trials: CodedTrials, cues: Grouping, blocks: Grouping) -> None:
        super().__init__(trials, cues, blocks)
        self.scale = scale = trials.scale or Scale()
        self.cue_means = trials.cue_means
        self.own_cues = self.people.by(*cues.axis)
        # Bins are centred on round numbers, where responses heap.
        self.width = max(1, round((scale.points - 1) / _BINS))
        self.bins = int(self._bin(np.array(scale.high))) + 1
        centres = scale.low + np.arange(self.bins) * self.width * scale.step
        self.coords |= {"bin": centres, "node": scale.values}

    def _bin(self, values: np.ndarray) -> np.ndarray:
        node = np.nan_to_num(np.rint((values - self.scale.low) / self.scale.step))
        return (np.clip(node, 0, self.scale.points - 1).astype(int) + self.width // 2) // self.width

    def counts(self, values: np.ndarray) -> np.ndarray:
        """(participant, cue, bin) numbers of responses or outcomes."""
        return self.own_cues.by(self._bin(values), self.bins).count(~np.isnan(values))

    def curves(self, behaviour: Behaviour) -> dict[str, np.ndarray]:
        return {"mean_response": behaviour.response}

    def __call__(self, behaviour: Behaviour) -> Named:
        counts = self.counts(behaviour.response)
        distance = self.own_blocks.mean(np.abs(behaviour.response - self.cue_means))
        return super().__call__(behaviour) | {
            "histogram": (("cue", "bin"), shares(counts.sum(axis=0))),
            "own_histogram": (("participant", "bin"), shares(counts.sum(axis=1))),
            "own_distance": (_OWN_CURVE, distance),
        }

    def constants(self) -> Named:
        trials, by_bin = self.trials, ("participant", "cue", "bin")
        return super().constants() | {
            "mean_outcome": (("cue",), average(self.own_cues.mean(trials.outcome))),
            "own_responses": (by_bin, shares(self.counts(observed(trials).response))),
            "own_outcomes": (by_bin, shares(self.counts(trials.outcome))),
        }


def shares(counts: np.ndarray) -> np.ndarray:
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


BY_KIND = {"choice": Choices, "timed-choice": TimedChoices, "rating": Ratings}
