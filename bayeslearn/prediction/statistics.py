"""The summaries of behaviour that predictive checks compare.

Each is set up once for a schedule, and then called on the data and on every simulation. Statistics
whose first dimension is `participant` decide who is fitted worst.
"""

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
_CURVE, _OWN_CURVE = ("cue", "block"), ("participant", "block")


class Summary:
    """A group's value is the mean of people's means."""

    def __init__(self, grid: Layout) -> None:
        self.grid, self.trials = grid, grid.trials
        self.coords: dict[str, object] = {}
        self.attrs: dict[str, object] = {}

    def __call__(self, behaviour: Behaviour) -> Named:
        raise NotImplementedError

    def constants(self) -> Named:
        """What is known of the data alone."""
        return {}


def _chose(response: np.ndarray, label: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(response), np.nan, response == label)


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


class Curves(Summary):
    """By cue and block."""

    def __init__(self, grid: Layout) -> None:
        super().__init__(grid)
        self.coords = {
            "participant": list(self.trials.participants),
            "cue": list(grid.cues.labels),
            "block": list(grid.blocks.labels),
            "block_centre": ("block", list(grid.blocks.centres)),
        }
        self.attrs = {"cues": grid.cues.meaning, "blocks": grid.blocks.meaning}
        self.attrs |= {"task": self.trials.task, "better": grid.better.basis if grid.better else ""}
        if len(self.trials.labels) == 2:
            self.attrs["category"] = self.trials.labels[0]

    def __call__(self, behaviour: Behaviour) -> Named:
        grid, values = self.grid, trial_values(self.grid, behaviour)
        found: Named = {x: (_CURVE, average(grid.cells.mean(v))) for x, v in values.items()}
        if self.trials.labels:
            own = grid.own_blocks.mean(grid.is_correct(behaviour.response))
            found[f"own_{grid.accuracy}"] = _OWN_CURVE, own
        return found

    def constants(self) -> Named:
        cells, values = self.grid.cells, trial_values(self.grid, observed(self.trials))
        return {f"{x}_sem": (_CURVE, standard_error(cells.mean(v))) for x, v in values.items()}


class Shares(Summary):
    """How often each option is chosen when it is on offer: over a run, and for each cue."""

    def __init__(self, grid: Layout) -> None:
        super().__init__(grid)
        trials, count = self.trials, len(self.trials.labels)
        length = layout.usual_length(trials) // _SHORTEST_STRETCH
        stretches = layout.block_groups(trials, int(np.clip(length, 1, _MOST_STRETCHES)))
        self.over_trials = grid.people.by(*stretches.axis)
        self.coords = {"stretch": list(stretches.labels)}
        self.coords["stretch_centre"] = "stretch", list(stretches.centres)
        self.trial, slot = np.nonzero(trials.offered >= 0)
        self.option = trials.offered[self.trial, slot]
        # What a label means depends on the cue, so with several cues the labels are not pooled.
        cued = len(trials.cue_labels) > 1
        self.name, self.dims = "response_rate", ("cue", "option")
        cells = grid.people.by(*grid.cues.axis)
        if not cued:
            self.name, self.dims, cells = "chose_option", ("stretch", "option"), self.over_trials
        self.cells = Cells(cells.index[self.trial], cells.shape).by(self.option, count)
        can_be_drawn = grid.cues.meaning not in layout.POOLED and count <= MOST_OPTIONS
        self.by_option = can_be_drawn if cued else count < MOST_PANELS
        self.coords |= {"option": list(trials.labels)} if self.by_option else {}

    def __call__(self, behaviour: Behaviour) -> Named:
        grid, found = self.grid, Named()
        if grid.better:
            overall = average(self.over_trials.mean(grid.is_correct(behaviour.response)))
            found[f"{grid.accuracy}_overall"] = ("stretch",), overall
        if self.by_option:
            chosen = _chose(behaviour.response[self.trial], self.option)
            found[self.name] = self.dims, average(self.cells.mean(chosen))
        return found


