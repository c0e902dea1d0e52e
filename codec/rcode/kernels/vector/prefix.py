"""Prefix sums across the lanes of a vector."""

from typing import Any

from llvmlite import ir

from rcode.kernels.vector.kind import primitive, shuffle


@primitive
def running_total(_: Any, vector: Any) -> Any:
    """np.cumsum of floats. Each lane adds the lane 1, 2, 4... before it, alike on every CPU."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, width, distance = arguments[0], vector.width, 1
        while distance < width:
            earlier = range(width - distance, 2 * width - distance)
            sums = builder.fadd(sums, shuffle(builder, ir.Constant(sums.type, None), sums, earlier))
            distance *= 2
        return sums

    return vector(vector), emit
