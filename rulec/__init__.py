"""Decision trees as source code: write them, prove them, learn them, run them anywhere."""

import lazy_loader

from rulec import views
from rulec.support.errors import import_extra

# No job pays for another's libraries. The names are in `__init__.pyi`.
_load, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "estimators"]
views.install()


def __getattr__(name: str) -> object:
    if name in _names and name.startswith(("plot_", "report")):
        import_extra("matplotlib", "plot")
    globals()[name] = found = _load(name)
    return found
