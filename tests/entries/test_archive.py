"""Tarballs and zips give what the folder would, or a reason."""

import gzip
import io
import os
import stat
import subprocess
import sys
import tarfile
import zipfile

import pytest

from referee.entries.archive import unpack
from referee.entries.snapshot import take_snapshot
from referee.entries.source import from_path
from referee.protocol.faults import BrokenBot
from tests.projects import PY_BOT, PY_LOGIC, PY_MAIN, as_folder, as_github_zip, as_tarball, without_utf8_flag

FILES = {"main.py": PY_BOT, "data/w.txt": "1"}


def snap(path, tmp_path):
    return take_snapshot(from_path(path), tmp_path / f"snapshot{len(os.listdir(tmp_path))}", ())


def tar_of(path, *members):
    """Each is a name, a type and a link's target."""
    with tarfile.open(path, "w") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member, io.BytesIO())
    return path


@pytest.mark.parametrize("suffix", [".tar", ".tar.gz", ".tar.bz2", ".tar.xz"])
def test_a_tarball_is_the_same_bot_as_its_folder(tmp_path, suffix):
    snapshot = snap(as_tarball(FILES, tmp_path / "v1.2", suffix), tmp_path)
    assert (snapshot.name, snapshot.digest) == (
        "v1.2",
        snap(as_folder(FILES, tmp_path / "b"), tmp_path).digest,
    )


@pytest.mark.parametrize(("name", "start"), [("a.rar", b"Rar!\x1a\x07"), ("a.7z", b"7z\xbc\xaf\x27\x1c")])
def test_for_other_archives_a_zip_is_asked_for(tmp_path, name, start):
    with pytest.raises(BrokenBot, match="Hand in a zip"):
        snap(as_folder({name: start}, tmp_path) / name, tmp_path)


@pytest.mark.slow
def test_a_python_without_lzma_or_bz2_refuses_only_those_archives(tmp_path):
    program = (
        "import sys; sys.modules.update(_lzma=None, _bz2=None, lzma=None, bz2=None)\n"
        "from referee.cli.main import main; sys.exit(main())"
    )
    for suffix, words in (
        (".tar.gz", "passed every"),
        (".tar.xz", "no lzma module"),
        (".tar.bz2", "no bz2 module"),
    ):
        command = [sys.executable, "-c", program, "check", as_tarball(FILES, tmp_path / "ann", suffix)]
        assert words in subprocess.run(command, capture_output=True, text=True).stdout


def test_an_archive_leaves_out_what_a_folder_does_and_keeps_its_own_links(tmp_path):
    path = as_github_zip(FILES | {".venv/pyvenv.cfg": "", ".venv/lib/x.py": ""}, tmp_path / "ann")
    with zipfile.ZipFile(path, "a") as archive:
        for name, target in ((".venv/bin/python", "/usr/bin/python3"), ("w.txt", "data/w.txt")):
            link = zipfile.ZipInfo(f"ann-main/{name}")
            link.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(link, target)
    folder = snap(path, tmp_path).folder
    assert sorted(os.listdir(folder)) == [".gitignore", "README.md", "data", "main.py", "w.txt"]
    assert os.readlink(f"{folder}/w.txt") == "data/w.txt"


@pytest.mark.parametrize("module", ["données", "donne\u0301es"])
def test_a_zip_with_unmarked_utf8_names_plays(tmp_path, admit, module):
    files = {"main.py": "from données import decide" + PY_MAIN, f"{module}.py": PY_LOGIC}
    assert admit(without_utf8_flag(files, tmp_path / "ann.zip")).ran == "python ./main.py"


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ([("../escaped", tarfile.REGTYPE, "")], "outside"),
        ([("up", tarfile.SYMTYPE, ".."), ("up/escaped", tarfile.REGTYPE, "")], "two things of one name"),
        ([("here", tarfile.SYMTYPE, "."), ("a", tarfile.SYMTYPE, "here/../secret")], "not in the archive"),
        ([("a", tarfile.LNKTYPE, "../secret")], "not in the archive"),
        ([("a", tarfile.SYMTYPE, "a")], "not in the archive"),
        ([("a", tarfile.FIFOTYPE, "")], "device or a pipe"),
    ],
)
def test_an_unsafe_tarball_is_refused_and_leaves_nothing(tmp_path, members, words):
    (tmp_path / "secret").touch()
    with pytest.raises(BrokenBot, match=words):
        unpack(tar_of(tmp_path / "a.tar", *members), tmp_path / "out")
    assert sorted(os.listdir(tmp_path)) == ["a.tar", "secret"]


@pytest.mark.parametrize(
    ("kind", "words"), [(tarfile.REGTYPE, "limit of 1 MiB"), (tarfile.XHDTYPE, "too long")]
)
def test_a_tarball_that_swells_is_refused(tmp_path, kind, words):
    member = tarfile.TarInfo("a")
    member.type, member.size = kind, 16 << 20
    (tmp_path / "a.tgz").write_bytes(gzip.compress(member.tobuf() + bytes(17 << 20), 1))
    with pytest.raises(BrokenBot, match=words):
        unpack(tmp_path / "a.tgz", tmp_path / "out", max_bytes=1 << 20)


def test_a_damaged_tarball_is_refused_or_whole(tmp_path):
    whole = as_tarball(FILES, tmp_path / "ann").read_bytes()
    refused = 0
    for at in range(len(whole)):
        for number, damaged in enumerate([whole[:at], whole[:at] + b"\xfe" + whole[at + 1 :]]):
            (tmp_path / "ann.tar.gz").write_bytes(damaged)
            try:
                unpack(tmp_path / "ann.tar.gz", out := tmp_path / f"{at}-{number}")
                assert (out / "ann/main.py").read_text() == PY_BOT
            except BrokenBot:
                refused += 1
    assert refused > 1.8 * len(whole)


def test_only_files_count_towards_the_limit_on_files_which_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("referee.entries.copier.MAX_BOT_FILES", 20)
    folder = as_folder({"main.py": ""} | {f"{n % 5}/{n}.txt": "" for n in range(19)}, tmp_path / "ann")
    assert snap(folder, tmp_path).recipe.script == "main.py"
    with pytest.raises(BrokenBot, match=r"the limit of 20 files\. "):
        snap(as_folder({"one more": ""}, folder), tmp_path)


def test_what_a_build_makes_again_is_left_out_only_of_a_bot_that_is_too_large(tmp_path, monkeypatch):
    files = FILES | {f"target/debug/{n}": "" for n in range(30)}
    assert "target" in os.listdir(snap(as_folder(files, tmp_path / "ann"), tmp_path).folder)
    monkeypatch.setattr("referee.entries.copier.MAX_BOT_FILES", 20)
    assert sorted(os.listdir(snap(tmp_path / "ann", tmp_path).folder)) == ["data", "main.py"]
    unpack(as_tarball(files, tmp_path / "ann"), tmp_path / "out", max_files=20)
    assert sorted(os.listdir(tmp_path / "out/ann")) == ["data", "main.py"]
