"""The first pages for an author and a host work when a reader follows them word for word."""

import csv
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.commands import ROOT, need_sandbox, referee, standings
from tests.manual import CODE_BLOCK, read_page

pytestmark = pytest.mark.slow


def follow(page, folder):
    """Run the page's commands and make its edits, and return what each block of commands printed."""
    parts = CODE_BLOCK.split(read_page(page))
    printed = {}
    file = found = None
    for prose, language, code in zip(parts[0::3], parts[1::3], parts[2::3], strict=False):
        instruction = " ".join(prose.strip().split("\n\n")[-1].split())
        if language == "text":
            continue
        if language == "sh":
            printed[code.strip()] = run(code, folder)
        elif match := re.search(r"In `([^`]+)`, find this (line|text):$", instruction):
            file = folder / match[1]
            found = code if match[2] == "line" else code.strip()
            assert file.read_text().count(found) == 1, f"{match[1]} must have this once: {found}"
        elif instruction.startswith("Replace it with"):
            replacement = code if found.endswith("\n") else code.strip()
            file.write_text(file.read_text().replace(found, replacement))
        elif match := re.search(
            r"[Aa]dd (?:this line|these lines) at the (top|end) of `([^`]+)`:$", instruction
        ):
            file = folder / match[2]
            file.write_text(code + file.read_text() if match[1] == "top" else file.read_text() + code)
        else:
            pytest.fail(f"The page does not say what to do with this block:\n{code}")
    return printed


def run(commands, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", commands],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, f"{commands}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def write_class(folder):
    """Write a Moodle download and a class list, in which one student sent no code."""
    bot = dict(CODE_BLOCK.findall((ROOT / "protocol.md").read_text(encoding="utf-8")))["python"]
    with zipfile.ZipFile(folder / "download.zip", "w") as download:
        download.writestr("Ada Example_101_assignsubmission_file_/main.py", bot)
        download.writestr("Bob Sample_102_assignsubmission_file_/main.py", bot.replace("> 4", "> 2"))
        download.writestr("Cy Specimen_103_assignsubmission_file_/report.pdf", "%PDF")
    (folder / "class.csv").write_text("First name,Last name\nAda,Example\nBob,Sample\nCy,Specimen\n")


def test_an_author_improves_a_bot_and_hands_it_in(tmp_path):
    printed = follow("author/first-bot.md", tmp_path)

    assert "ada passed every check" in printed["referee check ada"]
    assert "ada (new) is better than ada-old (old)" in printed["referee compare ada ada-old"]
    improved = (tmp_path / "ada/strategy.py").read_text()
    assert improved != (tmp_path / "ada-old/strategy.py").read_text()
    assert improved == (tmp_path / "contest/bots/ada/strategy.py").read_text()
    assert standings(tmp_path / "contest/tournament.toml")["ada"]["games"] > 0


def test_a_host_gets_from_a_download_to_grades_and_feedback(tmp_path):
    need_sandbox()
    write_class(tmp_path)
    follow("host/hosting.md", tmp_path)

    with (tmp_path / "grades.csv").open(encoding="utf-8-sig") as file:
        grades = {row["First name"]: (row["status"], row["stage"]) for row in csv.DictReader(file)}
    assert grades == {"Ada": ("playing", "final"), "Bob": ("playing", "final"), "Cy": ("missing", "")}
    for name in ("Ada Example", "Bob Sample", "Cy Specimen"):
        assert (tmp_path / "feedback" / name / "index.html").exists()
    assert "Ada Example" in (tmp_path / "site/index.html").read_text(encoding="utf-8")
    assert standings(tmp_path / "tournament.toml")["honest"]["elo"] == 1500
    assert tomllib.loads((tmp_path / "tournament.toml").read_text())["sandbox"] == "required"
    assert "frozen" in referee("import", "download.zip", "tournament.toml", cwd=tmp_path, code=2).stderr


def test_a_host_gets_through_a_round_and_an_extension(tmp_path):
    write_class(tmp_path)
    with (
        zipfile.ZipFile(tmp_path / "download.zip") as first,
        zipfile.ZipFile(tmp_path / "late.zip", "w") as late,
    ):
        late.writestr("Cy Specimen_103_assignsubmission_file_/main.py", first.read(first.namelist()[0]))
    follow("host/term.md", tmp_path)

    with (tmp_path / "marks.csv").open(encoding="utf-8") as file:
        on_time = {row["First name"]: (float(row["Week 3"]), row["Week 9"]) for row in csv.DictReader(file)}
    assert (on_time["Ada"][0] >= 60, on_time["Ada"][1], on_time["Cy"]) == (True, "", (0, ""))
    words = ("standings", "tournament.toml", "--table", "marks", "--format", "csv")
    now = {
        row["First name"]: float(row["Week 3"])
        for row in csv.DictReader(referee(*words, cwd=tmp_path).stdout.splitlines())
    }
    assert (now["Ada"], now["Bob"], now["Cy"] >= 60) == (on_time["Ada"][0], on_time["Bob"][0], True)
    assert "Beats honest" in (tmp_path / "feedback/Ada Example/index.html").read_text(encoding="utf-8")
