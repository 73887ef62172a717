"""Take bots with real packages from `submit` to the standings. This needs the host's package registries.

Run from the project's root: python -m tests.benchmarks.real_packages
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from referee.entries.packages.cache import size_of
from tests.commands import referee, standings, write_bot, write_config
from tests.registries import Registry, write_files

TRAIN = """
import joblib, sklearn.tree
joblib.dump(sklearn.tree.DecisionTreeClassifier().fit([[1], [4]], [0, 1]), "model.joblib")
"""
TYPESCRIPT = """
import * as readline from "node:readline";
import { z } from "zod";

const Request = z.object({ id: z.number(), type: z.string(), hand: z.array(z.string()).default([]) });
readline.createInterface({ input: process.stdin }).on("line", (line: string) => {
  const { success, data } = Request.safeParse(JSON.parse(line));
  if (success) console.log(JSON.stringify({ id: data.id, cards: data.hand.slice(0, 1), call: false }));
});
"""


def write_entries(folder):
    use_model = "if kind == 'challenge': reply['call'] = bool(model.predict([[m['count']]])[0])"
    write_bot(folder / "learner/main.py", use_model, "import joblib; model = joblib.load('model.joblib')")
    write_files(folder / "learner", {"requirements.txt": "scikit-learn==1.7.2\n"})
    training = [sys.executable, "-m", "uv", "run", "-q", "--no-project", "--with", "scikit-learn==1.7.2"]
    subprocess.run([*training, "python", "-c", TRAIN], cwd=folder / "learner", check=True)
    write_bot(
        folder / "onnx/main.py", setup="import onnxruntime; assert onnxruntime.get_available_providers()"
    )
    write_files(folder / "onnx", {"pyproject.toml": '[project]\nname = "b"\ndependencies = ["onnxruntime"]'})
    manifest = {
        "scripts": {"build": "tsc", "start": "node dist/index.js"},
        "dependencies": {"zod": "^3"},
        "devDependencies": {"typescript": "^5", "@types/node": "^20"},
    }
    options = {"outDir": "dist", "rootDir": "src", "module": "commonjs", "target": "es2020", "strict": True}
    files = {
        "package.json": manifest,
        "tsconfig.json": {"compilerOptions": options},
        "src/index.ts": TYPESCRIPT,
    }
    write_files(folder / "typed", files)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_entries(folder)
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        settings = {"submissions": "bots", "packages": "any", "sandbox": "required"}
        config = write_config(folder, ["honest"], **settings)
        for entry in ("learner", "onnx", "typed"):
            started, before = time.monotonic(), size_of(folder / "cache")
            notes = referee("submit", folder / entry, config).stderr.splitlines()
            added = (size_of(folder / "cache") - before) >> 20
            print(*(note for note in notes if note.startswith("Installed")), end=" ")
            print(f"The cache grew by {added} MiB, and submit took {time.monotonic() - started:.0f} s.")
        empty = Registry()
        try:
            referee(
                "tournament", config, env={"UV_DEFAULT_INDEX": empty.url, "npm_config_registry": empty.url}
            )
        finally:
            empty.stop()
        assert empty.requests == []
        for bot, row in standings(config).items():
            assert row["games"] and not any(row["forfeits"].values()), row
            print(f"{bot}: {row['games']} games, no forfeit, no request to a registry")


if __name__ == "__main__":
    main()
