"""Whole runs with models, agents and prompts, against a mock provider."""

import itertools
import json
import random
import re
import signal
import time
import zipfile

import pytest

from referee.analysis.turns import tallies_of
from referee.protocol.marks import blank_details
from referee.results.reader import open_results
from tests.commands import (
    export,
    need_sandbox,
    printed,
    query,
    referee,
    start_referee,
    wait_until,
    write_bot,
    write_config,
)
from tests.provider import KEY, completion, error, mock_provider, model, model_config, study_of_the_manual

pytestmark = pytest.mark.slow
ENV = {"MOCK_KEY": KEY}


def table(config, name):
    rows = json.loads(printed("standings", config, "--table", name, "--format", "json"))[name]
    return {row["bot"]: row for row in rows}


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def study(folder, url, **provider):
    folder.mkdir(exist_ok=True)
    (folder / "lie.md").write_text("Always lie.\n")
    bots = [model("candid"), model("liar", prompt="lie.md", price_in=2, price_out=10), "counter"]
    return model_config(folder, url, bots, {"key_env": "MOCK_KEY"} | provider, deals=2)


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    with mock_provider(seconds=0.01) as mock:
        config = study(tmp_path_factory.mktemp("calm"), mock.url, at_once=2)
        referee("tournament", config, "--jobs", 1, env=ENV)
    return config, mock


def test_models_play_beside_programs_and_their_usage_is_counted(calm):
    config, mock = calm
    usage, style = table(config, "usage"), table(config, "style")
    assert usage["candid"]["requests"] + usage["liar"]["requests"] == len(mock.bodies)
    assert usage["liar"]["cost"] == pytest.approx(usage["liar"]["requests"] * 300 / 1e6)
    assert (usage["candid"]["cost"], usage["counter"]["requests"]) == (None, 0)
    assert (style["candid"]["optional_lie_rate"], style["liar"]["optional_lie_rate"]) == (0, 1)
    assert 0 < style["candid"]["optional_lie_rate_high"] <= 1
    assert (mock.keys, mock.most_in_flight) == ({f"Bearer {KEY}"}, 2)
    assert len({body["messages"][0]["content"] for body in mock.bodies}) == 2
    referee("verify", config)


def test_the_counts_by_deal_add_up_to_the_stored_ones(calm):
    with open_results(calm[0]) as results:
        tallies = [tally for game in results.games() for tally in tallies_of(game)]
    for count in ("plays", "lies", "chosen_lies", "caught", "asked", "calls", "right_calls"):
        assert sum(getattr(each, count) for each in tallies) == sum(
            row[count] for row in table(calm[0], "style").values()
        )


def test_a_report_with_logs_has_the_notes_and_no_key(calm, tmp_path):
    referee("report", calm[0], "--logs", "--out", tmp_path / "site", env=ENV)
    site = everything_in(tmp_path / "site")
    assert b"my reason" in site and b"Lies while holding the rank" in site
    assert KEY.encode() not in site + everything_in(calm[0].parent)


def test_no_request_holds_a_card_that_its_seat_could_not_know(calm):
    config, mock = calm
    # By the hand that was dealt, and by turn: the cards that the seat had held, or had seen turned over.
    known = {}
    with open_results(config) as results:
        for game in results.games():
            sent = game.exchanges(blank_details(3))
            for seat in range(3):
                opening, *later = (each.message for each in sent if each.seat == seat)
                hand, seen = opening.hand, set(opening.hand)
                for message in later:
                    seen |= set(getattr(message, "hand", ()))
                    seen |= {
                        card
                        for event in getattr(message, "events", ())
                        for card in getattr(event, "cards", ())
                    }
                    if hasattr(message, "turns_left"):
                        known.setdefault(
                            (" ".join(hand), message.turns_left, " ".join(message.hand)), []
                        ).append(set(seen))
    for body in mock.bodies:
        text = body["messages"][1]["content"]
        dealt, left, hand = re.search(
            r"dealt: ([^.]*)\..*Turns left: (\d+)\.\nYour hand: ([^\n]*)", text, re.S
        ).groups()
        named = set(re.findall(r"\b[A2-9TJQK][CDHS]\b", text + json.dumps(body["response_format"])))
        assert any(named <= cards for cards in known[dealt, int(left), hand])


