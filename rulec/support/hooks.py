"""The views of a result that are made by a package above the result's own.

Python and Jupyter ask the object itself for its text, its HTML and its pickle. So that no import
points upwards, the object calls a hook, which `rulec.views` fills in when rulec is imported.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

text: Callable[[Any], str]
html: Callable[[Any], str]
pickled: Callable[[Any], tuple[Callable[..., object], tuple[str, ...]]]
