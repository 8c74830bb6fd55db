"""What every learner, readout and response kernel is given, and how the engine calls one.

A model is a chain of stages. Each has a forward pass, which turns the previous stage's result
into its own, and a pullback, which carries derivatives the other way. The last stage returns log
probabilities and their derivatives in one pass. All share the signature `(Sequence, Buffers)`, so
the engine calls them by address: it is compiled once, and so is each stage.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bayeslearn.engine.jit import view

# Rows of the `columns` matrix that holds a whole experiment.
POSITION, OUTCOME, RESPONSE, REWARD, TIME, STATUS, BLOCK, STRENGTH = range(8)
# Entries of the `settings` vector.
N_CUES, SCALE_LOW, SCALE_STEP = range(3)


class Sequence(NamedTuple):
    """Consecutive trials, starting at the beginning of a run."""

    cues: np.ndarray  # (trial, slot); -1 in empty slots
    position: np.ndarray  # counts a run's trials from 1
    outcome: np.ndarray  # ±1 or a value on the scale; NaN for none
    response: np.ndarray  # ±1 or the index of a node; NaN for none
    reward: np.ndarray
    time: np.ndarray
    status: np.ndarray
    block: np.ndarray
    strength: np.ndarray  # ±2 for a strong cue and ±1 for a weak one, signed towards A
    n_cues: int
    scale_low: float
    scale_step: float
    rounding: np.ndarray  # [r, j]: the share of node j that is reported as r by one who rounds
    initial: np.ndarray  # (cue and context, node) starting weights; empty for zeros


class Buffers(NamedTuple):
    """One stage's inputs and outputs. `d_x` is the derivative of the log-likelihood by x."""

    parameters: np.ndarray  # (parameter, trial), on the natural scale; never written to
    source: np.ndarray  # (trial, width): the previous stage's result
    result: np.ndarray  # (trial, width)
    memory: np.ndarray  # kept between the forward pass and the pullback
    d_parameters: np.ndarray
    d_source: np.ndarray
    d_result: np.ndarray


_vector, _matrix = types.float64[::1], types.float64[:, ::1]
STAGE_ARGUMENTS = (
    types.NamedTuple(
        [types.int64[:, ::1], *[_vector] * 8, types.int64, *[types.float64] * 2, _matrix, _matrix],
        Sequence,
    ),
    types.NamedTuple([*[_matrix] * 3, _vector, *[_matrix] * 3], Buffers),
)


@view
def sequence(
    cues: np.ndarray,
    columns: np.ndarray,
    settings: np.ndarray,
    rounding: np.ndarray,
    initial: np.ndarray,
    start: int,
    stop: int,
) -> Sequence:
    """Trials `start` to `stop` of an experiment."""
    return Sequence(
        cues[start:stop],
        columns[POSITION][start:stop],
        columns[OUTCOME][start:stop],
        columns[RESPONSE][start:stop],
        columns[REWARD][start:stop],
        columns[TIME][start:stop],
        columns[STATUS][start:stop],
        columns[BLOCK][start:stop],
        columns[STRENGTH][start:stop],
        int(settings[N_CUES]),
        settings[SCALE_LOW],
        settings[SCALE_STEP],
        rounding,
        initial,
    )


def address(kernel: numba.core.dispatcher.Dispatcher) -> int:
    """Where a stage kernel's machine code lies in this process. Compiles or loads it."""
    kernel.compile(STAGE_ARGUMENTS)
    compiled: Any = kernel.overloads[STAGE_ARGUMENTS]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _call_stage(typing_context: Any, where: Any, trials: Any, buffers: Any) -> Any:
    """Call the stage kernel at an address."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = context.call_conv.get_function_type(types.none, STAGE_ARGUMENTS)
        function = builder.inttoptr(arguments[0], ir.PointerType(function_type))
        status, _ = context.call_conv.call_function(
            builder, function, types.none, STAGE_ARGUMENTS, arguments[1:]
        )
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.int64, *STAGE_ARGUMENTS), lower


call_stage: Any = intrinsic(_call_stage)
