"""Tiny bots, laid out as contest entries really are. Each plays its first card and never calls."""

import io
import json
import tarfile
import zipfile
from typing import NamedTuple

PY_LOGIC = """
def decide(m):
    return {"id": m["id"], "cards": m.get("hand", [])[:1], "call": False}
"""
PY_LOOP = """
import json, sys
def main():
    for line in sys.stdin:
        m = json.loads(line)
        if "id" in m:
            print(json.dumps(decide(m)), flush=True)
"""
PY_MAIN = PY_LOOP + 'if __name__ == "__main__":\n    main()\n'
PY_BOT = PY_LOGIC + PY_MAIN
JS_LOGIC = "decide = (m) => ({id: m.id, cards: (m.hand || []).slice(0, 1), call: false});\n"
JS_LOOP = """
createInterface({input: process.stdin}).on("line", (line) => {
  const m = JSON.parse(line);
  if ("id" in m) console.log(JSON.stringify(decide(m)));
});
"""
JS_MAIN = 'const {createInterface} = require("readline");' + JS_LOOP
TS_LOGIC = "export const " + JS_LOGIC.replace("(m)", "(m: any)")
TS_MAIN = 'import {createInterface} from "readline";' + JS_LOOP.replace("(line) =>", "(line: string) =>")
# The languages without JSON rely on an id's coming straight after the type, and on the first "hand".
C_LOGIC = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void answer(char *line) {
    char *id = strchr(line, ','), *hand = strstr(line, "\"hand\":[\"");
    if (strncmp(id, ",\"id\":", 6)) return;
    printf("{\"id\":%ld,\"call\":false,\"cards\":[\"%.2s\"]}\n", atol(id + 6), hand ? hand + 9 : "AS");
    fflush(stdout);
}
"""
C_HEADER = "#include <stdio.h>\nvoid answer(char *line);\n"
C_MAIN = (
    "int main(void) { static char line[1 << 20]; while (fgets(line, sizeof line, stdin)) answer(line); }\n"
)
C_OTHER = "int main(void) { return 1; }\n"
RS_LOGIC = r"""
pub fn answer(line: &str) {
    let id = line.split(',').nth(1).and_then(|field| field.strip_prefix("\"id\":"));
    let card = line.find("\"hand\":[\"").map_or("AS", |at| &line[at + 9..at + 11]);
    if let Some(id) = id { println!("{{\"id\":{},\"call\":false,\"cards\":[\"{}\"]}}", id, card) }
}
"""
RS_MAIN = "fn main() { for line in std::io::stdin().lines() { logic::answer(&line.unwrap()) } }\n"
GO_LOGIC = """
import ("fmt"; "strings")
func Answer(line string) {
	_, hand, _ := strings.Cut(line, `"hand":["`)
	if id := strings.Split(line, ",")[1]; strings.HasPrefix(id, `"id":`) {
		fmt.Println(`{` + id + `,"call":false,"cards":["` + (hand + "AS")[:2] + `"]}`)
	}
}
"""
JAVA_LOGIC = r"""
public class Logic {
    public static void answer(String line) {
        String id = line.split(",")[1];
        int at = line.indexOf("\"hand\":[\"");
        String card = at < 0 ? "AS" : line.substring(at + 9, at + 11);
        if (id.startsWith("\"id\":"))
            System.out.println("{" + id + ",\"call\":false,\"cards\":[\"" + card + "\"]}");
    }
}
"""
JAVA_LOOP = "java.util.Scanner in = new java.util.Scanner(System.in);"
JAVA_LOOP += "while (in.hasNextLine()) Logic.answer(in.nextLine());"
JAVA_TEST = "import org.junit.Test;\nclass LogicTest { public static void main(String[] a) {} }"
CS_LOGIC = JAVA_LOGIC.replace("String ", "string ").replace("System.out.println", "System.Console.WriteLine")
for java, csharp in {
    '.split(",")': ".Split(',')",
    "indexOf": "IndexOf",
    "substring(at + 9, at + 11)": "Substring(at + 9, 2)",
    "startsWith": "StartsWith",
}.items():
    CS_LOGIC = CS_LOGIC.replace(java, csharp)
CS_LOOP = "string line; while ((line = System.Console.ReadLine()) != null) Logic.answer(line);"
LUA_LOGIC = """return function(line)
  local id, card = line:match('^[^,]*,"id":(%d+)'), line:match('"hand":%["(..)') or "AS"
  if id then print('{"id":' .. id .. ',"call":false,"cards":["' .. card .. '"]}') io.stdout:flush() end
