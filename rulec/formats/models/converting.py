"""From a model's trees to a Spec, with the options and the pipeline that all libraries share."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import NamedTuple, TypedDict

from rulec.formats.models.ensembles import Ensemble, as_steps
from rulec.formats.models.splits import (
    Tree,
    damage_refused,
    grow,
    input_names,
    model_value,
    number_inputs,
)
from rulec.formats.models.wrappers import NamedStep
from rulec.formats.read.assembling import assemble, excerpt
from rulec.spec.conditions import Condition
from rulec.spec.model import DEFAULT_OUTPUT, Assume, CatchAll, Decision, Node
from rulec.spec.steps import Policy
from rulec.spec.types import Kind, Value, Variable
from rulec.support.errors import OptionError


class ModelKeywords(TypedDict, total=False):
    """docs/importing.md explains each."""

    tree: int
    iterations: int
    feature_names: Sequence[str]
    class_names: Sequence[str]
    target: str
    integers: Collection[str]
    categories: Mapping[str, Sequence[object]]
    float32: bool
    blanks: bool


class _Grown(NamedTuple):
    inputs: list[Variable]
    assumptions: list[Condition]
    catch_all: CatchAll | None
    trees: list[tuple[Node, ...]]


class Conversion:
    """A reader declares the model's `features`, states its trees on them, and asks for the spec."""

    def __init__(
        self, steps: Sequence[NamedStep], options: ModelKeywords, omitted_is_blank: bool = False
    ) -> None:
        """`omitted_is_blank` says how the model reads the zeros that a sparse row leaves out."""
        self.options, self._probe = options, None
        self.notes: list[str] = []
        if steps:
            from rulec.formats.models.pipelines.probing import Probe

            if "categories" in options:
                raise OptionError("categories is for a model without a pipeline")
            with damage_refused("scikit-learn"):
                self._probe = Probe(steps, options.get("float32", False))
        self.is_sparse = self._probe is not None and self._probe.is_sparse
        self._zero_is_blank = omitted_is_blank and self.is_sparse

    def features(
        self, own: Sequence[str] | None, kinds: Sequence[Kind], takes_blanks: bool = True
    ) -> list[Variable]:
        """The columns that the model itself sees, all as numbers."""
        if self._probe:
            return number_inputs(input_names(own, None, len(kinds)), kinds, (), takes_blanks)
        return self._inputs(own, kinds, takes_blanks)

    def _inputs(
        self, own: Sequence[str] | None, kinds: Sequence[Kind], takes_blanks: bool = True
    ) -> list[Variable]:
        names = input_names(own, self.options.get("feature_names"), len(kinds))
        blanks = takes_blanks and self.options.get("blanks", True)
        return number_inputs(names, kinds, self.options.get("integers", ()), blanks)

    def given_labels(self, features: Sequence[Variable]) -> dict[int, Sequence[object]]:
        """The labels that the user gave for some features, in the order of their codes."""
        places = {each.name: place for place, each in enumerate(features)}
        categories = self.options.get("categories", {})
        for name in sorted(categories.keys() - places.keys()):
            raise OptionError(f"the model has no input named {excerpt(name)} to give labels")
        return {places[name]: labels for name, labels in categories.items()}

    def classes(self, own: Sequence[object]) -> list[Value]:
        """The model's classes, by the names that the user gave. A regression has none."""
        given = self.options.get("class_names")
        if given is None:
            return list(map(model_value, own))
        if not own:
            raise OptionError("class_names is for a model that predicts classes")
        if not len(set(given)) == len(given) == len(own):
            raise OptionError(f"class_names must be {len(own)} different names")
        return list(given)

    def rounds(self, held: int, used: int | None = None) -> int:
        """How many rounds of boosting count, of those that the model holds."""
        rounds = self.options.get("iterations", used or held)
        if not (isinstance(rounds, Integral) and 0 < rounds <= held):
            raise OptionError(f"iterations must be from 1 to {held}, not {rounds!r}")
        if rounds < held:
            self.notes.append(f"These are the first {rounds:,} of its {held:,} rounds of boosting.")
        return rounds

    def wants_one_tree(self, model: object, trees: int) -> bool:
        """A file of a single tree is read as that tree, unless an option is about the whole."""
        if "tree" in self.options:
            return True
        if (
            not isinstance(model, Path)
            or trees > 1
            or {"iterations", "class_names"} & {*self.options}
        ):
            return False
        self.notes.append("For the model's prediction, not its one tree, give --iterations 1.")
        return True

    def one_tree(
        self, features: Sequence[Variable], tree: Tree, outputs: Sequence[Variable]
    ) -> Decision:
        inputs, assumptions, catch_all, (nodes,) = self._grown(features, [tree])
        spec = assemble(nodes, inputs, outputs, assumptions=assumptions, notes=self.notes)
        return replace(spec, catch_all=catch_all)

    def whole(self, features: Sequence[Variable], ensemble: Ensemble) -> Policy:
        trees = [tree for each in ensemble.sums for tree in each.trees]
        inputs, assumptions, catch_all, grown = self._grown(features, trees)
        assemble((), inputs, ())  # which checks their names
        policy = as_steps(inputs, ensemble, grown, self.options.get("target", DEFAULT_OUTPUT))
        assumed = tuple(map(Assume, assumptions))
        return replace(policy, assumptions=assumed, catch_all=catch_all, header=tuple(self.notes))

    def _grown(self, features: Sequence[Variable], trees: Sequence[Tree]) -> _Grown:
        inputs, assumptions, unused = list(features), [], set[int]()
        if probe := self._probe:
            from rulec.formats.models.pipelines.undoing import Undoing

            kind = Kind.FLOAT32 if self.options.get("float32") else Kind.REAL
            plain = self._inputs(probe.names, [kind] * len(probe.sources))
            undoing = Undoing(probe, features, plain, self._zero_is_blank)
            inputs, assumptions, trees = undoing.inputs, undoing.assumptions, undoing.trees(trees)
            unused = set() if probe.names is None else undoing.unused  # an array needs each place
        kept = [each for place, each in enumerate(inputs) if place not in unused]
        # The statement widens every input, so it is made only where that changes no type.
        to_else = all(each.type.missing and each.type.kind is not Kind.LABELS for each in kept)
        grown = [grow(inputs, tree, to_else) for tree in trees]
        return _Grown(kept, assumptions, CatchAll() if to_else else None, grown)
