"""Run `referee check` in the sandbox on the starters, and on each of tests/projects.py, also zipped.

    python -m tests.benchmarks.layouts [WORD ...]

Words narrow it to the layouts with such a name or tool. To try other toolchains, put them first on PATH.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from referee.cli.new import LANGUAGES, write_starter
from tests.commands import REFEREE
from tests.projects import PROJECTS, as_folder, as_github_zip


def entries(folder, words):
    def is_wanted(description):
        return not words or set(words) & set(description.split())

    for number, (name, project) in enumerate(PROJECTS.items()):
        if is_wanted(f"{name} {project.tools}"):
            for form in (as_folder, as_github_zip):
                yield f"{name}, {form.__name__}", form(project.files, folder / str(number) / "entry")
    for language in filter(is_wanted, LANGUAGES):
        write_starter(folder / language, language)
        yield f"the {language} starter", folder / language


def main():
    passed = failed = 0
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"XDG_CACHE_HOME": f"{folder}/cache"}
        for name, path in entries(Path(folder), sys.argv[1:]):
            command = [*REFEREE, "check", path, "--sandbox", "required", "--packages", "none"]
            done = subprocess.run(
                command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            summary = "; ".join(
                re.findall(r"(?m)^Built .* in (.*)\.$", done.stdout) + re.findall("ran: (.*)", done.stdout)
            )
            print(f"FAIL {name}\n{done.stdout}" if done.returncode else f"ok   {name}: {summary}", flush=True)
            passed, failed = passed + (not done.returncode), failed + bool(done.returncode)
    print(f"{passed} passed, {failed} failed")
    return bool(failed) or not passed


if __name__ == "__main__":
    sys.exit(main())
