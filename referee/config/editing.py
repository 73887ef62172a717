"""Change a setting in the config file itself, which stays the one place for settings."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from referee.config.file import load_config
from referee.config.model import Config
from referee.errors import BadInput


def edit_config(
    file: Path, keys: Sequence[str], change: Callable[[Config, Any], object], round: str | None = None
) -> bool:
    """Change one key, and tell whether its value is new. Comments and layout are kept.

    `change` is given the config and the old value, and returns the new value, or None to remove the key.
    `keys` leads to it from the top of the file, or from the section of the named `round`.
    """
    # Read first, so that a file with a mistake in it is left alone.
    config = load_config(file, submissions_may_be_missing=True, round=round)
    document = tomlkit.parse(file.read_bytes().decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"))
    table: Any = document
    if round is not None:
        table = table["rounds"][[each.round for each in config.rounds].index(config.round)]
    for key in keys[:-1]:
        if key not in table:
            table[key] = tomlkit.table()
        table = table[key]
    old = table.unwrap().get(keys[-1])
    if (value := change(config, old)) == old:
        return False
    if value is None:
        table.pop(keys[-1], None)
    else:
        table[keys[-1]] = value
    real = file.resolve()
    descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}-")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as draft:
            draft.write(document.as_string())
            draft.flush()
            os.fsync(descriptor)
        try:
            load_config(Path(name), submissions_may_be_missing=True, round=config.round)
        except BadInput as error:
            raise BadInput(str(error).replace(name, str(file))) from None
        shutil.copymode(real, name)
        os.replace(name, real)
    finally:
        Path(name).unlink(missing_ok=True)
    return True
