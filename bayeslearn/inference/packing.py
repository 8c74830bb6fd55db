"""Coded trials as the arrays that kernels read."""

import numpy as np

from bayeslearn.catalogue.model import Model
from bayeslearn.data.coded import CodedTrials, Scale
from bayeslearn.engine import interface
from bayeslearn.errors import InputError


def pack_columns(trials: CodedTrials) -> np.ndarray:
    columns = np.empty((8, len(trials)))
    columns[interface.POSITION] = trials.position
    columns[interface.OUTCOME] = trials.outcome
    columns[interface.RESPONSE] = trials.response
    if trials.scale:
        columns[interface.RESPONSE] = np.rint(
            (trials.response - trials.scale.low) / trials.scale.step
        )
    columns[interface.REWARD] = trials.reward
    columns[interface.TIME] = trials.time
    columns[interface.STATUS] = trials.status
    columns[interface.BLOCK] = np.nan_to_num(trials.block, nan=1.0)
    columns[interface.STRENGTH] = cue_strength(trials.probability)
    return columns


def cue_strength(probability: np.ndarray) -> np.ndarray:
    """±2 for strong cues and ±1 for weak ones, signed towards A; 0 for an even chance.

    A cue is strong if its |P(A) - 0.5| is in the upper half of the range of those in the data.
    """
    lean = np.nan_to_num(probability - 0.5).round(9)
    sizes = np.abs(lean[lean != 0])
    threshold = (sizes.min() + sizes.max()) / 2 if sizes.size else np.inf
    return np.sign(lean) * (1 + (np.abs(lean) >= threshold - 1e-9))


def pack_settings(trials: CodedTrials) -> np.ndarray:
    scale = trials.scale or Scale()
    return np.array([len(trials.cue_labels), scale.low, scale.step])


def round_step(model: Model, scale: Scale) -> float:
    """The spacing of round numbers: the power of ten nearest to a tenth of the scale."""
    return model.round_to or 10.0 ** round(np.log10((scale.high - scale.low) / 10))


def rounding_matrix(model: Model, scale: Scale | None) -> np.ndarray:
    """[r, j]: the share of node j that goes to node r when rounded. Ties are split."""
    if scale is None:
        return np.ones((1, 1))
    if model.constants.get("rounding", 0) == 0 and "rounding" not in model.parameters():
        return np.eye(scale.points)
    step = round_step(model, scale)
    multiples = scale.values / step
    is_round = np.isclose(multiples, np.rint(multiples), rtol=0, atol=1e-9)
    if not 2 <= is_round.sum() < scale.points:
        raise InputError(
            f"{model.name}: {is_round.sum()} of the scale's {scale.points} responses are multiples "
            f"of {step:g}, so rounding means nothing. Set round_to, or leave rounding out."
        )
    nodes = np.arange(scale.points)
    distance = np.where(is_round[:, None], np.abs(nodes[:, None] - nodes), np.inf)
    nearest = distance == distance.min(axis=0)
    return nearest / nearest.sum(axis=0)


def check_needs(model: Model, trials: CodedTrials) -> None:
    """Refuse trials that lack a column which the model reads."""
    for role in (*model.learner.needs, *model.needs):
        missing = np.isnan(getattr(trials, role))
        if missing.all():
            raise InputError(
                f"{trials.source} has no {role} column, which {model.name} needs. "
                f"Add one, or name it with --column {role}=HEADER."
            )
        if role in ("block", "probability") and (missing & trials.scored).any():
            row = trials.place(int((missing & trials.scored).argmax()))
            raise InputError(f"{trials.source}: {model.name} needs a {role}, but {row} has none.")
