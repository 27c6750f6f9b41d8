"""Loops that numpy cannot express, compiled by Numba. Import this late: it takes half a second."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from tastemap.records import Floats, Ints

Function = TypeVar("Function", bound=Callable[..., Any])

BUCKETS = 512
DROPPED_BITS = 18  # of a float32, which leaves five of its fraction


def compiled(function: Function) -> Function:
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return cast(Function, njit(**options)(function))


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
