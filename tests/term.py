"""A class with three rounds, and cheap bots of known strength."""

import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta

from tests.commands import PROGRAMS, SEED, need, printed

# These lines get it through the step of `check` that sends unknown fields and messages.
_IGNORING = """    next unless /^\\{"type":"(hello|game_start|play|challenge)"/;
    s/,"added_later".*//;
"""
SOUND = (PROGRAMS / "quick.pl").read_text().replace("    srand", f"{_IGNORING}    srand")
# It announces the wrong rank, so it never wins, but it never forfeits either.
FOULER = SOUND.replace('"call":$call', '"rank":"?","call":false')
# It gets through its check, and then crashes in about one game in three.
FLAKY = SOUND.replace(
    "    my ($id)", '    exit 1 if /"seed":(\\d+)/ && $1 > 1000 && $1 % 3 == 0;\n    my ($id)'
)


def moment(**offset):
    return (datetime.now(UTC) + timedelta(**offset)).replace(microsecond=0).isoformat()


def write_entry(folder, name, code=SOUND, remark=""):
    need("perl")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.pl").write_text(f"{code}# {remark}\n" if remark else code)
    return folder / f"{name}.pl"


def write_term(folder, top="", sandbox="off"):
    """Write a config whose three rounds have different rules. No deadline has passed."""
    write_entry(folder, "weak", FOULER)
    write_entry(folder, "steady", remark="the host's")
    (folder / "term.toml").write_text(f"""{top}
seed = "{SEED}"
submissions = "bots"
roster = "class.csv"
teams = "team"
sandbox = "{sandbox}"
table_size = 3
deals = 2

[rules]
max_turns = 30

[marks]
working = 40
beats = {{ weak = 20 }}
rank = 40

[[bots]]
path = "weak.pl"

[[bots]]
path = "steady.pl"

[[rounds]]
name = "one"
deadline = 2091-01-01T00:00:00Z  # one

[[rounds]]
name = "two"
deadline = 2092-01-01T00:00:00Z  # two
table_size = 2

[rounds.rules]
honest_count = false

[[rounds]]
name = "three"
deadline = 2093-01-01T00:00:00Z  # three
deals = 1

[rounds.rules]
play_on = true

[rounds.marks]
rank = 0
""")
    return folder / "term.toml"


def set_deadline(config, round, when):
    config.write_text(
        re.sub(rf"deadline = \S+  # {round}\n", f"deadline = {when}  # {round}\n", config.read_text())
    )


def replace_text(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def tables(config, round):
    """Return every table of the round, as CSV and as JSON."""
    names = ("standings", "head-to-head", "style", "faults", "entries", "grades")
    words = ("standings", config, "--round", round)
    return [printed(*words, "--table", name, "--format", form) for name in names for form in ("csv", "json")]


def grades(config, *flags):
    rows = json.loads(printed("standings", config, "--table", "grades", "--format", "json", *flags))["grades"]
    return {row.get("name") or row["bot"]: row for row in rows}


def marks(config, *flags):
    text = printed("standings", config, "--table", "marks", "--format", "csv", *flags)
    return {row["name"]: row for row in csv.DictReader(io.StringIO(text))}
