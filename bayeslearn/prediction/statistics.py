"""The summaries of behaviour that predictive checks compare.

Each is set up once for a schedule, and then called on the data and on every simulation. A group's
value is the mean of people's means. Statistics whose first dimension is `participant` decide who is
fitted worst.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.data.coded import Scale
from bayeslearn.data.grouping import combined
from bayeslearn.learners.drift_schedule import cue_strength
from bayeslearn.prediction import layout
from bayeslearn.prediction.behaviour import Behaviour, observed, rt_range
from bayeslearn.prediction.grouped import Cells, average, ratio, standard_error
from bayeslearn.prediction.layout import MOST_OPTIONS, MOST_PANELS, Layout

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
PERSON_QUANTILES = (0.1, 0.5, 0.9)
FEWEST_RESPONSES = 5  # for quantiles
_ENOUGH_TO_AVERAGE = 40  # trials of one person, cue and block
_BINS, _MOST_SHOWINGS = 20, 20
_MOST_STRETCHES, _SHORTEST_STRETCH = 30, 3
_BEFORE_REVERSAL, _AFTER_REVERSAL = 5, 10  # showings
_RARE_SIZE = 0.05  # a share of runs

Named = dict[str, tuple[tuple[str, ...], np.ndarray]]  # name: (dimensions, values)
type Summary = Callable[[Behaviour, np.ndarray], Named]  # the array marks the correct responses
_CURVE, _OWN_CURVE = ("cue", "block"), ("participant", "block")
OWN_BINS = ("participant", "cue", "bin")


def trial_values(grid: Layout, behaviour: Behaviour) -> dict[str, np.ndarray]:
    """What is averaged by cue and block."""
    trials, values = grid.trials, {}
    if trials.scale:
        values["mean_response"] = behaviour.response
    if trials.offered.shape[1] == 2 or (trials.labels and not grid.better):
        values["chose_a"] = _chose(behaviour.response, trials.offered[:, 0])
    if grid.better:
        values[grid.accuracy] = grid.is_correct(behaviour.response)
    if trials.kind == "timed-choice":
        values["mean_rt"] = behaviour.rt
    return values


def _chose(response: np.ndarray, label: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(response), np.nan, response == label)


def shares(counts: np.ndarray) -> np.ndarray:
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


class Statistics:
    """All for which the trials have what it takes. `constants` are known from the data alone."""

    def __init__(self, grid: Layout) -> None:
        self.grid, self.trials, trials = grid, grid.trials, grid.trials
        self.coords, self.attrs, self.constants = dict[str, Any](), dict[str, Any](), Named()
        self._summaries = [self._curves()]
        if trials.scale:
            self._summaries.append(self._histograms(trials.scale))
        if trials.from_rewards or len(trials.labels) > 2:
            self._summaries.append(self._choice_shares())
        if trials.from_rewards:
            self._summaries.append(self._staying())
        if grid.better:
            self._add_set_sizes()
        if grid.better and grid.better.basis == "design":
            self._add_reversals(grid.better.label)
        if trials.kind == "timed-choice":
            self._summaries.append(self._times())

    def __call__(self, behaviour: Behaviour) -> Named:
        correct = self.grid.is_correct(behaviour.response)
        return {k: x for each in self._summaries for k, x in each(behaviour, correct).items()}

    def _add_accuracy(self, name: str, trials: Any, *codes: np.ndarray, **coords: Any) -> None:
        """On these trials, by codes for each of some new dimensions."""
        cells = Cells.of(self.trials.person[trials], len(self.trials.participants))
        for own, labels in zip(codes, coords.values(), strict=True):
            cells = cells.by(own, len(labels))
        self.coords |= coords
        self._summaries.append(lambda _, x: {name: ((*coords,), average(cells.mean(x[trials])))})

    def _curves(self) -> Summary:
        """By cue and block."""
        grid, trials, blocks = self.grid, self.trials, self.grid.blocks
        self.coords |= {"participant": [*trials.participants], "cue": [*grid.cues.labels]}
        self.coords |= {"block": [*blocks.labels], "block_centre": ("block", [*blocks.centres])}
        self.attrs |= {"cues": grid.cues.meaning, "blocks": blocks.meaning, "task": trials.task}
        self.attrs["better"] = grid.better.basis if grid.better else ""
        if len(trials.labels) == 2:
            self.attrs["category"] = trials.labels[0]
        for name, x in trial_values(grid, observed(trials)).items():
            self.constants[f"{name}_sem"] = _CURVE, standard_error(grid.cells.mean(x))

        def summary(behaviour: Behaviour, correct: np.ndarray) -> Named:
            values = trial_values(grid, behaviour)
            found: Named = {x: (_CURVE, average(grid.cells.mean(v))) for x, v in values.items()}
            if trials.labels:
                found[f"own_{grid.accuracy}"] = _OWN_CURVE, grid.own_blocks.mean(correct)
            return found

        return summary

    def _choice_shares(self) -> Summary:
        """How often each option is chosen when it is on offer: over a run, or for each cue."""
        grid, trials, count = self.grid, self.trials, len(self.trials.labels)
        length = layout.usual_length(trials) // _SHORTEST_STRETCH
        stretches = layout.block_groups(trials, int(np.clip(length, 1, _MOST_STRETCHES)))
        self.coords["stretch"] = labels = list(stretches.labels)
        self.coords["stretch_centre"] = "stretch", list(stretches.centres)
        if grid.better:
            self._add_accuracy(f"{grid.accuracy}_overall", ..., stretches.codes, stretch=labels)
        name, dim, groups, can_be_drawn = "chose_option", "stretch", stretches, count < MOST_PANELS
        if len(trials.cue_labels) > 1:  # what a label means then depends on the cue
            name, dim, groups = "response_rate", "cue", grid.cues
            can_be_drawn = groups.meaning not in layout.POOLED and count <= MOST_OPTIONS
        if not can_be_drawn:
            return lambda *_: {}
        trial, slot = np.nonzero(trials.offered >= 0)
        option, cells = trials.offered[trial, slot], grid.people.by(*groups.axis)
        cells = Cells(cells.index[trial], cells.shape).by(option, count)
        self.coords["option"] = list(trials.labels)

        def summary(behaviour: Behaviour, _: np.ndarray) -> Named:
            chosen = _chose(behaviour.response[trial], option)
            return {name: ((dim, "option"), average(cells.mean(chosen)))}

        return summary

    def _staying(self) -> Summary:
        """How often the last choice for a cue is repeated, by what it paid and, in two-stage
        tasks, by whether it led to its usual state."""
        trials, cue = self.trials, layout.patterns(self.trials)
        previous = pd.Series(np.arange(len(trials))).groupby(trials.cue_in_run).shift().dropna()
        now, before = previous.index.to_numpy(), previous.to_numpy(int)
        middle = Cells.of(*cue.axis).mean(trials.payoff)[cue.codes[before]]
        payoffs = ["paid above average", "paid below average"]
        if len(distinct := np.unique(trials.payoff[~np.isnan(trials.payoff)])) == 2:
            middle, payoffs = distinct.mean(), [f"paid {x:g}" for x in distinct[::-1]]
        usual = layout.usual_states(trials) if trials.state_labels else None
        people = Cells.of(trials.person[now], len(trials.participants))
        transitions = ["any"] if usual is None else ["common", "rare"]
        self.coords |= {"payoff": payoffs, "transition": transitions}

        def summary(behaviour: Behaviour, _: np.ndarray) -> Named:
            history, response = behaviour.history, behaviour.response[now]
            last, paid = history.choice[before], history.payoff[before]
            possible = (trials.offered[now] == last[:, None]).any(axis=1)
            counts = possible & (last >= 0) & ~np.isnan(paid + response)
            rare = 0 * last if usual is None else history.state[before] != usual[people.index, last]
            cells = people.by(~(paid > middle), 2).by(rare, len(transitions))
            own = cells.mean(np.where(counts, response == last, np.nan))
            dims = "payoff", "transition"
            return {"stayed": (dims, average(own)), "own_stayed": (("participant", *dims), own)}

        return summary

    def _add_set_sizes(self) -> None:
        """Accuracy at each showing of a cue, by how many cues its run has."""
        unit, of_run = self.trials.cue_in_run, layout.set_sizes(self.trials)
        sizes, runs = np.unique(of_run, return_counts=True)
        if 2 <= len(sizes := sizes[runs >= _RARE_SIZE * runs.sum()]) <= MOST_OPTIONS:
            size, showing = of_run[self.trials.run], pd.Series(unit).groupby(unit).cumcount().values
            most = int(min(np.median(np.bincount(unit)), _MOST_SHOWINGS))
            used = np.isin(size, sizes) & (showing < most)
            codes, showings = (sizes.searchsorted(size[used]), showing[used]), np.arange(most) + 1
            self._add_accuracy("by_set_size", used, *codes, set_size=sizes, showing=showings)

    def _add_reversals(self, best: np.ndarray) -> None:
        """Accuracy just before and after another of the same options becomes the best."""
        offer = combined(self.trials.cue_in_run, *np.sort(self.trials.offered, axis=1).T)
        order = np.argsort(offer, kind="stable")
        offer, best = offer[order], best[order]
        stretch = np.cumsum(np.r_[0, (np.diff(offer) != 0) | (np.diff(best) != 0)])
        lengths, starts = np.bincount(stretch), np.flatnonzero(np.diff(stretch, prepend=-1))
        # Where chances drift, the lead changes hands back and forth, which is no reversal.
        lasts = np.minimum(lengths[:-1], lengths[1:]) >= _BEFORE_REVERSAL
        first = starts[1:][lasts & (np.diff(offer[starts]) == 0), None]
        steps = np.arange(-_BEFORE_REVERSAL, _AFTER_REVERSAL)
        reversal, step = np.nonzero(steps < lengths[stretch[first]])
        if step.size:
            used = order[first[reversal, 0] + steps[step]]
            self._add_accuracy("around_reversal", used, step, since_reversal=steps)

    def _times(self) -> Summary:
        grid, trials, sizes = self.grid, self.trials, self.grid.cells.count(self.trials.scored)
        # The quantiles of a handful of RTs lie too close together, so small cells are pooled.
        averaged = np.median(sizes[sizes > 0]) >= _ENOUGH_TO_AVERAGE
        units = grid.people if averaged else Cells.of(np.zeros(len(trials), int), 1)
        levels, strength = np.unique(-np.abs(cue_strength(trials.probability)), return_inverse=True)
        names = {-2: "strong cues", -1: "weak cues", 0: "other cues"}
        axes = grid.cues.axis, (strength, len(levels))
        both = [units.by(*axis).by(*grid.blocks.axis) for axis in axes]
        self.coords |= {
            "strength": [names[x] for x in levels] if len(levels) > 1 else ["all cues"],
            "response": ["correct", "error"],
            "quantile": list(QUANTILES),
            "own_quantile": list(PERSON_QUANTILES),
        }
        self.attrs["quantiles"] = "averaged over people" if averaged else "pooled over people"
        self.attrs["rt_range"] = list(rt_range(trials))

        def summary(behaviour: Behaviour, correct: np.ndarray) -> Named:
            rt, split = behaviour.rt, (cells.by(correct == 0, 2) for cells in both)
            by_cue, by_strength = (x.quantiles(rt, QUANTILES, FEWEST_RESPONSES) for x in split)
            slowing = average(by_strength[..., 1, :] - by_strength[..., 0, :])
            own = grid.own_blocks.quantiles(rt, PERSON_QUANTILES, FEWEST_RESPONSES)
            return {
                "rt_quantile": ((*_CURVE, "response", "quantile"), average(by_cue)),
                "error_minus_correct": (("strength", "block", "quantile"), slowing),
                "own_rt_quantile": ((*_OWN_CURVE, "own_quantile"), own),
                "left_out": ((), np.isnan(behaviour.response[trials.scored]).mean()),
            }

        return summary

    def _histograms(self, scale: Scale) -> Summary:
        grid, trials, cue_means = self.grid, self.trials, self.trials.cue_means
        width, bins = _bins(scale)
        self.coords |= {"bin": scale.low + np.arange(bins) * width * scale.step}
        self.coords |= {"node": scale.values}
        self.constants |= {
            "mean_outcome": (("cue",), average(grid.own_cues.mean(trials.outcome))),
            "own_responses": (OWN_BINS, shares(binned(grid, scale, observed(trials).response))),
            "own_outcomes": (OWN_BINS, shares(binned(grid, scale, trials.outcome))),
        }

        def summary(behaviour: Behaviour, _: np.ndarray) -> Named:
            counts = binned(grid, scale, behaviour.response)
            distance = grid.own_blocks.mean(np.abs(behaviour.response - cue_means))
            return {
                "histogram": (("cue", "bin"), shares(counts.sum(axis=0))),
                "own_histogram": (("participant", "bin"), shares(counts.sum(axis=1))),
                "own_distance": (_OWN_CURVE, distance),
            }

        return summary


def _bins(scale: Scale) -> tuple[int, int]:
    """Their width in steps, and their number. They centre on round numbers, where ratings heap."""
    width = max(1, round((scale.points - 1) / _BINS))
    return width, (scale.points - 1 + width // 2) // width + 1


def binned(grid: Layout, scale: Scale, values: np.ndarray) -> np.ndarray:
    """(participant, cue, bin) numbers of responses or outcomes."""
    (width, bins), node = _bins(scale), np.nan_to_num(np.rint((values - scale.low) / scale.step))
    place = (np.clip(node, 0, scale.points - 1).astype(int) + width // 2) // width
    return grid.own_cues.by(place, bins).count(~np.isnan(values))
