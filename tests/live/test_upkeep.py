"""What a server does about lost entries, trials, changed settings, slow builds and full quotas."""

import json
import os
import shutil
import sys

import pytest
import trio

from referee.live import check_slots
from referee.results import ladder
from referee.results.reader import open_results
from referee.results.store import open_store
from tests.commands import export, query, referee, wait_until, write_bot
from tests.serving import club_config, poll, rated, serving, upload, verdict
from tests.term import SOUND, moment, replace_text, write_entry

pytestmark = pytest.mark.slow

slow = pytest.mark.slow


def ladder_seed(config):
    return json.loads(query(config, "SELECT json FROM settings", suffix=".ladder")[0][0])["seed"]


@slow
def test_only_the_host_and_the_deadline_decide_the_result(tmp_path):
    folder = tmp_path / "club"
    hosts = [{"path": str(write_entry(folder, name))} for name in ("x", "y", "z")]
    config = club_config(
        folder, hosts, table_size=None, limits={"move_ms": 900}, extra="deadline = 2099-01-01T00:00:00Z"
    )
    (folder / "bots").mkdir()
    referee("tournament", config)
    assert len(export(config)[0]["bots"]) == 3
    with serving(config) as server:
        token = server.invite("ann")["ann"]
        ann = server.client(token)
        verdict(ann, upload(ann, write_entry(tmp_path, "mine")))
        rated(ann, "ann")

        # A config that is saved without its limits for a moment costs nobody their rating.
        seed = ladder_seed(config)
        replace_text(config, "move_ms = 900", "# gone")
        wait_until(lambda: "set aside" in server.log.read_text())
        replace_text(config, "# gone", "move_ms = 900")
        wait_until(lambda: "so it goes on" in server.log.read_text())
        assert ladder_seed(config) == seed

        folder.rename(tmp_path / "moved")
        answers = [ann.get("/api/standings"), upload(ann, tmp_path / "mine.pl")]
        (tmp_path / "moved").rename(folder)
        assert ["moved or renamed" in answer.json()["error"] for answer in answers] == [True, True]

    shutil.rmtree(folder / "bots")
    replace_text(config, "2099-01-01T00:00:00Z", moment(seconds=-1))
    with serving(config) as server:
        ann = server.client(token)
        assert poll(ann, "/api/me", lambda me: me["phase"] == "finished")["tournament"]["games"] == 4
        games = export(config)
        assert [len(game["bots"]) for game in games] == [4] * 4

        write_entry(folder / "bots", "latecomer")
        config.write_text(
            f'anchor = "x"\nname = "Renamed"\n{config.read_text()}'.replace("deals = 1", "deals = 2")
        )
        poll(
            ann,
            "/api/contest",
            lambda contest: (contest["name"], contest["phase"]) == ("Renamed", "finished"),
        )
        assert export(config) == games

        # Practice goes on, and a bot can take several seats.
        poll(ann, "/api/me", lambda me: "honest" in me["opponents"])
        asked = wait_until(
            lambda: (
                (answer := ann.post("/api/challenges", json={"opponents": ["honest"] * 3})).is_success
                and answer
            )
        )
        assert asked.json()["opponents"] == ["honest"] * 3
        me = poll(ann, "/api/me", lambda me: me["challenges"] and len(me["challenges"][0]["games"]) == 8)
        with open_results(config.with_suffix(".ladder")) as results:
            seated = results.game(me["challenges"][0]["games"][0]["game"]).bots
        assert len({bot.digest for bot in seated if bot.name != "ann"}) == 1
        assert export(config) == games
    referee("verify", config.with_suffix(".ladder"))


@slow
def test_old_versions_make_room_and_the_ladder_frees_them(tmp_path):
    config = club_config(tmp_path, server={"disk_mb": 3})
    program = "import referee.results.ladder as l; l.KEPT_VERSIONS = 1; import referee.__main__"
    with serving(config, command=[sys.executable, "-c", program, "serve", config, "--port", 0]) as server:
        ann = server.client(server.invite("ann")["ann"])
        for number in range(3):
            code = SOUND.replace("    srand", '    print STDERR "version" if /game_start/;\n    srand')
            sent = verdict(ann, upload(ann, write_entry(tmp_path, "big", code, os.urandom(300_000).hex())))
            assert sent["state"] == "accepted"
            poll(ann, "/api/me", lambda me: (me["uploads"][0]["ladder"] or {}).get("games"))
            assert ("removed the files of your oldest 1 version" in sent["report"][-1]) == (number == 2)
        assert [each["dropped"] for each in ann.get("/api/me").json()["uploads"]] == [False, False, True]
        assert "to make room" in ann.post("/api/entries/1/restore").json()["error"]
    with open_results(config.with_suffix(".ladder")) as results:
        versions = [bot for bot in results.bots.values() if bot.name == "ann"]
        assert [results.provenance(bot) is not None for bot in versions] == [False, False, True]
        logged = {game.bots[seat] for game in results.games() for seat in results.logs(game.number)}
        assert logged == {versions[-1]}
    assert query(config, "SELECT count(*) FROM contents WHERE length(data) > 200000", suffix=".ladder") == [
        (1,)
    ]
    referee("verify", config.with_suffix(".ladder"))

    # Past the limit on replaced versions, their games go too.

    with pytest.MonkeyPatch.context() as patch, open_store(config.with_suffix(".ladder")) as store:
        patch.setattr(ladder, "MOST_RETIRED", 1)
        patch.setattr(ladder, "KEPT_VERSIONS", 0)
        ladder.free_old_versions(store, [bot for bot in store.read().bots.values() if bot.name != "ann"])
    assert {
        game["revisions"][game["bots"].index("ann")] for game in export(config.with_suffix(".ladder"))
    } == {3}
    referee("verify", config.with_suffix(".ladder"))


@slow
def test_an_entrant_can_cancel_a_check_that_hangs(tmp_path):
    config = club_config(tmp_path, limits={"startup_ms": 600_000})
    with serving(config) as server:
        ann = server.client(server.invite("ann")["ann"])
        stuck = upload(ann, write_bot(tmp_path / "stuck.py", setup="time.sleep(300)")).json()
        fixed = upload(ann, write_entry(tmp_path, "fixed"))
        poll(ann, f"/api/entries/{stuck['id']}", lambda each: each["state"] == "checking")
        assert ann.post(f"/api/entries/{stuck['id']}/cancel").is_success
        assert verdict(ann, fixed)["state"] == "accepted"
        assert "cancelled" in ann.get(f"/api/entries/{stuck['id']}").json()["report"][-1]


async def test_slow_checks_never_take_every_slot(autojump_clock):
    slots, ended, waits = check_slots.CheckSlots(quick=2), {}, []

    async def check(name, seconds):
        await slots.run(lambda: trio.sleep(seconds), lambda: waits.append(name))
        ended[name] = trio.current_time()

    async with trio.open_nursery() as nursery:
        for number in range(check_slots.SLOW_SLOTS + 2):
            nursery.start_soon(check, number, 1000)
        await trio.sleep(100)
        nursery.start_soon(check, "healthy", 3)
    assert ended["healthy"] == 103
    assert (len(ended), len(waits)) == (check_slots.SLOW_SLOTS + 3, 2)
