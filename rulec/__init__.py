"""Decision trees as source code: write them, prove them, learn them, run them anywhere."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulec.spec.findings import Finding, SpecError
from rulec.spec.model import Spec
from rulec.support.errors import (
    DataError,
    FormatError,
    LimitError,
    NoAnswerError,
    OptionError,
    RulecError,
    UndecidedError,
    import_extra,
)

if TYPE_CHECKING:
    from rulec.analysis.evaluating import evaluate
    from rulec.analysis.explaining import explain
    from rulec.analysis.refitting import refit
    from rulec.analysis.regions import regions
    from rulec.analysis.swaps import swap_sets
    from rulec.formats.exporting import export
    from rulec.formats.importing import from_model, import_file
    from rulec.language.formatter import format_text
    from rulec.language.parser import load, parse
    from rulec.learner.candidates import splits
    from rulec.learner.learning import fit, learn
    from rulec.learner.pruning.saved import prune, pruning_path
    from rulec.pictures.fitting import plot_depths, plot_pruning
    from rulec.pictures.html.report import report
    from rulec.pictures.regions.plotting import plot_diff, plot_regions
    from rulec.pictures.tree.plotting import plot_tree
    from rulec.scoring.files import predict_file
    from rulec.scoring.predicting import assign, predict, predict_proba
    from rulec.verifier.check.checking import check
    from rulec.verifier.diff.diffing import diff
    from rulec.verifier.simplify.simplifying import simplify

__all__ = [
    "DataError",
    "Finding",
    "FormatError",
    "LimitError",
    "NoAnswerError",
    "OptionError",
    "RulecError",
    "Spec",
    "SpecError",
    "UndecidedError",
    "assign",
    "check",
    "diff",
    "evaluate",
    "explain",
    "export",
    "fit",
    "format_text",
    "from_model",
    "import_file",
    "learn",
    "load",
    "parse",
    "plot_depths",
    "plot_diff",
    "plot_pruning",
    "plot_regions",
    "plot_tree",
    "predict",
    "predict_file",
    "predict_proba",
    "prune",
    "pruning_path",
    "refit",
    "regions",
    "report",
    "simplify",
    "splits",
    "swap_sets",
]

# Each name loads its module on first use, so that no job pays for another's libraries.
_HOMES = {
    "parse": "language.parser",
    "load": "language.parser",
    "format_text": "language.formatter",
    "check": "verifier.check.checking",
    "diff": "verifier.diff.diffing",
    "simplify": "verifier.simplify.simplifying",
    "predict": "scoring.predicting",
    "predict_proba": "scoring.predicting",
    "predict_file": "scoring.files",
    "assign": "scoring.predicting",
    "learn": "learner.learning",
    "fit": "learner.learning",
    "splits": "learner.candidates",
    "prune": "learner.pruning.saved",
    "pruning_path": "learner.pruning.saved",
    "regions": "analysis.regions",
    "explain": "analysis.explaining",
    "evaluate": "analysis.evaluating",
    "refit": "analysis.refitting",
    "swap_sets": "analysis.swaps",
    "import_file": "formats.importing",
    "from_model": "formats.importing",
    "export": "formats.exporting",
    "plot_tree": "pictures.tree.plotting",
    "plot_regions": "pictures.regions.plotting",
    "plot_diff": "pictures.regions.plotting",
    "plot_pruning": "pictures.fitting",
    "plot_depths": "pictures.fitting",
    "report": "pictures.html.report",
}


def __dir__() -> list[str]:
    return [*__all__, "estimators"]


def __getattr__(name: str) -> Any:
    if name == "estimators":
        return import_module("rulec.estimators")
    if name not in _HOMES:
        raise AttributeError(f"module 'rulec' has no attribute {name!r}")
    if _HOMES[name].startswith("pictures."):
        import_extra("matplotlib", "plot")
    globals()[name] = found = getattr(import_module(f"rulec.{_HOMES[name]}"), name)
    return found
