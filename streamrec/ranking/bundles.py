"""Named arrays that a loop takes as one pointer.

Numba would inspect and unpack each array of a tuple on every call, and copy them all to every loop
that is called in turn. For the tables and the scratch space, that cost more than most loops do.
"""

from dataclasses import dataclass, fields
from functools import cache
from typing import Any
from zlib import crc32

import numba
import numpy as np
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

_WORDS = 3  # for each array: its address, and up to two lengths


class _BundleType(numba.types.Type):  # type: ignore[misc]
    def __init__(self, arrays: dict[str, Any]) -> None:
        self.arrays = arrays
        super().__init__(f"Bundle{crc32(str(arrays).encode())}")


@cache
def _type_of(*arrays: tuple[str, np.dtype[Any], int]) -> _BundleType:
    return _BundleType(
        {name: numba.types.Array(numba.from_dtype(kind), axes, "C") for name, kind, axes in arrays}
    )


@dataclass(frozen=True, eq=False)
class Bundle:
    """Subclasses are frozen data classes, whose fields are contiguous arrays of one or two axes."""

    def __post_init__(self) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        if not all(each.flags.carray and each.ndim in (1, 2) for each in arrays.values()):
            raise TypeError("a bundle's arrays are contiguous and writable, with one or two axes")
        words = np.array([(a.ctypes.data, *a.shape, 0)[:_WORDS] for a in arrays.values()], np.uintp)
        kind = _type_of(*((name, each.dtype, each.ndim) for name, each in arrays.items()))
        vars(self).update(_words=words, _address=words.ctypes.data, _numba_type_=kind)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must not keep the addresses."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


register_model(_BundleType)(models.OpaqueModel)


@unbox(_BundleType)  # type: ignore[untyped-decorator]
def _unbox(kind: _BundleType, bundle: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(bundle, "_address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _ArrayTypes(AttributeTemplate):  # type: ignore[misc]
    key = _BundleType

    def generic_resolve(self, kind: _BundleType, name: str) -> Any:
        return kind.arrays.get(name)


@lower_getattr_generic(_BundleType)  # type: ignore[untyped-decorator]
def _array(context: Any, builder: Any, kind: _BundleType, pointer: Any, name: str) -> Any:
    word, of = context.get_value_type(numba.intp), kind.arrays[name]
    words, first = builder.bitcast(pointer, word.as_pointer()), [*kind.arrays].index(name) * _WORDS
    address, *shape = (builder.load(builder.gep(words, [word(first + i)])) for i in range(_WORDS))
    for each in (address, *shape):  # so that they are read once, outside any loop
        each.set_metadata("invariant.load", builder.module.add_metadata([]))
    size = word(context.get_abi_sizeof(context.get_data_type(of.dtype)))
    array = context.make_array(of)(context, builder)
    context.populate_array(
        array,
        data=builder.inttoptr(address, array.data.type),
        shape=shape[: of.ndim],
        strides=[builder.mul(shape[1], size), size][-of.ndim :],
        itemsize=size,
        meminfo=None,
    )
    return array._getvalue()
