"""The three kinds of failure, as in core/diagnostic.h."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple


class Position(NamedTuple):
    """Lines and columns count from 1, columns in code points; 0 means unknown."""

    file: str = ""
    line: int = 0
    column: int = 0

    @classmethod
    def from_json(cls, value: dict[str, Any] | None) -> Position:
        value = value or {}
        return cls(value.get("file") or "", value.get("line") or 0, value.get("column") or 0)

    def to_json(self) -> dict[str, Any]:
        return {"file": self.file or None, "line": self.line or None, "column": self.column or None}


NOWHERE = Position()


def diagnostic(
    severity: str, code: str, message: str, position: Position = NOWHERE, callers: Sequence[Position] = ()
) -> dict[str, Any]:
    stack = [caller.to_json() for caller in callers]
    return {"severity": severity, "code": code, "message": message, **position.to_json(), "callers": stack}


class Failure(BaseException):
    """Not an Exception, so that no handler in a compiler or in the user's code takes it for one of its own."""

    status = 4

    def __init__(self, code: str, message: str, position: Position = NOWHERE, callers: Sequence[Position] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.position = position
        self.callers = list(callers)

    def to_json(self) -> dict[str, Any]:
        return {"status": self.status, **diagnostic("error", self.code, self.message, self.position, self.callers)}


class InputError(Failure):
    """The user's file is wrong, or uses something unsupported."""

    status = 2


class MachineError(Failure):
    """The machine lacks something. The message gives the cure."""

    status = 3


class InternalError(Failure):
    def __init__(self, message: str) -> None:
        super().__init__("internal", message)


class UnknownValueError(InputError):
    """Something needs a value that only PyTorch or a GPU could give, or that a failed statement was to set."""

    def __init__(self, message: str, position: Position = NOWHERE, callers: Sequence[Position] = ()) -> None:
        super().__init__("unknown-value", message, position, callers)
