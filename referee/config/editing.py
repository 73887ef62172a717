"""Change a setting in the config file itself, which stays the one place for settings."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import tomlkit

from referee.config.file import load_config
from referee.config.model import Config
from referee.errors import BadInput


def edit_config(file: Path, key: str, change: Callable[[Config], object]) -> None:
    """Set `key` to what `change` returns, or remove it for None. Comments and layout are kept."""
    # Read first, so that a file with a mistake in it is left alone.
    value = change(load_config(file, submissions_may_be_missing=True))
    document = tomlkit.parse(file.read_bytes().decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"))
    if value is None:
        document.pop(key, None)
    else:
        document[key] = value
    real = file.resolve()
    descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}-")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as draft:
            draft.write(document.as_string())
            draft.flush()
            os.fsync(descriptor)
        try:
            load_config(Path(name), submissions_may_be_missing=True)
        except BadInput as error:
            raise BadInput(str(error).replace(name, str(file))) from None
        shutil.copymode(real, name)
        os.replace(name, real)
    finally:
        Path(name).unlink(missing_ok=True)
