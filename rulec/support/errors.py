"""Everything that rulec raises on bad input. Each class knows its exit status."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType


class RulecError(Exception):
    """Unusable input or usage. The message names the place and the cause."""

    exit_status = 2


class DataError(RulecError, ValueError):
    """Data that cannot be read, or that does not suit the job."""


class OptionError(RulecError, ValueError):
    """An argument or option that makes no sense."""


class FormatError(RulecError, ValueError):
    """A foreign file or model that cannot be imported, or a spec that a format cannot hold."""


class LimitError(RulecError):
    """Input past one of the limits in `rulec.support.limits`."""


class NoAnswerError(RulecError, ValueError):
    """The input was understood and the answer is no, as for a row that no leaf takes."""

    exit_status = 1


class UndecidedError(RulecError):
    """The work limit ran out before the question was settled."""

    exit_status = 3


class OutOfReachError(UndecidedError):
    """A question that more work would not settle."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


class MissingExtraError(RulecError, ImportError):
    """A feature needs an optional library."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {module.partition('.')[0]}; "
            f'in your copy of rulec, run: pip install ".[{extra}]"'
        ) from error
