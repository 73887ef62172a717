"""Read the range of a setting from its struct, where it is stated once as `msgspec.Meta`."""

from typing import Any, get_type_hints

import msgspec


def bounds(struct: type[msgspec.Struct], field: str) -> tuple[Any, Any]:
    """Return the lowest and the highest value allowed."""
    (meta,) = get_type_hints(struct, include_extras=True)[field].__metadata__
    return meta.ge, meta.le
