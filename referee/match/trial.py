"""Make a snapshot into a program that has been seen to start."""

import functools
import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from referee.entries.recipe import Candidate, Recipe, ambiguity
from referee.entries.snapshot import Snapshot
from referee.entries.workspace import Workspace
from referee.match.lineup import Lineup
from referee.match.starter_parts import missing_files_hint, missing_starter_files
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import Limits
from referee.runtime.language_table import LANGUAGES
from referee.runtime.program import Program
from referee.runtime.supervisor import Supervisor
from referee.text import printable

# From the failure that says least about the bot's own code. The last two kinds are any others.
_LACKS_TOOL, _NOT_INSTALLED, _DID_NOT_BUILD, _DID_NOT_START = range(4)
_TOO_OLD = "|".join(language.tool_too_old for language in LANGUAGES if language.tool_too_old)
_SIGNS = {
    _NOT_INSTALLED: re.compile(r"\Athe program '.*' was not found"),
    _LACKS_TOOL: re.compile(r"sh: .{0,99}: (?:command )?not found$|" + _TOO_OLD, re.MULTILINE),
}
# Another way to build or start the same file would only take as long again.
_TOO_SLOW = ("its build took over", "timeout:")


class Attempt(msgspec.Struct):
    file: str
    recipe: Recipe
    # None if it could not be built.
    program: Program | None = None
    # Empty if it answered hello.
    problem: str = ""

    @property
    def progress(self) -> int:
        kinds = (kind for kind, sign in _SIGNS.items() if sign.search(self.problem))
        return next(kinds, _DID_NOT_START if self.program else _DID_NOT_BUILD)


class Trial:
    """A `Trial` builds and starts what a snapshot's `Choice` offers, until something answers."""

    def __init__(
        self,
        workspace: Workspace,
        snapshot: Snapshot,
        limits: Limits,
        note: Callable[[str], None],
        supervisor: Supervisor,
    ) -> None:
        self._workspace = workspace
        self._snapshot = snapshot
        self._limits = limits
        # Several attempts may have the same to say.
        self._note = functools.cache(note)
        self._supervisor = supervisor
        self._made: list[Attempt] = []

    def outcome(self, always_start: bool = True) -> Attempt:
        """Return the attempt that succeeded, or else the likeliest file's attempt that got furthest.

        Without `always_start`, a bot that can be run in only one way is built but not started.
        """
        missing = missing_starter_files(Path(self._snapshot.folder))
        attempt = self._choose(always_start or bool(missing))
        if attempt.problem and missing:
            return Attempt(
                attempt.file, attempt.recipe, problem=f"{missing_files_hint(missing)}\n{attempt.problem}"
            )
        return attempt

    def _choose(self, always_start: bool) -> Attempt:
        choice = self._snapshot.choice
        recipes = [recipe for each in (choice.usual, *choice.likely) if each for recipe in each.recipes]
        if not (always_start or choice.doubt) and all(recipe == recipes[0] for recipe in recipes):
            return self._build((choice.usual or choice.likely[0]).file, recipes[0])
        usual = self._best(choice.usual) if choice.usual else None
        if usual and not (usual.problem and (choice.likely or choice.doubt)):
            return usual
        if choice.doubt:
            raise BrokenBot(choice.doubt)
        attempts = [self._best(candidate) for candidate in choice.likely]
        started = [attempt for attempt in attempts if not attempt.problem]
        if len(started) > 1:
            raise BrokenBot(ambiguity([attempt.file for attempt in started]))
        return (started or attempts)[0]

    def _best(self, candidate: Candidate) -> Attempt:
        attempts: list[Attempt] = []
        for recipe in candidate.recipes:
            if recipe.spare and attempts[-1].progress > _NOT_INSTALLED:
                continue
            attempts.append(self._try(candidate.file, recipe))
            if not attempts[-1].problem or attempts[-1].problem.startswith(_TOO_SLOW):
                return attempts[-1]
        return max(attempts, key=lambda attempt: attempt.progress)

    def _try(self, file: str, recipe: Recipe) -> Attempt:
        if earlier := [attempt for attempt in self._made if attempt.recipe == recipe]:
            return earlier[0]
        self._made.append(attempt := self._build(file, recipe))
        if attempt.program:
            with Lineup([attempt.program], self._limits, self._supervisor) as lineup:
                if faults := lineup.start_missing():
                    why = lineup.finish_game(faults, last=True)[0][0]
                    attempt.problem = f"{why.reason}: it {why.problem}.\n{why.details()}"
        return attempt

    def _build(self, file: str, recipe: Recipe) -> Attempt:
        snapshot = msgspec.structs.replace(self._snapshot, recipe=recipe)
        try:
            program = self._workspace.prepare(snapshot, self._limits.memory_mb, self._supervisor, self._note)
        except BrokenBot as error:
            return Attempt(file, recipe, problem=str(error))
        return Attempt(file, recipe, program)


def prepare_and_try(
    workspace: Workspace,
    snapshot: Snapshot,
    limits: Limits,
    note: Callable[[str], None],
    supervisor: Supervisor,
) -> Program:
    """Return the built program, or raise `BrokenBot` unless it starts and answers hello."""
    attempt = Trial(workspace, snapshot, limits, note, supervisor).outcome()
    if attempt.problem or not attempt.program:
        ran = f"\n  ran:       {attempt.program.ran}" if attempt.program else ""
        raise BrokenBot(attempt.problem + ran)
    if passed_over := snapshot.choice.passed_over(attempt.file):
        note(f"{snapshot.name} runs {printable(attempt.file)}, and not {passed_over}.")
    return attempt.program
