"""Where each stage of a model finds its parameters, its source and its memory."""

from typing import NamedTuple

from bayeslearn.engine import interface as at
from bayeslearn.engine.stages import PLAIN_PYTHON, Stage


class Place(NamedTuple):
    """A row of `Program.stages`. Widths count numbers for each trial."""

    first_parameter: int
    end_parameter: int
    source: int  # the stage whose result it reads, of which it takes these rows
    first_row: int
    end_row: int
    reads_by_row: bool  # as (row, trial), and not as (trial, width)
    width: int  # of its result, with room for a later stage's biases
    own_width: int
    by_row: bool
    memory_per_trial: int
    memory: int
    lanes: int  # for a learner in plain Python, the length of its tangents


def lay_out(stages: list[Stage], trials: at.Experiment, lanes: int) -> list[tuple[Stage, Place]]:
    """A model's stages, given in the order of their parameters, in the order in which they run.

    The learner's result has a row for each covariate, then for each option of a second choice, and
    then its prediction. Stages that work in place follow it, and a second choice comes last.
    """
    slots, nodes = trials.offered.shape[1], trials.scale.size
    cues, seconds, features = (
        int(trials.sizes[x]) for x in (at.N_CUES, at.N_SECOND, at.N_FEATURES)
    )
    widths = {"number": 1, "nodes": nodes, "values": slots, "values and biases": 2 * slots}
    names = [parameter.name for stage in stages for parameter in stage.parameters]
    shifting = [stage for stage in stages if stage.shifts]
    first_row = len(shifting) + seconds

    def placed(
        stage: Stage, first: str, source: tuple[int, int, int, bool], extra: int = 0, room: int = 0
    ) -> tuple[Stage, Place]:
        needed, own = stage.memory, widths.get(stage.result, 0) + extra
        own_lanes = lanes if stage.kernel == PLAIN_PYTHON else 0
        signals = len(stage.code.keywords) * max(features, 1) if stage.code else 0
        end = names.index(stage.parameters[-1].name) + 1 if stage.parameters else 0
        by_node = needed.per_node + needed.per_cue_and_node * cues
        return stage, Place(
            end - len(stage.parameters) if first == "" else names.index(first),
            end,
            *source,
            width=max(own, extra + room),
            own_width=own,
            by_row=stage.result.startswith("values") or extra > 0,
            memory_per_trial=max(needed.per_trial, own_lanes * own, signals),
            memory=needed.per_cue * cues + by_node * nodes + needed.other,
            lanes=own_lanes,
        )

    sticky = [stage for stage in stages if stage.result == "biases"]
    order = [placed(stages[0], "", (-1, 0, 0, False), first_row, 2 * slots * len(sticky))]
    order += [placed(x, x.shifts[0], (0, row, row + 1, True)) for row, x in enumerate(shifting)]
    end_row = order[0][1].width
    order += [placed(stage, "", (0, end_row - slots, end_row, True)) for stage in sticky]
    source = (0, first_row, end_row, stages[0].result.startswith("values"))
    scorer = next(index for index, stage in enumerate(stages) if stage.draw)
    for stage in stages[1 + len(sticky) : scorer + 1]:
        order.append(placed(stage, "", source))
        source = (len(order) - 1, 0, order[-1][1].width, order[-1][1].by_row)
    if seconds:  # it has the rule's lapses
        order.append(placed(stages[scorer + 1], "lapse", (0, len(shifting), first_row, True)))
    return order
