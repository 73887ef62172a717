"""Pack the running release as a wheel, with no build tool and no network."""

import base64
import functools
import hashlib
import io
import tomllib
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from referee.entries.archive import is_clutter

_PACKAGE = Path(__file__).resolve().parent.parent
_WHEEL = b"Wheel-Version: 1.0\nGenerator: referee\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@functools.cache
def wheel_name() -> str:
    return f"referee-{metadata.version('referee')}-py3-none-any.whl"


@functools.cache
def own_wheel() -> bytes:
    installed = metadata.distribution("referee")
    info = f"referee-{installed.version}.dist-info"
    files = {place: file.read_bytes() for place, file in sorted(_package_files())}
    for name in ("METADATA", "entry_points.txt", "licenses/docs/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL
    record = [f'"{place}",sha256={_digest(data)},{len(data)}\n' for place, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for place, data in files.items():
            member = zipfile.ZipInfo(place)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return wheel.getvalue()


def _package_files() -> Iterator[tuple[str, Path]]:
    """Yield each file with its place in the wheel."""
    places, left_out = {_PACKAGE: "referee"}, []
    if not (_PACKAGE / "sample_bots").is_dir():
        # A clone has beside the package some things that a wheel has inside it.
        root = _PACKAGE.parent
        project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
        settings = project["tool"]["hatch"]["build"]["targets"]["wheel"]
        places |= {root / path: to for path, to in (settings["sources"] | settings["force-include"]).items()}
        left_out = [root / path for path in settings["exclude"]]
    for top, place in places.items():
        for file in (top, *top.rglob("*")):
            parts = file.relative_to(top).parts
            is_wanted = not any(map(is_clutter, parts)) and not any(map(file.is_relative_to, left_out))
            if is_wanted and file.is_file():
                yield "/".join([place, *parts]), file


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