class Staying(Summary):
    """How often the last choice for a cue is repeated, by what it paid and, in two-stage tasks,
    by whether it led to its usual state."""

    def __init__(self, grid: Layout) -> None:
        super().__init__(grid)
        trials = self.trials
        before = pd.Series(np.arange(len(trials))).groupby(trials.cue_in_run).shift()
        self.now = np.flatnonzero(before.notna())
        self.before = before.dropna().to_numpy(int)
        paid, cue = trials.payoff, layout.patterns(trials)
        distinct = np.unique(paid[~np.isnan(paid)])
        self.middle = Cells.of(*cue.axis).mean(paid)[cue.codes[self.before]]
        payoffs = ["paid above average", "paid below average"]
        if len(distinct) == 2:
            self.middle, payoffs = distinct.mean(), [f"paid {x:g}" for x in distinct[::-1]]
        self.usual = layout.usual_states(trials) if trials.state_labels else None
        self.people = Cells.of(trials.person[self.now], len(trials.participants))
        self.transitions = ["any"] if self.usual is None else ["common", "rare"]
        self.coords = {"payoff": payoffs, "transition": self.transitions}

    def __call__(self, behaviour: Behaviour) -> Named:
        history, before = behaviour.history, self.before
        last, paid = history.choice[before], history.payoff[before]
        response, rare = behaviour.response[self.now], np.zeros(len(last), int)
        possible = (self.trials.offered[self.now] == last[:, None]).any(axis=1)
        counts = possible & (last >= 0) & ~np.isnan(paid + response)
        if self.usual is not None:
            rare = history.state[before] != self.usual[self.people.index, last]
        cells = self.people.by(~(paid > self.middle), 2).by(rare, len(self.transitions))
        own, dims = cells.mean(np.where(counts, response == last, np.nan)), tuple(self.coords)
        return {"stayed": (dims, average(own)), "own_stayed": (("participant", *dims), own)}


class SetSizes(Summary):
    """Accuracy at each showing of a cue, by how many cues its run has."""

    def __init__(self, grid: Layout, sizes: np.ndarray) -> None:
        super().__init__(grid)
        unit, size = self.trials.cue_in_run, layout.set_sizes(self.trials)[self.trials.run]
        showing = pd.Series(unit).groupby(unit).cumcount().to_numpy()
        most = int(min(np.median(np.bincount(unit)), _MOST_SHOWINGS))
        self.counted = np.isin(size, sizes) & (showing < most)
        cells = grid.people.by(np.searchsorted(sizes, size) * self.counted, len(sizes))
        self.cells = cells.by(showing * self.counted, most)
        self.coords = {"set_size": sizes, "showing": np.arange(1, most + 1)}

    def __call__(self, behaviour: Behaviour) -> Named:
        correct = np.where(self.counted, self.grid.is_correct(behaviour.response), np.nan)
        return {"by_set_size": (tuple(self.coords), average(self.cells.mean(correct)))}


class Reversals(Summary):
    """Accuracy just before and after another of the same options becomes the best."""

    def __init__(self, grid: Layout, best: np.ndarray) -> None:
        super().__init__(grid)
        trials = self.trials
        offer = combined(trials.cue_in_run, *np.sort(trials.offered, axis=1).T)
        order = np.argsort(offer, kind="stable")
        offer, best = offer[order], best[order]
        stretch = np.cumsum(np.r_[0, (np.diff(offer) != 0) | (np.diff(best) != 0)])
        lengths, starts = np.bincount(stretch), np.flatnonzero(np.diff(stretch, prepend=-1))
        # Where chances drift, the lead changes hands back and forth, which is no reversal.
        lasts = np.minimum(lengths[:-1], lengths[1:]) >= _BEFORE_REVERSAL
        first = starts[1:][lasts & (np.diff(offer[starts]) == 0), None]
        steps = np.arange(-_BEFORE_REVERSAL, _AFTER_REVERSAL)
        reversal, step = np.nonzero(steps < lengths[stretch[first]])
        self.trial = order[first[reversal, 0] + steps[step]]
        self.cells = Cells.of(trials.person[self.trial], len(trials.participants))
        self.cells = self.cells.by(step, len(steps))
        self.coords = {"since_reversal": steps}

    def __call__(self, behaviour: Behaviour) -> Named:
        correct = self.grid.is_correct(behaviour.response)[self.trial]
        return {"around_reversal": (tuple(self.coords), average(self.cells.mean(correct)))}