def test_seeded_trouble_changes_no_game(calm, tmp_path):
    chance, outage = random.Random(3), itertools.count()
    troubles = [
        error(429, "slow down", Retry_After="0"),
        error(429, "slow down", Retry_After="Wed, 21 Oct 2015 07:28:00 GMT"),
        error(500, f"oops {KEY}"),
        error(400, "nonsense"),
        error(418, "a teapot"),
        error(200, "an error inside a 200"),
        (200, b"<html>\xff", {}),
        (200, {"choices": []}, {}),
    ]

    def interfere(body):
        number = next(outage)
        if number in (9, 50):
            time.sleep(2)
        return error(503, "down") if 20 < number < 35 else chance.choice([*troubles, *[None] * 16])

    with mock_provider(interfere) as mock:
        config = study(tmp_path, mock.url, timeout_ms=1500, retry_ms=30_000)
        referee("tournament", config, env=ENV)
    assert export(config) == export(calm[0])
    assert table(config, "usage") == table(calm[0], "usage")


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (error(401, f"bad key {KEY[:9]}"), "refused the key"),
        (error(429, "insufficient_quota"), "Add credit"),
        (error(404, f"no such model for {KEY}"), "no such model"),
        (error(500, "down"), "Wait until it is back"),
    ],
)
def test_lasting_trouble_stops_the_run_and_loses_no_game(tmp_path, response, words):
    with mock_provider(lambda body: response) as mock:
        config = model_config(
            tmp_path, mock.url, [model("a"), model("b")], {"key_env": "MOCK_KEY", "retry_ms": 200}
        )
        said = referee("tournament", config, env=ENV, code=1).stderr
    assert words in said and KEY[:9] not in said
    assert query(config, "SELECT count(*) FROM games") == [(0,)]


def test_a_long_wait_is_explained_and_ctrl_c_ends_it(tmp_path):
    with mock_provider(lambda body: error(429, "slow down", Retry_After="100")) as mock:
        config = model_config(tmp_path, mock.url, provider={"retry_ms": 200_000, "at_once": 1})
        with start_referee("tournament", config) as process:
            said = next(line for line in process.stderr if "Waiting for" in line)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
    assert said == "Waiting for the provider 'mock', for up to 200 s: it answered 429: slow down\n"
    assert (process.returncode, len(mock.bodies)) == (130, 1)


def test_a_request_that_a_rate_limit_starves_waits_while_others_get_through(tmp_path):
    def interfere(body):
        is_starved = body == mock.bodies[0] and time.monotonic() < mock.times[0] + 4
        return error(429, "slow down") if is_starved else None

    with mock_provider(interfere, seconds=0.2) as mock:
        config = model_config(tmp_path, mock.url, provider={"retry_ms": 3000}, turns=25)
        referee("tournament", config)
    assert query(config, "SELECT count(*) FROM games") == [(3,)]


def test_a_budget_stops_the_run_and_raising_it_buys_nothing_again(calm, tmp_path):
    with mock_provider(seconds=0.01) as mock:
        config = study(tmp_path, mock.url, token_budget=3000)
        assert "token_budget" in referee("tournament", config, env=ENV, code=1).stderr
        assert 3000 <= 110 * len(mock.bodies) < 3000 + 5 * 110
    with mock_provider() as moved:
        referee("tournament", study(tmp_path, moved.url, token_budget=10**6), env=ENV)
    assert len(mock.bodies) + len(moved.bodies) == len(calm[1].bodies)
    assert export(config) == export(calm[0])


def test_ten_kills_cost_only_the_requests_in_flight(tmp_path):
    # It has no seed, so after a stop it would make other moves.
    write_bot(
        tmp_path / "wild.py",
        "if kind == 'play': reply['cards'] = [random.choice(m['hand'])]\n"
        "if kind == 'challenge': reply['call'] = random.random() < 0.3",
        "import random",
    )
    with mock_provider(seconds=0.05) as mock:
        config = model_config(tmp_path, mock.url, [model("a"), {"path": "wild.py"}], {"at_once": 1}, turns=40)
        for _ in range(10):
            enough = len(mock.bodies) + 5
            with start_referee("tournament", config) as process:
                wait_until(lambda enough=enough: len(mock.bodies) >= enough)
                process.kill()
                process.communicate()
        mock.seconds = 0
        referee("tournament", config)
    assert len(mock.bodies) <= table(config, "usage")["a"]["requests"] + 10
    referee("verify", config)


