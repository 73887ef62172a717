"""Say why an entrant or the host cannot have what they asked for."""

from typing import Literal, TypeAlias

from referee.errors import BadInput

ErrorKind: TypeAlias = Literal[
    "unknown", "forbidden", "absent", "conflict", "closed", "too large", "too many", "busy"
]


class Refusal(BadInput):
    """A `Refusal` has a message that may be shown to whoever asked."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
