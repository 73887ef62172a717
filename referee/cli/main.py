"""Run the `referee` command. Only the chosen subcommand's module is imported, so that it starts quickly."""

import argparse
import errno
import gc
import importlib
import keyword
import os
import re
import signal
import sys

from referee.errors import BadInput, Option, RefereeError, only_first_error

# The commands are grouped by their readers.
COMMANDS = {
    "for a bot's author": {
        "new": "start a bot in the language of your choice",
        "check": "test a bot against the protocol, step by step",
        "match": "play a quick tournament without a config file",
        "review": "find out what to change in a bot, and what each change is worth",
        "compare": "find out whether a new version of a bot is better",
        "tune": "search for the best arguments of a bot",
        "play": "play a game against bots yourself",
        "games": "list stored games, such as those that a bot lost",
        "replay": "tell the story of one game",
        "submit": "check a bot and enter it in a tournament, or send it to a server",
    },
    "for a host": {
        "init": "write a tournament and a bot to edit, ready to run",
        "import": "enter a whole class from a Moodle, Canvas or other download",
        "tournament": "play a tournament, or go on with one that has games left to play",
        "standings": "print ratings, entries, grades, head-to-head results, style or faults",
        "report": "write a web site with the leaderboard and replays, or private feedback",
        "audit": "list evidence of copied entries, and of bots that help each other",
        "verify": "check every stored game against the seed and the rules",
        "serve": "run a live contest that people enter from their own machines",
        "invite": "give entrants their personal links to a server",
    },
    "for a developer": {
        "export": "print every game as a line of JSON, or write out a bot's files",
        "schema": "print the protocol as JSON Schema",
    },
}
_OS_FIXES = {
    errno.ENOSPC: "Free some disk space",
    errno.EDQUOT: "Free some disk space",
    errno.EMFILE: "Raise the limit on open files (ulimit -n) or lower --jobs",
    errno.ENFILE: "Close other programs or lower --jobs",
    errno.ENOMEM: "Close other programs or lower --jobs",
    errno.EAGAIN: "Raise the limit on processes (ulimit -u) or lower --jobs",
}
_FLAGS: dict[Option, str] = {
    "confirmed": "--yes",
    "estimate": "--dry-run",
    "fresh": "--fresh",
    "jobs": "--jobs",
    "name": "--name",
    "out": "--out",
    "port": "--port",
    "replace": "--replace",
    "results": "--results",
    "skip_broken": "--skip-broken",
}

_stopped_by = signal.SIGINT


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *ignored: object, **also: object) -> None:
        from importlib.metadata import version

        print("referee", version("referee"))
        parser.exit()


def main() -> int:
    _replace_closed_streams()
    # Thread pools cost more to start than they save on matrices this small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if hasattr(sys.stdout, "reconfigure"):
        # Files and pipes get UTF-8 whatever the locale, so that JSON and CSV stay what they are.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    # --help and --version are quicker without referee.platform.
    if not any(word.startswith("-") for word in sys.argv[1:2]):
        _prepare_for_command()
    arguments = argparse.Namespace()
    try:
        with only_first_error():
            # Imports make many objects and no garbage, so the collector need never look at them.
            gc.disable()
            arguments = parse(sys.argv[1:])
            gc.freeze()
            gc.set_threshold(50_000)
            gc.enable()
            code = _run(arguments)
            sys.stdout.flush()
            gc.freeze()
            return code
    except KeyboardInterrupt as interrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return _fail(" ".join(["stopped.", *getattr(interrupt, "__notes__", [])]), 128 + _stopped_by)
    except RefereeError as error:
        return _fail(_with_remedies(error, arguments), error.exit_code)
    except OSError as error:
        from referee.platform import PLATFORM

        _discard_stdout()
        if PLATFORM.is_broken_pipe(error):
            # The reader has all that it wants, as with `referee export | head`.
            return 0
        fix = PLATFORM.fix_for(error) or _OS_FIXES.get(error.errno or 0, "Check the path and its permissions")
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}. {fix}, and run the command again.", 1)


def _run(arguments: argparse.Namespace) -> int:
    if not sys.stderr.isatty():
        return arguments.run(arguments) or 0
    from referee.cli.waiting import never_silent

    with never_silent():
        return arguments.run(arguments) or 0


def parse(words: list[str]) -> argparse.Namespace:
    summaries = {name: summary for group in COMMANDS.values() for name, summary in group.items()}
    # Options cannot be abbreviated, because a new option would break the scripts that did so.
    if words and (name := words[0]) in summaries:
        description = f"{summaries[name][0].upper()}{summaries[name][1:]}."
        command = argparse.ArgumentParser(f"referee {name}", description=description, allow_abbrev=False)
        module_name = f"{name}_" if keyword.iskeyword(name) else name
        module = importlib.import_module(f"referee.cli.{module_name}")
        module.add_arguments(command)
        command.set_defaults(run=module.run, usage=command.format_usage)
        return command.parse_intermixed_args(words[1:])
    groups = (
        "\n".join([f"{reader}:", *(f"  {name:<12}{summary}" for name, summary in group.items())])
        for reader, group in COMMANDS.items()
    )
    parser = argparse.ArgumentParser(
        prog="referee",
        description="\n\n".join(
            ["referee runs tournaments for bots that play the card game Bullshit.", *groups]
        ),
        epilog="To begin, run: referee init my-contest\n"
        "To see a command's options, run: referee COMMAND --help",
        usage="referee [-h] [--version] COMMAND ...",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    parser.add_argument("command", metavar="COMMAND", choices=summaries, help=argparse.SUPPRESS)
    parser.parse_args(words or ["--help"])
    raise BadInput("put the command first, before any option. To list the commands, run: referee --help")


def _with_remedies(error: RefereeError, arguments: argparse.Namespace) -> str:
    """Return the error's message, with only the remedies that this command has a flag for."""
    flags = re.findall(r"--[\w-]+", arguments.usage()) if "usage" in arguments else []
    return error.with_remedies({option: flag for option, flag in _FLAGS.items() if flag in flags})


def _replace_closed_streams() -> None:
    """Point closed streams at /dev/null, so that no file takes their number and is written to."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r", closefd=False))


def _prepare_for_command() -> None:
    """Set up the terminal, and treat each signal that asks a command to stop as Ctrl-C."""
    from referee.platform import PLATFORM

    PLATFORM.prepare_terminal()

    def forward(number: int, frame: object) -> None:
        global _stopped_by
        _stopped_by = signal.Signals(number)
        signal.raise_signal(signal.SIGINT)

    # A shell starts background jobs with SIGINT ignored; trio takes over only from the default handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in PLATFORM.stop_signals:
        # nohup ignores the signal for a closed terminal, so that a run goes on.
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, forward)


def _discard_stdout() -> None:
    """Drop any unwritten output, which Python would otherwise try to flush again on the way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> int:
    from referee.cli.console import note

    note(f"referee: {message}")
    return code