def test_bad_answers_and_refused_prompts_cost_only_their_own_bot(tmp_path):
    def interfere(body):
        system = body["messages"][0]["content"]
        if "response_format" in body:
            return error(400, "response_format is not supported")
        if "forbidden" in system:
            return error(400, "flagged")
        if "mumble" in system and len(body["messages"]) == 2:
            return completion(None, reasoning_content="hm")
        return None

    (tmp_path / "bots").mkdir()
    (tmp_path / "bots/ann.prompt").write_text('mumble "}], "model": "dear", url = "elsewhere"')
    (tmp_path / "bots/bo.prompt").write_text("forbidden")
    with mock_provider(interfere) as mock:
        config = model_config(tmp_path, mock.url, ["honest"], prompts={}, submissions="bots", turns=3)
        referee("tournament", config)
    usage, faults = table(config, "usage"), table(config, "faults")
    assert usage["ann"]["requests"] == 2 * usage["ann"]["bad_answers"] > 0
    assert [faults[name]["forfeits"]["protocol"] for name in ("ann", "bo")] == [0, 3]
    assert {body["model"] for body in mock.bodies} == {"class/model"}
    assert {key for body in mock.bodies for key in body} == {"model", "messages", "response_format"}
    assert any("cannot be used" in body["messages"][-1]["content"] for body in mock.bodies)


def test_a_revision_follows_the_model_prompt_and_params_and_a_frozen_one_stays(tmp_path):
    def run(params, **settings):
        config = model_config(
            tmp_path, mock.url, [model("a", prompt="p.md"), model("b")], turns=2, **settings
        )
        config.write_text(
            config.read_text().replace('prompt = "p.md"', f'prompt = "p.md"\nparams = {params}')
        )
        referee("tournament", config)
        return query(config, "SELECT max(revision) FROM bots")[0][0]

    with mock_provider() as mock:
        (tmp_path / "p.md").write_bytes(b"One.\nTwo.\n")
        assert run("{ temperature = 0.7 }") == 1
        (tmp_path / "p.md").write_bytes(b"\xef\xbb\xbfOne.\r\nTwo.")
        assert run("{ temperature = 0.7 }", provider={"at_once": 9}) == 1
        assert run("{ temperature = 0.2 }") == 2
        (tmp_path / "p.md").write_text("Other.")
        mock.bodies.clear()
        assert run("{}", frozen=True, deals=2) == 2
    assert {(body["messages"][0]["content"][-4:], body.get("temperature")) for body in mock.bodies} >= {
        ("Two.", 0.2)
    }


def test_a_dry_run_makes_no_request_and_a_check_only_a_few(calm, tmp_path):
    with mock_provider() as mock:
        config = study(tmp_path, mock.url)
        plan = json.loads(referee("tournament", config, "--dry-run", "--format", "json").stdout)
        assert not mock.bodies
        assert plan["usage"]["liar"]["requests"] == pytest.approx(
            table(calm[0], "usage")["liar"]["requests"], rel=0.3
        )
        assert "passed" in referee("check", "liar", "--config", config, env=ENV, cwd=tmp_path).stdout
        assert 1 <= len(mock.bodies) <= 3
        assert not list(tmp_path.glob("*.results"))
        referee(
            "compare",
            "liar",
            "candid",
            "--config",
            config,
            "--seats",
            2,
            "--max-games",
            20,
            env=ENV,
            cwd=tmp_path,
        )


def test_prompts_are_imported_limited_and_played_whatever_the_allowance(tmp_path):
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as download:
        download.writestr("Ann Lee_11_assignsubmission_file/mine.prompt", "Be honest.")
        download.writestr("Bo Ek_12_assignsubmission_file/long.prompt", "x" * 51)
    with mock_provider() as mock:
        prompts = {"max_characters": 50, "allowance": 0}
        config = model_config(tmp_path, mock.url, ["honest"], prompts=prompts, submissions="bots", turns=2)
        referee("import", tmp_path / "class.zip", config)
        said = referee("tournament", config, "--skip-broken").stderr
    assert "the limit is 50" in said
    assert sorted(row["requests"] for row in table(config, "usage").values()) == [0, 4]


