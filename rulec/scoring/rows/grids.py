"""Whether a float stands for a value of an `integer` or `decimal(n)` input.

0.1 + 0.2 stands for 0.3, but 0.31 does not. Distances here are in steps of the grid.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rulec.geometry.scales import MOST_NOISE, NOISE, RELATIVE_NOISE
from rulec.spec.types import Kind, Type

SINGLE_NOISE = 2.0**-22


def steps_in_one(type: Type) -> int:
    """100 for `decimal(2)`; 0 for a type that takes any number."""
    strict = type.kind in (Kind.INTEGER, Kind.DECIMAL) and type.rounding is None
    return 10**type.places if strict else 0


def off_grid(values: Any, steps: float, single: bool) -> Any:
    """For a float64 or an array of them; `single` says that they were held as float32."""
    scaled = np.abs(values * steps)
    noise = (scaled + 1) * SINGLE_NOISE if single else scaled * RELATIVE_NOISE + NOISE
    # A large decimal's own nearest float may lie further from it than any noise.
    nearest = scaled * (2.0**-24 if single else 2.0**-52) * (steps > 1)
    return np.abs(scaled - np.rint(scaled)) > np.maximum(np.minimum(noise, MOST_NOISE), nearest)
