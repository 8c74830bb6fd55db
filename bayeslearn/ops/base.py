"""What all of the package's Ops share."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key

from bayeslearn.engine.jit import source_hash


class KernelOp(Op):
    """Runs one Numba function, natively under the Numba backend and from Python otherwise.

    A subclass names the ranks of its float outputs, and how many of its first inputs and first
    outputs derivatives pass through. Later inputs are data; later outputs serve the pullback.
    """

    __props__: tuple[str, ...] = ()
    output_ranks: tuple[int, ...]
    differentiable_inputs = 0
    differentiable_outputs = 0

    def kernel(self) -> Callable:
        raise NotImplementedError

    def cache_key(self) -> str:
        """What the compiled code depends on, beside its module and the kernels it imports."""
        return ""

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        raise NotImplementedError(f"{self} has first derivatives only")

    def outputs(self, *inputs: Any) -> list:
        return self.make_node(*inputs).outputs

    def make_node(self, *inputs: Any) -> Apply:
        outputs = [pt.tensor(dtype="float64", shape=(None,) * rank) for rank in self.output_ranks]
        return Apply(self, [pt.as_tensor(x) for x in inputs], outputs)

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        results = self.kernel()(*inputs)  # a lone output is bare, as the Numba backend expects
        values = results if len(output_storage) > 1 else [results]
        for storage, value in zip(output_storage, values, strict=True):
            storage[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        limit = self.differentiable_inputs or len(node.inputs)
        return [[i < limit] * len(node.outputs) for i in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        used = [not isinstance(cotangent.type, DisconnectedType) for cotangent in cotangents]
        if any(used[self.differentiable_outputs :]):
            raise NotImplementedError(f"{self} has first derivatives only")
        filled = [
            cotangents[i] if used[i] else pt.zeros_like(outputs[i])
            for i in range(self.differentiable_outputs)
        ]
        derivatives = self.chain_rule(list(inputs), list(outputs), filled)
        return [*derivatives, *(disconnected_type() for _ in inputs[len(derivatives) :])]


@register_funcify_and_cache_key(KernelOp)
def _funcify(op: KernelOp, node: Apply, **kwargs: Any) -> tuple[Callable, str]:
    # PyTensor's disk cache never looks at code, so the key has to.
    key = f"{type(op).__name__}{source_hash(Path(inspect.getfile(type(op))))}{op.cache_key()}"
    return op.kernel(), hashlib.sha256(key.encode()).hexdigest()