class Times(Summary):
    def __init__(self, grid: Layout) -> None:
        super().__init__(grid)
        trials, sizes = self.trials, grid.cells.count(self.trials.scored)
        # The quantiles of a handful of RTs lie too close together, so small cells are pooled.
        averaged = np.median(sizes[sizes > 0]) >= _ENOUGH_TO_AVERAGE
        units = grid.people if averaged else Cells.of(np.zeros(len(trials), int), 1)
        levels, strength = np.unique(-np.abs(cue_strength(trials.probability)), return_inverse=True)
        names = {-2: "strong cues", -1: "weak cues", 0: "other cues"}
        self.by_cue = units.by(*grid.cues.axis).by(*grid.blocks.axis)
        self.by_strength = units.by(strength, len(levels)).by(*grid.blocks.axis)
        self.coords = {
            "strength": [names[x] for x in levels] if len(levels) > 1 else ["all cues"],
            "response": ["correct", "error"],
            "quantile": list(QUANTILES),
            "own_quantile": list(PERSON_QUANTILES),
        }
        self.attrs["quantiles"] = "averaged over people" if averaged else "pooled over people"
        self.attrs["rt_range"] = list(rt_range(trials))

    def __call__(self, behaviour: Behaviour) -> Named:
        rt, error = behaviour.rt, self.grid.is_correct(behaviour.response) == 0
        by_cue, by_strength = (
            cells.by(error, 2).quantiles(rt, QUANTILES, FEWEST_RESPONSES)
            for cells in (self.by_cue, self.by_strength)
        )
        slowing = average(by_strength[..., 1, :] - by_strength[..., 0, :])
        own = self.grid.own_blocks.quantiles(rt, PERSON_QUANTILES, FEWEST_RESPONSES)
        return {
            "rt_quantile": ((*_CURVE, "response", "quantile"), average(by_cue)),
            "error_minus_correct": (("strength", "block", "quantile"), slowing),
            "own_rt_quantile": ((*_OWN_CURVE, "own_quantile"), own),
            "left_out": ((), np.isnan(behaviour.response[self.trials.scored]).mean()),
        }


class Histograms(Summary):
    def __init__(self, grid: Layout, scale: Scale) -> None:
        super().__init__(grid)
        self.scale, self.cue_means = scale, self.trials.cue_means
        self.own_cues = grid.people.by(*grid.cues.axis)
        # Bins are centred on round numbers, where responses heap.
        self.width = max(1, round((scale.points - 1) / _BINS))
        self.bins = int(self._bin(np.array(scale.high))) + 1
        centres = scale.low + np.arange(self.bins) * self.width * scale.step
        self.coords = {"bin": centres, "node": scale.values}

    def _bin(self, values: np.ndarray) -> np.ndarray:
        node = np.nan_to_num(np.rint((values - self.scale.low) / self.scale.step))
        return (np.clip(node, 0, self.scale.points - 1).astype(int) + self.width // 2) // self.width

    def counts(self, values: np.ndarray) -> np.ndarray:
        """(participant, cue, bin) numbers of responses or outcomes."""
        return self.own_cues.by(self._bin(values), self.bins).count(~np.isnan(values))

    def __call__(self, behaviour: Behaviour) -> Named:
        counts = self.counts(behaviour.response)
        distance = self.grid.own_blocks.mean(np.abs(behaviour.response - self.cue_means))
        return {
            "histogram": (("cue", "bin"), shares(counts.sum(axis=0))),
            "own_histogram": (("participant", "bin"), shares(counts.sum(axis=1))),
            "own_distance": (_OWN_CURVE, distance),
        }

    def constants(self) -> Named:
        trials, by_bin = self.trials, ("participant", "cue", "bin")
        return {
            "mean_outcome": (("cue",), average(self.own_cues.mean(trials.outcome))),
            "own_responses": (by_bin, shares(self.counts(observed(trials).response))),
            "own_outcomes": (by_bin, shares(self.counts(trials.outcome))),
        }


def shares(counts: np.ndarray) -> np.ndarray:
    return ratio(counts, counts.sum(axis=-1, keepdims=True))


def summaries(grid: Layout) -> list[Summary]:
    """Those for which the trials have what it takes."""
    trials, found = grid.trials, list[Summary]([Curves(grid)])
    if trials.scale:
        found.append(Histograms(grid, trials.scale))
    if trials.from_rewards or len(trials.labels) > 2:
        found.append(Shares(grid))
    if trials.from_rewards:
        found.append(Staying(grid))
    sizes, runs = np.unique(layout.set_sizes(trials), return_counts=True)
    sizes = sizes[runs >= _RARE_SIZE * runs.sum()]
    if grid.better and 2 <= len(sizes) <= MOST_OPTIONS:
        found.append(SetSizes(grid, sizes))
    if grid.better and grid.better.basis == "design":
        reversals = Reversals(grid, grid.better.label)
        found += [reversals] * bool(reversals.trial.size)
    if trials.kind == "timed-choice":
        found.append(Times(grid))
    return found
