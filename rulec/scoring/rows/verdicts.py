"""What scoring a table leaves, whatever the spec: the rows with no answer, and why."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from rulec.data.convert.cells import Array
from rulec.scoring.rows.fallen import Fallen
from rulec.scoring.rows.inputs import Inputs
from rulec.scoring.rows.refusals import EXAMPLES, no_answer


@dataclass
class Verdicts(ABC):
    inputs: Inputs
    refused: Array  # the rows that have no answer

    @abstractmethod
    def reasons(self, rows: Array) -> list[str]: ...

    @abstractmethod
    def fallen(self) -> Fallen:
        """The rows with a blank or a new label that `else` took."""

    def examples(self) -> list[str]:
        rows, table = self.refused[:EXAMPLES], self.inputs.table
        source = f"{table.source}, " if table.source else ""
        reasons = zip(rows, self.reasons(rows), strict=True)
        return [f"{source}{table.place(row)}: {reason}" for row, reason in reasons]

    def require_answers(self) -> None:
        if len(self.refused):
            raise no_answer(len(self.refused), len(self.inputs.table), self.examples())
