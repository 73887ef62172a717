import csv
import io
import json
import pickle
from functools import partial

import pytest

from referee.analysis import collusion, decisions
from referee.analysis.audit import audit
from referee.analysis.favours import SIGNS
from referee.analysis.standings import Standings
from referee.results.reader import open_results
from referee.rules.variants import Rules
from tests.colluders import INNOCENT, Helper, store_contest
from tests.commands import SEED
from tests.reports.web_results import rascals, run, store_games

pytestmark = pytest.mark.slow

KINDS = ("counter", "skeptic", "bluffer", "learner", "leader-picker", "next-picker", "crasher")
HELPER, PARTNER = "=ana", "*bo*"
FIELD = {kind: INNOCENT[kind] for kind in KINDS} | dict.fromkeys((HELPER, PARTNER), INNOCENT["planner"])


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    played, made = {}, {}

    def store(way=None):
        if way not in made:
            helping = {HELPER: partial(Helper, "planner", way, [PARTNER])} if way else {}
            made[way] = store_contest(
                tmp_path_factory.mktemp("contest"),
                FIELD | helping,
                SEED,
                size=3,
                deals=8,
                rules=Rules(max_turns=120),
                meetings=3,
                played=played,
                again=(HELPER, PARTNER),
            )
        return made[way]

    store()
    return store


def audited(folder):
    with open_results(folder) as results:
        return audit(results)


def test_bots_that_learn_pick_on_others_or_crash_are_not_named(contest):
    found = audited(contest())
    assert found.findings == []
    assert not any("Too few" in note for note in found.notes)


@pytest.mark.parametrize(
    ("way", "seen"), [("attack", "attacking"), ("throw", "throwing"), ("crash", "throwing")]
)
def test_the_helper_is_named_before_the_one_helped(contest, way, seen):
    [finding] = audited(contest(way)).findings
    assert (finding.kind, finding.bots) == ("collusion", [HELPER, PARTNER])
    assert seen in {each.way for each in finding.evidence}
    assert finding.win_share > finding.expected_win_share
    assert finding.rank <= finding.rank_without
    with open_results(contest(way)) as results:
        for number in finding.games:
            assert {HELPER, PARTNER} <= {bot.name for bot in results.game(number).bots}
        assert finding.rank == next(row.rank for row in Standings(results).rows if row.name == PARTNER)


@pytest.mark.parametrize(
    ("words", "to_helper", "to_helped", "expected"),
    [
        ("disproved", 0.12, 0.10, True),
        ("rivals", 0.12, 0.10, False),
        ("rivals", 0.08, 0.10, True),
        ("disproved", -0.3, 0.004, False),
    ],
)
def test_its_own_gain_excuses_a_bot_unless_it_passes_sure_lies(words, to_helper, to_helped, expected):
    worths = (collusion.Worth(0.3 + gain, 0.3, 0.001, 1, 1, 0) for gain in (to_helper, to_helped))
    assert collusion.is_help([sign for sign in SIGNS if words in sign.words], *worths) == expected


def test_every_format_shows_the_finding_and_names_stay_text(contest):
    folder = contest("attack")
    before = (folder / "results.sqlite").read_bytes()
    [finding] = json.loads(run("audit", folder, "--format", "json")[0])["findings"]
    assert (finding["kind"], finding["bots"]) == ("collusion", [HELPER, PARTNER])
    [row] = csv.DictReader(io.StringIO(run("audit", folder, "--format", "csv")[0]))
    assert (row["bot"], row["other_bot"], int(row["rank_without"])) == (
        "'=ana",
        PARTNER,
        finding["rank_without"],
    )
    assert r"=ana may be helping \*bo\*" in run("audit", folder, "--format", "markdown")[0]
    out, err = run("audit", folder)
    assert finding["summary"] in " ".join(out.split())
    assert f"referee replay {folder} {finding['games'][0]}" in err
    assert (folder / "results.sqlite").read_bytes() == before
    found = audited(folder)
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_long_contest_is_sampled_and_says_so(contest, monkeypatch):
    monkeypatch.setattr(decisions, "ENOUGH_GAMES_A_PAIR", 1)
    assert any(note.startswith("Decisions were read from") for note in audited(contest()).notes)


@pytest.mark.parametrize(
    ("bots", "matches", "why"),
    [(3, 0, "no two entrants have met"), (4, None, "5 others"), (7, None, "12 deals")],
)
def test_too_few_games_is_said(tmp_path, bots, matches, why):
    found = audited(store_games(tmp_path, rascals(bots), 2, rules=Rules(max_turns=20), matches=matches))
    assert found.findings == []
    assert found.notes[0].startswith("Too few games")
    assert why in found.notes[0]
    assert "their files were not kept" in found.notes[1]
