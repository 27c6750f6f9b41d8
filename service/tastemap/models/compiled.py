"""Loops that numpy cannot express, compiled by Numba."""

import threading
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from tastemap.records import Floats, Ints

FAST_MATH = {"reassoc", "contract", "arcp", "afn", "nsz"}  # not that numbers are all finite
CACHE_LINE = 64  # bytes
BUCKETS = 512
DROPPED_BITS = 18  # of a float32, which leaves five of its fraction

_SCRATCH, _NO_SLOTS = threading.local(), np.zeros(0, np.int32)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    options: dict[str, Any] = {"nogil": True, "fastmath": FAST_MATH, "error_model": "numpy"}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return cast(Function, njit(**options)(function))


def scratch(size: int) -> Ints:
    """This thread's zeros, at least so many. A kernel that writes in them must clear them again."""
    if len(slots := getattr(_SCRATCH, "slots", _NO_SLOTS)) < size:
        slots = _SCRATCH.slots = np.zeros(size, np.int32)
    return slots


@compiled
def largest(values: Floats, count: int) -> Ints:
    """The places of the largest values above 0, in falling order to within 3%: a counting sort."""
    bits, top = values.view(np.int32), 0
    for each in bits:
        top = max(top, each >> DROPPED_BITS)
    starts = np.zeros(BUCKETS + 1, np.int32)
    for each in bits:
        if each > 0:
            starts[min(top - (each >> DROPPED_BITS), BUCKETS - 1) + 1] += 1
    for bucket in range(BUCKETS):
        starts[bucket + 1] += starts[bucket]
    places = np.zeros(min(count, starts[BUCKETS]), np.int32)
    for place, each in enumerate(bits):
        bucket = min(top - (each >> DROPPED_BITS), BUCKETS - 1)
        if each > 0 and starts[bucket] < count:
            places[starts[bucket]] = place
            starts[bucket] += 1
    return places


@intrinsic
def _prefetch(_: object, address: types.Integer) -> Any:
    def generate(context: Any, builder: Any, signature: object, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_read_from_l2 = [number(0), number(2), number(1)]
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *to_read_from_l2])

    return types.void(address), generate


@compiled
def fetch_row(table: np.ndarray, row: int, width: int) -> None:
    """Asks memory for the start of a row, so that it is in the cache when its turn comes."""
    fetch_from(table, row * table.shape[1], width)


@compiled
def fetch_from(array: np.ndarray, first: int, count: int) -> None:
    """The same for a run of entries, as they lie in memory. It may pass the array's end."""
    start = array.ctypes.data + np.uintp(first * array.itemsize)
    for offset in range(0, count * array.itemsize + CACHE_LINE - 1, CACHE_LINE):
        _prefetch(start + np.uintp(offset))  # type: ignore[call-arg]
