"""numba options, compile-time specialization and the disk cache."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Any further fastmath flag lets the compiler assume that NaN and infinity never occur.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no reference counting, so compiled code cannot allocate arrays
}
# numba invalidates a cached function only when its own file changes, not when a callee does.
_DIRECTORY = Path(__file__).parent
_COMPILED_MODULES = (
    *("compilation", "epoch", "layout", "rows", "rules", "scaling", "updates"),
    *("../averaging", "../losses"),
)
_SOURCE_DIGEST = sha256(
    b"".join((_DIRECTORY / f"{name}.py").read_bytes() for name in _COMPILED_MODULES)
).hexdigest()
_COMPILED_FUNCTIONS: dict[tuple[Any, ...], Any] = {}


def inline(function: FunctionT) -> FunctionT:
    """Make `function` callable from compiled code only, where it is inlined."""
    compiled: FunctionT = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(
        function
    )
    return compiled


def bind_constants(function: Any, **constants: Any) -> Any:
    """Return a copy of `function` in which `constants` replace the globals of the same names."""
    return FunctionType(function.__code__, function.__globals__ | constants)


def compile_function(function: Any, arguments: tuple[Any, ...], key: str = "") -> Any:
    """Compile `function` for the types of `arguments`, or load it from a cache.

    `key` must identify any bound constant that the types do not. The result does not check its
    arguments: they must have the dtypes and memory order of `arguments`.
    """
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)
    signature = tuple(map(_get_numba_type, arguments))
    cache_key = (function.__name__, key, signature)
    if cache_key not in _COMPILED_FUNCTIONS:
        digest = sha256(f"{cache_key}{_SOURCE_DIGEST}".encode()).hexdigest()
        function = bind_constants(function)
        function.__qualname__ = f"{function.__name__}_{digest[:20]}"  # names the cache files
        _COMPILED_FUNCTIONS[cache_key] = _load_or_compile(function, signature)
    return _COMPILED_FUNCTIONS[cache_key]


def _get_numba_type(value: Any) -> Any:
    """Return `numba.typeof(value)`, but ignore the flags of arrays that would add variants."""
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types([*map(_get_numba_type, value)], type(value))
    if isinstance(value, np.ndarray):
        return _get_array_type(value.dtype, value.ndim, "C" if value.flags.c_contiguous else "F")
    return numba.typeof(value)


@cache  # converting a structured dtype takes milliseconds
def _get_array_type(dtype: np.dtype[Any], ndim: int, layout: str) -> Any:
    return numba.types.Array(numba.from_dtype(dtype), ndim, layout)


def _load_or_compile(function: Any, signature: tuple[Any, ...]) -> Any:
    try:
        dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
        try:
            return dispatcher.compile(signature)
        except (EOFError, UnpicklingError):  # truncated cache file
            dispatcher.recompile()  # resets the cache index
            return dispatcher.compile(signature)
    except (RuntimeError, OSError):  # no writable cache directory
        return numba.njit(nogil=True, **_OPTIONS)(function).compile(signature)


def _define_prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    """Start loading the byte at `offset` in the memory of `array`. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        start = builder.bitcast(data, cgutils.voidptr_t)
        address = builder.gep(start, [context.cast(builder, values[1], offset, numba.intp)])
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        read_access, high_locality, data_cache = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, read_access, high_locality, data_cache])

    return numba.void(array, offset), generate


prefetch: Any = (lambda *_: None) if numba.config.DISABLE_JIT else intrinsic(_define_prefetch)
