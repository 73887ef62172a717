"""Find the program that Make, CMake or Cargo has built, wherever the project puts it."""

import os
import stat
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.entries.languages import is_program
from referee.entries.recipe import BUILT, Recipe
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MAX_BOT_BYTES

# Build tools keep their own test programs in these.
_TOOLS_FOLDERS = ("CMakeFiles", "deps", "incremental")


def link_product(recipe: Recipe, folder: Path, original: Path) -> None:
    """Make `BUILT` a link to the program that the build made.

    The build may have left anything in `folder`, so no link is followed.
    """
    cwd = Path(os.path.realpath(folder / recipe.cwd))
    programs = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in _TOOLS_FOLDERS]
        for file in (Path(parent, name) for name in files):
            check_cancelled()
            if _is_new_program(file, original / file.relative_to(folder)):
                programs.append(file)
    link = cwd / BUILT
    if not programs or not cwd.is_relative_to(folder) or (link.is_dir() and not link.is_symlink()):
        raise BrokenBot(
            "its build made no program. Change the build so that it makes one by default, or add a bot.toml "
            "with a 'build' and a 'command'."
        )
    names = [name.lower() for name in recipe.products]
    main = os.fsencode(os.path.basename(recipe.script or ""))

    def rank(file: Path) -> tuple[int, bool, bool, Path]:
        name = file.stem.lower()
        # Unless it is stripped, a program lists the files that it was made from.
        has_main = len(programs) == 1 or b"\0" + main + b"\0" in file.read_bytes()
        position = names.index(name) if name in names else len(names)
        return position, not has_main, "test" in name, file

    if (program := min(programs, key=rank)) != link:
        link.unlink(missing_ok=True)
        PLATFORM.link(link, PLATFORM.with_slashes(os.path.relpath(program, cwd)), folder)


def _is_new_program(file: Path, before: Path) -> bool:
    details = file.lstat()
    runs = stat.S_IRUSR | stat.S_IXUSR
    if not stat.S_ISREG(details.st_mode) or details.st_mode & runs != runs or details.st_size > MAX_BOT_BYTES:
        return False
    if {".o", ".so", ".dylib"}.intersection(file.suffixes):
        return False
    return is_program(file) and not (
        os.path.isfile(before) and before.stat().st_mtime_ns == details.st_mtime_ns
    )
