"""How the models are compiled."""

import os
from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[np.float64]
Bits = NDArray[np.uint64]
Function = TypeVar("Function", bound=Callable[..., object])

BLOCK = int(os.environ.get("VECTORISED_BLOCK", "256"))


def compiler(**options: object) -> Callable[[Function], Function]:
    decorate = cast(Callable[..., Callable[[Function], Function]], njit)
    return decorate(error_model="numpy", **options)


# Without Numba's runtime, passing an array touches no reference count.
kernel = compiler(fastmath=True, _nrt=False, forceinline=True)
# Reassociation would undo the argument reductions.
exactly = compiler(fastmath={"contract", "nnan", "nsz"}, _nrt=False, forceinline=True)


def columns(count: int) -> range:
    """The offsets of a block's columns."""
    return range(0, count * BLOCK, BLOCK)
