"""Cut an entry's own source into phrases that renaming, comments and layout do not change."""

import functools
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Name, String, is_token_subtype
from pygments.util import ClassNotFound

from referee.cancelling import check_cancelled
from referee.entries.languages import as_unix_text, language_of
from referee.entries.notebook_cells import UnreadableNotebook, code_cells
from referee.runtime.language_table import LANGUAGES

# Tokens in a phrase: about one statement, so that reordered statements still match.
PHRASE = 12
MOST_BYTES = 500_000
# Pygments takes quadratic time on some text that no person would write.
_MOST_SECONDS = 10
_TOKENS_A_CHECK = 100

_OTHER_SUFFIXES = {suffix for language in LANGUAGES for suffix in language.other_suffixes}
# referee has no layout for these languages, but a bot.toml may run them.
_UNLISTED_SOURCE = re.compile(
    r"\.(awk|clj|d|dart|erl|exs?|fs|groovy|hs|jl|kt|lisp|ml|nim|pas|php|rkt|scala|scm|swift|zig)"
)
_PACKAGE_FOLDERS = re.compile(
    r"node_modules|(site|dist)-packages|_?vendor(ed)?|(third|3rd)[-_]?party|extern(al)?|_?deps|CMakeFiles",
    re.I,
)
_ABOUT_THE_GAME = re.compile(rb"(?i)(?<![a-z])(?:cards|pile|hand_?sizes)\b")
_LICENCE = re.compile(rb"(?i)copyright|licen[cs]e|public domain")
_BY_SHEBANG = {name: language.name for language in LANGUAGES for name in language.shebang_names}
_BY_SHEBANG["php"] = "php"
_SHEBANG = re.compile(rf"#!.{{0,100}}?\b({'|'.join(_BY_SHEBANG)})[\d.]*\b".encode())
# Styles differ in these, and formatters add and remove them.
_OPTIONAL = frozenset(";{}\\\"'`")
_WORD = re.compile(r"\w+|\S")


class Token(NamedTuple):
    text: str
    is_name: bool
    line: int


class SourceFile(msgspec.Struct):
    path: str
    lines: list[str]
    # The index in `TokenizedCode.tokens` of its first token.
    start: int


class TokenizedCode(msgspec.Struct):
    files: list[SourceFile] = []
    tokens: list[Token] = []
    # By phrase: where in `tokens` it starts.
    phrases: dict[int, list[int]] = {}
    # Source files that were too large or too slow to read.
    unread: list[str] = []


def read_program(files: Mapping[PurePosixPath, bytes], whole: bool = False) -> TokenizedCode:
    """Return the tokens and phrases of `files`, without other people's packages unless `whole` is set."""
    program, room, deadline = TokenizedCode(), MOST_BYTES, time.thread_time() + _MOST_SECONDS
    sources = {path: found for path, data in files.items() if (found := _source(path, data))}
    kept = sources if whole else _own_files({path: data for path, (data, _) in sources.items()}, files)
    for path in sorted(kept, key=lambda each: (len(sources[each][0]), each)):
        data, lexer = sources[path]
        lines = data.decode(errors="replace").split("\n")
        tokens = _tokens(lines, lexer, deadline) if whole or len(data) <= room else None
        if tokens is None:
            program.unread.append(str(path))
            continue
        room -= len(data)
        program.files.append(SourceFile(str(path), lines, len(program.tokens)))
        for start, phrase in enumerate(_phrases(tokens), len(program.tokens)):
            program.phrases.setdefault(phrase, []).append(start)
        program.tokens += tokens
    return program


def _source(path: PurePosixPath, data: bytes) -> tuple[bytes, Lexer] | None:
    check_cancelled()
    language = language_of(str(path))
    if language == "notebook":
        try:
            data = "\n".join(code_cells(data)).encode()
        except UnreadableNotebook:
            return None
        language = "python"
    elif not path.suffix and (shebang := _SHEBANG.match(data)):
        language = _BY_SHEBANG[shebang[1].decode()]
    lexer = _lexer(language, "" if language else path.suffix.lower())
    return (as_unix_text(data), lexer) if lexer else None


@functools.lru_cache(256)
def _lexer(language: str | None, suffix: str) -> Lexer | None:
    try:
        if language:
            return get_lexer_by_name(language)
        is_source = suffix in _OTHER_SUFFIXES or _UNLISTED_SOURCE.fullmatch(suffix)
        return get_lexer_for_filename(f"file{suffix}") if is_source else None
    except ClassNotFound:
        return None


def _own_files(
    sources: Mapping[PurePosixPath, bytes], files: Mapping[PurePosixPath, bytes]
) -> Iterator[PurePosixPath]:
    """Yield the files that the author seems to have written.

    This leaves out folders of packages, what pip installed, and libraries that know nothing of cards.
    """
    installed = {
        path.parent.parent / line.partition(",")[0]
        for path, data in files.items()
        if path.name == "RECORD" and path.parent.suffix == ".dist-info"
        for line in data.decode(errors="replace").splitlines()
    }
    candidates = [
        path
        for path in sources
        if path not in installed and not any(map(_PACKAGE_FOLDERS.fullmatch, path.parent.parts))
    ]
    of_the_game = {path for path in candidates if _ABOUT_THE_GAME.search(sources[path])}
    folders = {PurePosixPath(), *(folder for path in of_the_game for folder in path.parents)}
    for path in candidates:
        if path in of_the_game or (path.parent in folders and not _LICENCE.search(sources[path][:2000])):
            yield path


def _tokens(lines: list[str], lexer: Lexer, deadline: float) -> list[Token] | None:
    tokens, line = [], 1
    for index, (_, kind, text) in enumerate(lexer.get_tokens_unprocessed("\n".join(lines) + "\n")):
        if index % _TOKENS_A_CHECK == 0:
            check_cancelled()
            if time.thread_time() > deadline:
                return None
        if is_token_subtype(kind, Name):
            tokens.append(Token(text, True, line))
        elif not (is_token_subtype(kind, Comment) or is_token_subtype(kind, String.Doc)):
            tokens += [Token(word, False, line) for word in _WORD.findall(text) if word not in _OPTIONAL]
        line += text.count("\n")
    return tokens


def _phrases(tokens: list[Token]) -> Iterator[int]:
    """Yield a hash of each run of `PHRASE` tokens.

    A name is replaced by how far back in the phrase it was last used, which no renaming changes.
    """
    last_used: dict[str, int] = {}
    marks: list[int | str] = []
    for index, token in enumerate(tokens):
        marks.append(index - last_used.get(token.text, -PHRASE) if token.is_name else token.text)
        if token.is_name:
            last_used[token.text] = index
    for start in range(len(tokens) - PHRASE + 1):
        if start % _TOKENS_A_CHECK == 0:
            check_cancelled()
        window = enumerate(marks[start : start + PHRASE])
        yield hash(tuple([0 if type(mark) is int and mark > place else mark for place, mark in window]))