end
"""
HELPER = "#!/bin/sh\necho packing\n"


def go_main(imports="", call="Answer"):
    return f"""package main
import (
	"bufio"
	"os"
	{imports}
)
func main() {{
	in := bufio.NewScanner(os.Stdin)
	in.Buffer(nil, 1<<20)
	for in.Scan() {{ {call}(in.Text()) }}
}}
"""


def java_main(head, name="Main", first=""):
    return (
        f"{head}\npublic class {name} {{ public static void main(String[] a) {{ {first} {JAVA_LOOP} }} }}\n"
    )


def cargo(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


def csproj(framework, more="<OutputType>Exe</OutputType>", items=""):
    group = f"<PropertyGroup><TargetFramework>{framework}</TargetFramework>{more}</PropertyGroup>"
    return f'<Project Sdk="Microsoft.NET.Sdk">{group}<ItemGroup>{items}</ItemGroup></Project>'


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "# It's mine"}, *code]})


class Project(NamedTuple):
    tools: str
    # The file that must be run.
    main: str
    files: dict[str, str | bytes]


def project(tools, files):
    """The first of `files` is the main one."""
    return Project(tools, next(iter(files)), files)


PROJECTS = {
    "python beside helpers": project(
        "",
        {
            "liar.py": "from kit.logic import decide" + PY_MAIN,
            "kit/logic.py": PY_LOGIC,
            "train.py": "import liar",
            "test_liar.py": "import liar",
            "run_game.py": "import subprocess\nPopen(['x'], stdin=PIPE).stdin.write('id cards')",
        },
    ),
    "python whose bot.py is a library": project(
        "", {"run.py": "from bot import decide" + PY_MAIN, "bot.py": PY_LOGIC}
    ),
    "python whose kit has the loop": project(
        "",
        {"mine.py": "import kit\nkit.main()", "kit.py": PY_LOGIC + PY_LOOP, "examples/random_bot.py": PY_BOT},
    ),
    "python that is named like a helper": project(
        "", {"sample_bot.py": "import kit\nkit.main()", "kit.py": PY_LOGIC + PY_LOOP}
    ),
    "python in a folder, with data": project(
        "",
        {
            "mybot/main.py": "open('weights.txt').close()" + PY_BOT,
            "mybot/weights.txt": "1",
            "requirements.txt": "",
            "old/main.py": PY_BOT,
        },
    ),
    "python in src": project(
        "",
        {
            "src/main.py": "from src.logic import decide\nopen('data/w').close()" + PY_MAIN,
            "src/logic.py": PY_LOGIC,
            "data/w": "",
            "run_tests.py": "print('ok')",
        },
    ),
    "python package": project(
        "",
        {
            "liar/__main__.py": "from .cli import main\nmain()",
            "liar/cli.py": "from .logic import decide" + PY_LOOP,
            "liar/logic.py": PY_LOGIC,
            "liar/random.py": "",
            "liar/__init__.py": "import random\nrandom.seed(1)",
        },
    ),
    "python package with setup.py": project(
        "",
        {
            "liar/main.py": "from liar.logic import decide" + PY_MAIN,
            "liar/logic.py": PY_LOGIC,
            "liar/__init__.py": "",
            "setup.py": "from setuptools import setup\nsetup()",
        },
    ),
    "python package that is the top": project(
        "",
        {
            "__main__.py": "from deceiver.logic import decide" + PY_MAIN,
            "logic.py": PY_LOGIC,
            "__init__.py": "",
        },
    ),
    "python console script": project(
        "",
        {
            "src/liar/cli.py": "from liar.logic import decide" + PY_LOOP,
            "src/liar/logic.py": PY_LOGIC,
            "src/liar/__init__.py": "",
            "src/liar/learn.py": "from liar.cli import main as play\ndef main(): pass",
            "pyproject.toml": '[project.scripts]\nliar-train = "liar.learn:main"\nliar = "liar.cli:main"',
            "tests/test_cli.py": "from liar import cli",
        },
    ),
    "notebook": project(
        "", {"Untitled1.ipynb": notebook("%matplotlib inline\n!ls", "%%time" + PY_LOGIC, PY_MAIN)}
    ),
    "notebook that writes its bot": project(
        "",
        {
            "kaggle.ipynb": notebook(
                "%%writefile logic.py" + PY_LOGIC, "%%writefile agent.py\nfrom logic import *" + PY_MAIN
            )
        },
    ),
    "a bot.toml further down": project(
        "",
        {
            "entry/b.py": PY_BOT,
            "entry/a.py": PY_BOT,
            "entry/bot.toml": 'command = ["./b.py"]',
            "pack.sh": HELPER,
        },
    ),
    "javascript beside scripts": project(
        "node",
        {
            "MyBot.js": 'const {decide} = require("./hlt/logic");' + JS_MAIN,
            "hlt/logic.js": "exports." + JS_LOGIC,
            "run_game.sh": HELPER,
            "zip.js": "",
        },
    ),
    "javascript with a start script": project(
        "node",
        {
            "lib/play.js": 'if (process.argv[2] != "--bold") throw 1; const ' + JS_LOGIC + JS_MAIN,
            "index.js": "exports.version = 1",
            "package.json": '{"main": "index.js", "scripts": '
            '{"start": "node --no-warnings lib/play --bold"}}',
        },
    ),
    "javascript with a build": project(
        "node",
        {
            "src/a.js": JS_MAIN,
            "src/logic.txt": "const " + JS_LOGIC,
            "package.json": '{"main": "dist/a.js", "scripts": '
            '{"build": "mkdir dist && cat src/l* src/a.js > dist/a.js"}}',
        },
    ),
    "javascript behind a python launcher": project(
        "node", {"main.js": "const " + JS_LOGIC + JS_MAIN, "main.py": "import subprocess"}
    ),
    "typescript with a stale dist": project(
        "node esbuild",
        {
            "src/index.ts": 'import {decide} from "./logic";' + TS_MAIN,
            "src/logic.ts": TS_LOGIC,
            "src/logic.test.ts": 'import "./index"',
            "dist/index.js": "throw 'stale'",
            "package.json": '{"scripts": {"build": "no-such-compiler", '
            '"start": "npm run build && node dist/index.js"}}',
        },
    ),
    "typescript modules with aliases": project(
        "node esbuild",
        {
            "src/bot.ts": 'import {decide} from "@/logic.js";\nawait 1;' + TS_MAIN,
            "src/logic.ts": TS_LOGIC.encode("utf-16"),
            "tsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"]}}}',
            "package.json": '\ufeff{"type": "module", "scripts": {"start": "tsx src/bot.ts"}}',
        },
    ),
    "bare typescript": project(
        "node esbuild", {"liar.ts": TS_LOGIC + "if (require.main !== module) throw 1;" + TS_MAIN}
    ),
    "c with a leftover build": project(
        "cc",
        {"main.c": C_HEADER + C_MAIN, "logic.c": C_LOGIC, "build/CMakeFiles/3.25/CompilerIdC/id.c": C_OTHER},
    ),
    "c++ in src and include": project(
        "cc c++",
        {
            "src/bot.cpp": '#include <liar/logic.h>\n#include "table.cpp"\n' + C_MAIN,
            "src/table.cpp": "int table = 1;",
            "src/logic.c": C_LOGIC + "int new;",
            "include/liar/logic.h": 'extern "C" {\n' + C_HEADER + "}",
            "tests/check.cpp": C_OTHER,
        },
    ),
    "make": project(
        "cc make",
        {
            "src/player.c": C_HEADER + "int n = NEEDED;\n" + C_MAIN,
            "src/logic.c": C_LOGIC,
            "src/other.c": C_OTHER,
            "bin/liar": b"\x7fELF stale",
            "Makefile": "all: bin/a bin/liar\r\nbin/a:\r\n\tcc -o $@ src/other.c\r\n"
            "bin/liar:\r\n\tcc -DNEEDED=1 -o $@ src/player.c src/logic.c\r\n",
        },
    ),
    "cmake": project(
        "cc cmake make",
        {
            "app/MyBot.c": C_HEADER + "int n = NEEDED;\n" + C_MAIN,
            "app/CMakeLists.txt": "add_executable(${PROJECT_NAME} MyBot.c)\ntarget_link_libraries(liar kit)",
            "kit/logic.c": C_LOGIC,
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.1)\nproject(liar C)\n"
            "add_definitions(-DNEEDED=1)\n"
            "add_library(kit SHARED kit/logic.c)\nadd_subdirectory(app)",
            "run_game.py": "",
            "submit.sh": HELPER,
        },
    ),
    "cargo workspace": project(
        "cargo",
        {
            "agent/src/main.rs": RS_MAIN,
            "agent/src/bin/tune.rs": "fn main() {}",
            "agent/Cargo.toml": cargo(
                "agent", '[dependencies]\nlogic.path = "../kit"\n[dev-dependencies]\nrand = "0.8"'
            ),
            "kit/src/lib.rs": RS_LOGIC,
            "kit/Cargo.toml": cargo("logic"),
            "Cargo.toml": '[workspace]\nmembers = ["agent", "kit"]',
            "main.py": "import subprocess",
        },
    ),
    "cargo with a vendored crate": project(
        "cargo",
        {
            "src/main.rs": RS_MAIN,
            "Cargo.toml": cargo("liar", '[dependencies]\nlogic = "0.1"'),
            "vendor/logic/Cargo.toml": cargo("logic"),
            "vendor/logic/src/lib.rs": RS_LOGIC.replace("\n", "\r\n"),
            "vendor/logic/.cargo-checksum.json": json.dumps(
                {"files": {"src/lib.rs": "0" * 64}, "package": "1" * 64}
            ),
        },
    ),
    "go with cmd, from a newer go": project(
        "go",
        {
            "cmd/liar/main.go": go_main('"example.org/liar/internal/game"', "game.Answer"),
            "cmd/stats/main.go": "package main\nfunc main() {}",
            "internal/game/logic.go": "package game" + GO_LOGIC,
            "go.mod": "module example.org/liar\r\n\r\ngo 1.99.1\r\n\r\ntoolchain go1.99.2\r\n",
            "prepare.sh": HELPER,
        },
    ),
    "go with files for other builds": project(
        "go",
        {
            "main.go": go_main(),
            "logic_linux.go": "package main" + GO_LOGIC,
            "logic_darwin.go": "package main" + GO_LOGIC,
            "logic_windows.go": "package main" + GO_LOGIC,
            "gen.go": "//go:build ignore\n\npackage main\nfunc main() {}",
        },
    ),
    "go with a vendored module": project(
        "go",
        {
            "main.go": go_main('"example.org/kit"', "kit.Answer"),
            "go.mod": "module liar\n\ngo 1.18\n\nrequire example.org/kit v1.0.0\n",
            "vendor/modules.txt": "# example.org/kit v1.0.0\n## explicit; go 1.18\nexample.org/kit\n",
            "vendor/example.org/kit/kit.go": "package kit" + GO_LOGIC,
        },
    ),
    "go from before modules": project(
        "go",
        {
            "src/main/MyBot.go": go_main('"hlt"', "hlt.Answer"),
            "src/hlt/logic.go": "package hlt" + GO_LOGIC,
            "run_game.sh": HELPER,
        },
    ),
    "go with relative imports": project(
        "go", {"src/MyBot.go": go_main('"./hlt"', "hlt.Answer"), "src/hlt/logic.go": "package hlt" + GO_LOGIC}
    ),
    "maven": project(
        "javac",
        {
            "src/main/java/com/example/App.java": java_main(
                "package com.example;", "App", 'App.class.getResource("/w.txt").toString();'
            ),
            "src/main/java/com/example/Logic.java": "package com.example;" + JAVA_LOGIC,
            "src/main/resources/w.txt": "",
            "src/test/java/com/example/LogicTest.java": JAVA_TEST,
            "pom.xml": "<project><dependency><artifactId>unused</artifactId></dependency></project>",
            "mvnw": HELPER,
        },
    ),
    "gradle": project(
        "javac",
        {
            "src/two/Player.java": java_main("package two; import kit.Logic;", "Player"),
            "src/one/Main.java": java_main("package one; import kit.Logic;"),
            "src/kit/Logic.java": "package kit;" + JAVA_LOGIC,
            "src/kit/Unfinished.java": "class {",
            "test/kit/LogicTest.java": JAVA_TEST,
            "build.gradle": "application { mainClass = 'two.Player' }",
            "gradlew": HELPER,
        },
    ),
    "java in packages": project(
        "javac",
        {
            "app/Main.java": java_main("package app; import kit.Logic;"),
            "kit/Logic.java": "package kit;" + JAVA_LOGIC,
        },
    ),
    "c# solution for an old .NET": project(
        "dotnet",
        {
            "Bot/MyBot.cs": f"namespace Bot {{ class MyBot {{ static void Main() {{ {CS_LOOP} }} }} }}",
            "Bot/Bot.csproj": csproj(
                "netcoreapp2.0", items='<ProjectReference Include="..\\Kit\\Kit.csproj"/>'
            ),
            "Kit/Logic.cs": CS_LOGIC,
            "Kit/Kit.csproj": "\ufeff" + csproj("netstandard2.0", ""),
            "global.json": '{"sdk": {"version": "2.1.0"}}',
            "Bot.sln": "",
            "run_game.sh": HELPER,
        },
    ),
    "bare c#": project("dotnet", {"liar.cs": "// Mine.\nusing System;\n" + CS_LOOP + CS_LOGIC}),
    "lua": project(
        "lua",
        {
            "src/main.lua": 'local answer = require("logic")\nfor line in io.lines() do answer(line) end',
            "src/logic.lua": LUA_LOGIC,
            "spec/logic_spec.lua": 'require("logic")',
        },
    ),
}


def as_folder(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_as_bytes(content))
    return folder


def as_github_zip(files, folder):
    """Of a repository called like `folder`."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(
        path := folder.with_name(f"{folder.name}-main.zip"), "w", zipfile.ZIP_DEFLATED
    ) as archive:
        archive.mkdir(path.stem)
        for name, content in ({"README.md": "# Mine", ".gitignore": "build"} | files).items():
            archive.writestr(f"{path.stem}/{name}", content)
    return path


def as_tarball(files, folder, suffix=".tar.gz"):
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path := folder.with_name(folder.name + suffix), f"w:{suffix[5:]}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"./{folder.name}/{name}")
            member.size = len(_as_bytes(content))
            archive.addfile(member, io.BytesIO(_as_bytes(content)))
    return path


def without_utf8_flag(files, path):
    """A zip as `zip -r` and macOS make it."""

    class Unmarked(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(), self.flag_bits

    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(Unmarked(name), content)
    return path


def _as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()
