"""Rounds, marks and extensions in a config."""

from datetime import UTC, datetime

import pytest

from referee.config.editing import edit_config
from referee.config.file import load_config
from referee.errors import BadInput

BOTS = '[[bots]]\nsample = "honest"\n'
ONE = '[[rounds]]\nname = "one"\ndeadline = 2090-01-01T00:00:00Z\n'
TWO = '[[rounds]]\nname = "two"\ndeadline = 2091-01-01T00:00:00Z\n'


def load(tmp_path, text, **options):
    (tmp_path / "t.toml").write_text(text)
    return load_config(tmp_path / "t.toml", **options)


def test_a_round_has_its_own_settings_and_takes_the_rest_from_the_top(tmp_path):
    top = "deals = 7\n[rules]\ndecks = 2\n[limits]\nmove_ms = 50\n"
    top += "[marks]\nworking = 1\nrank = 2\n[final]\ntop = 5\n"
    own = "table_size = 6\n[rounds.rules]\nplay_on = true\n"
    own += "[rounds.marks]\nrank = 3\n[rounds.final]\nprizes = 1\n"
    first, second = load(tmp_path, top + BOTS + ONE + TWO + own).each_round()
    assert (first.round, first.table_size, first.rules.play_on, first.marks.rank) == ("one", None, False, 2)
    assert (second.table_size, second.deals, second.rules.decks, second.rules.play_on) == (6, 7, 2, True)
    assert (second.limits.move_ms, second.marks.working, second.marks.rank) == (50, 1, 3)
    assert (second.final.top, second.final.prizes, second.results) == (5, 1, tmp_path / "t.results/two")
    assert tmp_path / "t.results" in first.host_paths()


def test_an_extension_at_the_top_is_for_the_last_round_before_it(tmp_path):
    text = f"{BOTS}{ONE}{TWO}[extensions]\nann = 2090-06-01T00:00:00Z\nbob = 2091-06-01T00:00:00Z\n"
    rounds = load(tmp_path, text).each_round()
    assert [[extension.name for extension in each.extensions] for each in rounds] == [["ann"], ["bob"]]


BAD = {
    "no name": ("[[rounds]]\ndeadline = 2090-01-01T00:00:00Z\n", 1, "needs a name"),
    "no deadline": (ONE + '[[rounds]]\nname = "two"\n', 4, "needs a deadline"),
    "one name twice": (ONE + TWO.replace("two", "ONE"), 5, "two rounds are called"),
    "a path for a name": (ONE.replace("one", "../x"), 2, "letters and digits"),
    "one of Canvas's totals": (ONE.replace("one", "Final Grade"), 2, "Choose another name"),
    "out of order": (TWO + ONE, 6, "must be later than that of 'two'"),
    "a deadline at the top too": ("deadline = 2090-01-01T00:00:00Z\n" + ONE, 1, "of its own"),
    "unknown key": (ONE + "dealz = 1\n", 4, "Did you mean 'deals'"),
    "bad rule": (
        ONE + "[rounds.rules]\ndecks = 1\n" + TWO + "[rounds.rules]\ndecks = 9\n",
        10,
        "from 1 to 4",
    ),
    "negative points": ("[marks]\nworking = 1\nrank = -1\n", 3, "a number from 0"),
    "negative beats": (ONE + "[rounds.marks]\nbeats = { honest = -5 }\n", 5, "a number from 0"),
    "beats as a list": ('[marks]\nbeats = ["honest"]\n', 2, "the points for each bot"),
    "unknown bot": (ONE + "[rounds.marks.beats]\nhonest = 1\nplaner = 5\n", 6, "Did you mean 'planner'"),
    "early extension": (
        ONE + '[rounds.extensions]\n"Ann Quill" = 2089-01-01T00:00:00Z\n',
        5,
        "must be later",
    ),
    "nothing to extend": ("[extensions]\nann = 2089-01-01T00:00:00Z\n", 2, "no deadline to extend"),
    "no offset": (ONE + "[rounds.extensions]\nann = 2099-01-01\n", 5, "offset from UTC"),
    "the rule called notice": ("notice = 0.5\n", 1, "below a [rules] line"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_round_mark_or_extension_is_refused_with_its_line(tmp_path, case):
    text, line, words = BAD[case]
    with pytest.raises(BadInput) as caught:
        load(tmp_path, text + BOTS)
    assert f"t.toml, line {line}: " in str(caught.value)
    assert words in str(caught.value)


def test_an_unknown_round_is_refused(tmp_path):
    with pytest.raises(BadInput, match="Did you mean 'two'"):
        load(tmp_path, BOTS + ONE + TWO, round="tow")
    with pytest.raises(BadInput, match=r"has no \[\[rounds\]\]"):
        load(tmp_path, BOTS, round="one")


def test_a_rounds_keys_can_be_edited_in_place(tmp_path):
    config = load(tmp_path, f"{BOTS}{ONE}# Kept.\n[rounds.rules]\ndecks = 2\n{TWO}")
    later = datetime(2090, 2, 1, tzinfo=UTC)
    edit_config(config.file, ["extensions", "a.b@example.org"], lambda config, old: later, "one")
    edit_config(config.file, ["disqualified"], lambda config, old: ["honest"], "one")
    first, second = load_config(config.file).each_round()
    assert [(each.name, each.deadline) for each in first.extensions] == [("a.b@example.org", later)]
    assert (first.disqualified, first.rules.decks, second.disqualified, second.extensions) == (
        ["honest"],
        2,
        [],
        [],
    )
    assert "# Kept." in config.file.read_text()
