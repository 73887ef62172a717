"""Notice when only a part of a starter was handed in."""

from pathlib import Path

from referee.entries.archive import is_clutter
from referee.entries.source import samples_folder
from referee.runtime.language_table import BY_SUFFIX

_MOST_BYTES = 100_000


def missing_starter_files(folder: Path) -> list[str]:
    """Return the files that `folder` lacks, if it holds a starter without its main file or strategy."""
    code = [file for file in folder.rglob("*") if file.suffix in BY_SUFFIX and file.is_file()]
    for starter in sorted((samples_folder() / "starters").iterdir()):
        files = (file.relative_to(starter) for file in starter.rglob("*.*"))
        names = {file.name for file in files if not any(map(is_clutter, file.parts))}
        if not code or not names.issuperset(file.name for file in code):
            continue
        missing = sorted(name for name in names if not any(folder.rglob(name)))
        lacks_half = any(Path(name).stem.lower() in ("main", "program", "strategy") for name in missing)
        # Anybody may call a file main.py, so that alone is no sign of a starter.
        return missing if lacks_half and any(map(_mentions_strategy, code)) else []
    return []


def missing_files_hint(missing: list[str]) -> str:
    verb = "is" if len(missing) == 1 else "are"
    return f"It looks like a starter, but {', '.join(missing)} {verb} missing. Hand in the whole folder."


def _mentions_strategy(file: Path) -> bool:
    with file.open("rb") as stream:
        text = stream.read(_MOST_BYTES).lower()
    signs = (f"strategy{file.suffix}", "from strategy", "import strategy")
    return file.stem.lower() == "strategy" or any(sign.encode() in text for sign in signs)
