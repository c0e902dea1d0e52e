"""The vector type and its operators."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

INDEX = ir.IntType(32)
primitive = intrinsic(prefer_literal=True)


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"vector({dtype} x {width})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    indices = list(order)
    mask = ir.Constant(ir.VectorType(INDEX, len(indices)), indices)
    return builder.shuffle_vector(first, second, mask)


def assemble(builder: Any, elements: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(elements[0].type, len(elements)), ir.Undefined)
    for lane, element in enumerate(elements):
        vector = builder.insert_element(vector, element, INDEX(lane))
    return vector


def as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    single = assemble(builder, [context.cast(builder, value, given, wanted.dtype)])
    return shuffle(builder, single, single, [0] * wanted.width)


def common(*operands: Any) -> VectorType | None:
    """The one vector type among the operands. Mixing element types needs `convert`."""
    vectors = {operand for operand in operands if isinstance(operand, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _define(functions: list[Callable], methods: tuple[str, str, str], relation: str = "") -> None:
    """Give vectors an operator, from the IRBuilder methods for float, signed and unsigned."""

    def result(left: Any, right: Any) -> Any:
        vector = common(left, right)
        return VectorType(types.boolean, vector.width) if vector and relation else vector

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector: Any = common(*signature.args)
        operands = [
            as_vector(context, builder, value, given, vector)
            for value, given in zip(arguments, signature.args, strict=True)
        ]
        is_float = isinstance(vector.dtype, types.Float)
        method = methods[0 if is_float else 1 if getattr(vector.dtype, "signed", False) else 2]
        return getattr(builder, method)(*[relation] * bool(relation), *operands)

    for function in functions:
        type_callable(function)(lambda context: result)
        lower_builtin(function, VectorType, VectorType)(emit)
        lower_builtin(function, VectorType, types.Number)(emit)
        lower_builtin(function, types.Number, VectorType)(emit)


_define([operator.add, operator.iadd], ("fadd", "add", "add"))
_define([operator.sub, operator.isub], ("fsub", "sub", "sub"))
_define([operator.mul, operator.imul], ("fmul", "mul", "mul"))
_define([operator.truediv, operator.itruediv], ("fdiv", "", ""))
_define([operator.and_], ("", "and_", "and_"))
_define([operator.or_], ("", "or_", "or_"))
_define([operator.xor], ("", "xor", "xor"))
_define([operator.lshift], ("", "shl", "shl"))
_define([operator.rshift], ("", "ashr", "lshr"))
for _name, _relation in {"lt": "<", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define([getattr(operator, _name)], ("fcmp_ordered", "icmp_signed", "icmp_unsigned"), _relation)
