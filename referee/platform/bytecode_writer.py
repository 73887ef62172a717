"""Compile a bot's sources without running them. The bot's own Python, 3.9 or newer, runs this in a sandbox.

Its arguments are the folder to work in, the script to start or else "", where its code goes, and the modules.
Whatever fails or warns is left as it is, so that the bot's author hears of it from Python itself.
"""

import ast
import contextlib
import marshal
import os
import py_compile
import sys
import warnings
from importlib.util import MAGIC_NUMBER

# Constants are folded, so a short source can make a great deal of code.
MOST_BYTES = 32 << 20


def write_script(script: str, target: str) -> None:
    """Compile the main script, which Python itself never caches.

    The code first sets `__file__`, `sys.argv` and `sys.path` as they would be if the source were run.
    """
    path, home = os.path.join(os.getcwd(), script), os.path.dirname(os.path.realpath(script))
    with open(script, "rb") as source:
        tree = ast.parse(source.read(), path)
    preamble = (
        f"__file__ = {path!r}; __import__('sys').argv[0] = {script!r}; __import__('sys').path[0] = {home!r}"
    )
    start = int(ast.get_docstring(tree) is not None)
    start += sum(isinstance(node, ast.ImportFrom) and node.module == "__future__" for node in tree.body)
    tree.body[start:start] = ast.parse(preamble).body
    data = MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(tree, path, "exec", dont_inherit=True))
    if len(data) < MOST_BYTES:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(f"{target}.part", "xb") as code:
            code.write(data)
        os.replace(f"{target}.part", target)


def main(folder: str, script: str, target: str, *modules: str) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    warnings.simplefilter("error")
    os.chdir(folder)
    with contextlib.suppress(Exception):
        write_script(script, target)
    written = 0
    for module in modules:
        with contextlib.suppress(Exception):
            written += os.path.getsize(py_compile.compile(module, doraise=True) or "")
        if written > MOST_BYTES:
            break


if __name__ == "__main__" and sys.version_info[:2] > (3, 8):
    main(*sys.argv[1:])