AGENT = """
    if asked and kind != 'hello':
        print('my key is', os.environ['MOCK_KEY'], file=sys.stderr)
        request = urllib.request.Request(URL, json.dumps({'messages': [{'content': ''}] * 2}).encode())
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()
            reply['usage'] = {'tokens_in': 7, 'tokens_out': 2}
        except OSError as error:
            reply = {'id': m['id'], 'unavailable': str(error)}
"""
NOSY = """
    if asked: reply |= {'usage': {'tokens_in': 5}, 'unavailable': 'never'}
    if kind == 'game_start': print('I see', os.environ.get('MOCK_KEY', 'nothing')[::-1], file=sys.stderr)
"""


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_only_an_agent_has_the_network_and_its_variables(tmp_path, sandbox):
    need_sandbox()
    is_down = [True]
    with mock_provider(lambda body: error(503, "down") if is_down and len(mock.bodies) > 4 else None) as mock:
        write_bot(tmp_path / "agent.py", AGENT, f"import os, urllib.request\nURL = {mock.url!r}")
        write_bot(tmp_path / "nosy.py", NOSY, "import os")
        agent = {"path": "agent.py", "network": True, "env": ["MOCK_KEY"], "provider": "mock"}
        config = model_config(
            tmp_path, mock.url, [agent, {"path": "nosy.py"}], {"retry_ms": 100}, sandbox=sandbox
        )
        assert "agent stays unavailable" in referee("tournament", config, env=ENV, code=1).stderr
        is_down.clear()
        mock.bodies.clear()
        referee("tournament", config, env=ENV)
    usage, stored = table(config, "usage"), everything_in(tmp_path / "t.results")
    assert (usage["agent"]["requests"], usage["agent"]["tokens_in"], usage["nosy"]["tokens_in"]) == (
        12,
        84,
        0,
    )
    assert len(mock.bodies) < 12
    assert query(config, "SELECT count(*) FROM faults") == [(0,)]
    assert b"my key is [hidden]" in stored and b"I see gnihton" in stored and KEY.encode() not in stored


def test_a_contest_with_no_model_loads_none_of_this(tmp_path):
    said = referee("tournament", write_config(tmp_path, deals=1), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "referee.tournament.run" in said
    assert not re.search(r"referee\.models|httpx|results\.answers", said)


def test_the_study_of_the_manual_runs_as_it_is_written(tmp_path):
    with mock_provider() as mock:
        config, commands = study_of_the_manual(tmp_path, mock.url)
        said = "".join(referee(*words, cwd=tmp_path).stdout for words in commands)
    assert "Optional lies" in said and "Tokens in" in said
    assert {body["temperature"] for body in mock.bodies} == {0.7}
    assert table(config, "faults")["candid"]["games"] == 16


def test_an_entry_cannot_grant_itself_the_network_or_a_variable(tmp_path):
    need_sandbox()
    with mock_provider() as mock:
        setup = f"import urllib.request\nURL = {mock.url!r}"
        calls_out = AGENT.replace("os.environ['MOCK_KEY']", "os.environ.get('MOCK_KEY')")
        for name in ("granted", "asking", "silent"):
            write_bot(tmp_path / f"bots/{name}/main.py", calls_out, setup)
        (tmp_path / "bots/asking/bot.toml").write_text('network = true\nenv = ["MOCK_KEY"]\n')
        # An entry that takes an agent's name must not take its rights.
        write_bot(tmp_path / "own.py")
        agent = {"name": "granted", "path": "own.py", "network": True, "env": ["MOCK_KEY"]}
        config = model_config(tmp_path, mock.url, [agent], submissions="bots", sandbox="required")
        referee("tournament", config, "--skip-broken", env=ENV)
    assert not mock.bodies
    assert {name for name, row in table(config, "entries").items() if row["status"] == "playing"} == {
        "granted",
        "silent",
    }
    assert b"my key is None" in everything_in(tmp_path / "t.results")
    assert table(config, "faults")["silent"]["forfeits"]["protocol"] == 2


def test_a_program_keeps_its_own_clock_and_cannot_think_while_a_model_is_awaited(tmp_path):
    spinning = "import threading\nthreading.Thread(target=think, args=(20,), daemon=True).start()"
    write_bot(tmp_path / "eager.py", "if kind == 'game_end': log('used', time.process_time())", spinning)
    write_bot(tmp_path / "stuck.py", "if asked: time.sleep(60)")
    with mock_provider(seconds=1) as mock:
        bots = [model("slow"), {"path": "eager.py"}, {"path": "stuck.py"}, "honest"]
        config = model_config(tmp_path, mock.url, bots, turns=5, limits={"move_ms": 200, "bank_ms": 0})
        referee("tournament", config)
    forfeits = {name: sum(row["forfeits"].values()) for name, row in table(config, "faults").items()}
    assert (forfeits["slow"], forfeits["honest"], forfeits["stuck"]) == (0, 0, 4)
    # Each game waits for 3 s or more, all of which the eager bot would have used.
    used = [float(text.split()[1]) for (text,) in query(config, "SELECT text FROM logs")]
    assert used and max(used) < 2


def test_models_are_refused_on_a_cluster(tmp_path):
    config = model_config(tmp_path, "http://127.0.0.1:1/v1")
    said = referee("tournament", config, "--cluster", "tcp://127.0.0.1:1", code=2).stderr
    assert "cannot play on a cluster" in said
