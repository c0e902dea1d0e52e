"""Fixed-width vectors for kernels. All of rcode's LLVM IR is in this package.

A vector lives in registers and takes Python's operators, element by element; a scalar operand
is converted to the vector's element type. Outside `shuffles` the IR names no instruction set,
so LLVM picks AVX-512, AVX2, NEON or scalar code. Each gives the same bits. Widths are constants.
"""

from typing import Any

from rcode.kernels.vector.elements import (
    convert,
    from_bits,
    full,
    lane,
    permute,
    sqrt,
    to_bits,
    total,
    view,
    where,
)
from rcode.kernels.vector.memory import (
    gather,
    gather_pairs,
    load,
    load_as,
    load_records,
    load_scalar_as,
    prefetch,
    store,
    store_records,
    take,
    transpose,
)
from rcode.kernels.vector.scalars import (
    count_ones,
    either,
    highest_one,
    is_read_only,
    lowest_one,
    rarely,
)

Vector = Any  # how kernels annotate a vector

__all__ = [
    "Vector",
    "convert",
    "count_ones",
    "either",
    "from_bits",
    "full",
    "gather",
    "gather_pairs",
    "highest_one",
    "is_read_only",
    "lane",
    "load",
    "load_as",
    "load_records",
    "load_scalar_as",
    "lowest_one",
    "permute",
    "prefetch",
    "rarely",
    "sqrt",
    "store",
    "store_records",
    "take",
    "to_bits",
    "total",
    "transpose",
    "view",
    "where",
]
