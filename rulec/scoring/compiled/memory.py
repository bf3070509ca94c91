"""Two things that a kernel needs and numba lacks. Both also run uncompiled."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from rulec.support.compiling import before_compiling


def pointer(address: int, dtype: Any, skipped: int) -> Any:
    """Columns come by address, so that no mix of dtypes and layouts needs compiling afresh."""
    item = np.ctypeslib.as_ctypes_type(dtype)
    return ctypes.cast(int(address + skipped * ctypes.sizeof(item)), ctypes.POINTER(item))


def prefetch(address: int) -> None:
    """Ask for the cache line at an address, without waiting. A bad address does no harm."""


@before_compiling
def _teach_numba() -> None:
    import numba
    from llvmlite import ir
    from numba.extending import intrinsic, overload

    @intrinsic  # type: ignore[untyped-decorator]
    def _cast(typing: Any, address: Any, dtype: Any, skipped: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            start = builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))
            return builder.gep(start, [arguments[2]])

        return numba.types.CPointer(dtype.dtype)(numba.int64, dtype, numba.int64), emit

    @intrinsic  # type: ignore[untyped-decorator]
    def _hint(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            place, word = context.get_value_type(numba.types.voidptr), ir.IntType(32)
            form = ir.FunctionType(ir.VoidType(), [place, word, word, word])
            function = builder.module.declare_intrinsic("llvm.prefetch", [place], form)
            to_read, to_keep, as_data = word(0), word(3), word(1)
            builder.call(
                function, [builder.inttoptr(arguments[0], place), to_read, to_keep, as_data]
            )
            return context.get_dummy_value()

        return numba.none(numba.int64), emit

    overload(pointer)(lambda a, b, c: lambda a, b, c: _cast(a, b, c))
    overload(prefetch)(lambda address: lambda address: _hint(address))
