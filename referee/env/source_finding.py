"""Find a function's source, which unlike its bytecode runs on whichever Python a host has."""

import ast
import dis
import itertools
import linecache
from types import CodeType

from referee.env.loading import from_source


def source_of(code: CodeType) -> str | None:
    """Return the source as `from_source` takes it, or None if its file is missing or has changed."""
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError):
        return None
    # Its class decides how private names are spelt.
    parts = itertools.pairwise(code.co_qualname.split("."))
    classes = ["_", *(part for part, following in parts if "<locals>" not in (part, following))]
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.FunctionDef | ast.Lambda)
            and getattr(node, "name", "<lambda>") == code.co_name
        ):
            is_global = code.co_name.isidentifier() and code.co_name not in code.co_freevars
            body = [ast.Global([code.co_name])] if is_global else []
            wrapper = ast.parse(f"class {classes[-1]}:\n def _({', '.join(code.co_freevars)}): pass")
            function = wrapper.body[0].body[0]  # type: ignore[attr-defined]
            function.body = [*body, ast.Expr(node) if isinstance(node, ast.Lambda) else node]
            source = ast.unparse(wrapper)
            try:
                if _outline(from_source(source, "")) == _outline(code):
                    return source
            except SyntaxError:
                continue
    return None


def _outline(code: CodeType) -> list[object]:
    """Return what the code does, except how it looks up methods, which depends on the rest of its file."""
    outline: list[object] = [code.co_varnames, code.co_freevars, code.co_argcount, code.co_kwonlyargcount]
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            outline.append(_outline(step.argval))
        elif step.opname not in ("PUSH_NULL", "EXTENDED_ARG", "NOP"):
            outline.append((step.opname.replace("METHOD", "ATTR"), step.opcode in dis.hasjrel or step.argval))
    return outline
