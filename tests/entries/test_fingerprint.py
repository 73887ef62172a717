"""An entry that version 1.0 accepted keeps its digest, and so its revision. That version computed these."""

import pytest

from referee.entries.snapshot import take_snapshot
from referee.entries.source import from_command, from_path
from tests.projects import as_folder, as_github_zip, without_utf8_flag

ENTRIES = {
    "python": {
        "main.py": "\ufeffx\r\n",
        "a.ts": "y\r\n",
        "b.lua": "\ufeffz\r\n",
        "requirements.txt": "numpy",
    },
    "by its name": {"ann.js": "", "other.js": "", "main.ts": "", "package.json": "{}"},
    "a helper": {"gradlew": "#!/usr/bin/env sh\r\n", "src/Main.java": "class Main { void main() {} }"},
    "c": {"main.c": "", "a.h": "x\r\n", "build/CMakeFiles/id.c": "", "Makefile": "a:\r\n"},
    "c++": {"bot.cc": "", "lib/a.cxx": "", "bot": b"\x7fELF"},
    "rust": {"main.rs": "", "json.rs": ""},
    "go": {"main.go": "", "a_windows.go": "", "a_test.go": "", "kit/b.go": "", "go.mod": ""},
    "java": {"Main.java": "package p; record Card() {}\nvoid main() {}", "kit/A.java": ""},
    "jar": {"x.jar": "PK\r\n"},
    "shell": {"a.sh": "true"},
    "lua": {"a.lua": "#!/usr/bin/env lua\r\n"},
    "native": {"a.out": b"\x7fELF\r\n"},
    "bot.toml": {"bot.toml": 'build = "make all"\ncommand = ["./a", "é"]', "main.py": ""},
    "accents": {"main.c": "", "é/données.c": "", "z.c": ""},
}
DIGESTS = {
    "python": "bb022aad45 5ff2f7edc3 bb022aad45 b1ea283a1c 502ba6a460",
    "by its name": "4fb6f3df53 d5bb6ee2d3 4fb6f3df53 e5df74a79c 66739e37d0",
    "a helper": "0e91ca3118 101be62f3c 0e91ca3118 ac9e710987 b8bbe2f836",
    "c": "d49ab36f42 d182e8f77b d49ab36f42 c08c368f20 af7c242735",
    "c++": "1fa43c4862 5e0f09ac31 1fa43c4862 10e92f8820 c4e5f33e2b",
    "rust": "eed9ba751f c90c8136f2 eed9ba751f a28cae8449 5ad21d6ea2",
    "go": "32f18ebc19 d3514a0c8b 32f18ebc19 7f1a17db67 c9125f36fc",
    "java": "38ebad6bb7 7ac323318a 38ebad6bb7 748c191d89 70fe32098b",
    "jar": "cab4c5e77f 346b722aea cab4c5e77f cab4c5e77f 60f8c4f2b1",
    "shell": "2860c595d4 a34e75d91a 2860c595d4 2860c595d4 3a29142bf2",
    "lua": "db4bb2c7f2 8046fb1a6c db4bb2c7f2 db4bb2c7f2 d61a3fc1d0",
    "native": "66a1eadefc 14fc4beded 66a1eadefc 66a1eadefc 1b2505262c",
    "bot.toml": "facd135555 804ef1c214 facd135555 b844f5aa2f",
    "accents": "b855b732da beffad3be7 26c7a7f528 c08c368f20 88d97927a5",
}


def sources(files, folder):
    """As a folder, as two kinds of zip, as its first file, and as a command."""
    paths = [as_folder(files, folder / "ann"), as_github_zip(files, folder / "ann")]
    paths.append(without_utf8_flag(files, folder / "ann.zip"))
    paths += [folder / "ann" / name for name in list(files)[:1] if name != "bot.toml"]
    return [*(from_path(path, "ann") for path in paths), from_command(["sh", "ann"], folder)]


@pytest.mark.parametrize("name", ENTRIES)
def test_an_unchanged_entry_keeps_its_digest(tmp_path, name):
    found = enumerate(sources(ENTRIES[name], tmp_path))
    digests = [take_snapshot(source, tmp_path / str(number), ()).digest[:10] for number, source in found]
    assert " ".join(digests) == DIGESTS[name]
