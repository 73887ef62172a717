"""Drafts, turns and the places of errors, with no server."""

import io
import random
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import trio

from referee.entries.workspace import Workspace
from referee.errors import BadInput
from referee.live import drafts, tries, try_turns
from referee.live.check_slots import CheckSlots
from referee.live.try_record import Score, Try
from referee.protocol.limits import Limits
from referee.results.accounts import Draft, open_accounts
from referee.rules.variants import Rules
from referee.runtime.language_table import LANGUAGES
from referee.server.error_places import error_places
from referee.server.try_view import change, win_share
from referee.tournament.context import RunContext


@pytest.mark.parametrize(
    "path",
    ["", "..", "../a.py", "a/../../b", "/a.py", "a//b", "a/", "./a", "a\\b", "C:a", "a\0", "a\n", "é" * 101],
)
def test_a_path_that_could_leave_the_folder_is_refused(path):
    with pytest.raises(BadInput, match="cannot be the name"):
        drafts.check_files({"main.py": "", path: ""})


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no files"),
        ({"a": "", "a/b/c": ""}, "both a file and a folder"),
        ({"a": "é" * (drafts.MOST_BYTES // 2 + 1)}, "512 KiB"),
        ({str(number): "" for number in range(101)}, "100 files"),
    ],
)
def test_a_draft_that_cannot_be_written_is_refused(files, words):
    with pytest.raises(BadInput, match=words):
        drafts.check_files(files)


def test_one_file_of_any_kind_is_uploaded_as_it_is_and_several_as_a_zip():
    assert drafts.packed(drafts.Contents({"me.prompt": "Lie."}, {})) == ("me.prompt", b"Lie.")
    name, data = drafts.packed(drafts.Contents({"main.py": "é", "lib/a.py": ""}, {}))
    assert (name, zipfile.ZipFile(io.BytesIO(data)).read("draft/main.py")) == ("draft.zip", "é".encode())


@pytest.mark.parametrize("language", [each.name for each in LANGUAGES if each.has_starter])
def test_a_strategy_alone_gets_the_rest_of_its_starter(language):
    files = drafts.starter_files(language)
    (place,) = (path for path in files if "strategy." in path.lower())
    saved = files[place].replace("\n", "\r\n").encode() + b"// caf\xe9"
    name, data = drafts.whole_upload(f"mine (1).{place.rpartition('.')[2]}", saved)
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert name.endswith(" with its starter.zip")
    wanted = {path: text.encode() for path, text in files.items()} | {place: saved}
    assert {path.removeprefix("draft/"): archive.read(path) for path in archive.namelist()} == wanted


def test_a_whole_bot_in_one_file_is_left_alone():
    joined = "".join(drafts.starter_files("python").values()).encode()
    for upload in (("strategy.py", joined), ("strategy.py", b"pass"), ("a.txt", b"choose_cards should_call")):
        assert drafts.whole_upload(*upload) == upload


def test_a_flood_of_prints_drops_only_its_owners_tries():
    now = datetime.now(UTC)

    def made(name, size, hours=0, state="done"):
        asked = now - timedelta(hours=hours)
        settings = {"paths": [], "opponents": [], "rules": Rules(), "limits": Limits()}
        return Try(name=name, kind="try", size=size, asked=asked, state=state, **settings)

    large = tries.KEPT_CHARACTERS * 3 // 5
    kept = [
        made("old", 1, 25),
        made("quiet", 1, 2),
        made("quiet", 1, 1),
        made("loud", large),
        made("loud", large),
    ]
    assert list(tries.tries_to_drop(kept, now)) == [kept[3], kept[0]]
    kept[3].name = "busy"
    kept[3].state = "playing"
    assert kept[4] in (dropped := list(tries.tries_to_drop(kept, now)))
    assert kept[2] not in dropped


def test_looking_through_the_starters_does_not_push_out_ones_own_work(tmp_path):
    own = {"main.py": "mine"}
    starters = [drafts.starter_files(each.name) for each in LANGUAGES if each.has_starter]
    with open_accounts(tmp_path) as accounts:
        for files in (own, *starters):
            drafts.save_draft(accounts, "ann", Draft(files, None, 0, "Ann", "tab"), 0, keep_old=True)
        assert [each.files for each in accounts.draft_copies("ann").values()] == [own]


def test_the_last_text_of_each_tab_is_kept_however_their_saves_cross(tmp_path):
    chance = random.Random(1)
    with open_accounts(tmp_path) as accounts:
        bases, texts = dict.fromkeys("abc", 0), {}
        for step in range(100):
            tab = chance.choice("abc")
            texts[tab] = f"{tab} {step}"
            draft = Draft({"f": texts[tab]}, None, bases[tab], tab, tab)
            found, is_saved = drafts.save_draft(accounts, "team", draft, bases[tab], keep_old=False)
            # An answer may be lost on its way.
            if is_saved and chance.random() < 0.7:
                bases[tab] = found.revision
            kept = [accounts.draft("team"), *accounts.draft_copies("team").values()]
            assert sorted(each.files["f"] for each in kept) == sorted(texts.values())


@pytest.mark.parametrize(
    ("report", "place"),
    [
        (
            '  | File "/bot/main.py", line 6, in <module>\n  |   File "/bot/strategy.py", line 31\n'
            "  | SyntaxError: expected ':'",
            ("strategy.py", 31, "SyntaxError: expected ':'"),
        ),
        ("a.c:2:1: warning: odd\na.c:9:5: error: expected ';'", ("a.c", 9, "error: expected ';'")),
        ("error[E0425]: no value\n --> src/b/mod.rs:4:9", ("src/b/mod.rs", 4, "error[E0425]: no value")),
        ("/bot/A.cs(12,5): error CS1002: ; expected", ("A.cs", 12, "error CS1002: ; expected")),
        ("thread 'main' panicked at src/a/mod.rs:3:9:\nboom\nnote: run with", ("src/a/mod.rs", 3, "boom")),
        ("draft.zip/bot.toml, line 2: 'x' is unknown.", ("bot.toml", 2, "'x' is unknown.")),
        ("./strategy.go:7:2: undefined: x", ("strategy.go", 7, "undefined: x")),
        (
            'Exception in thread "main" java.lang.NullPointerException\n at S.play(S.java:8)',
            ("S.java", 8, 'Exception in thread "main" java.lang.NullPointerException'),
        ),
    ],
)
def test_an_error_is_found_at_its_file_and_line(report, place):
    paths = ["main.py", "strategy.py", "a.c", "src/a/mod.rs", "src/b/mod.rs", "A.cs", "strategy.go", "S.java"]
    found = error_places(report, [*paths, "bot.toml"])
    assert [(each.file, each.line, each.message) for each in found] == [place]


def test_the_margins_are_those_of_wilson_and_newcombe():
    assert win_share(Score(100, 25)) == pytest.approx((0.25, 0.1755, 0.3430), abs=1e-4)
    assert change(Score(80, 48), Score(70, 56)) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


async def test_a_newcomer_goes_next_after_any_upload_and_the_ladder_goes_last(autojump_clock):
    uploads, order = CheckSlots(1), []
    turns = try_turns.Turns(1, uploads)

    async def work(name):
        order.append(name)
        await trio.sleep(1)
        order.append(f"/{name}")

    async def take_turns(name, count):
        for had in range(count):
            await turns.take(had > 0, lambda: work(name))

    async def ladder():
        await turns.make_way()
        order.append("ladder")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(take_turns, "long", 4)
        await trio.sleep(1.5)
        nursery.start_soon(ladder)
        nursery.start_soon(take_turns, "new", 2)
        nursery.start_soon(uploads.run, lambda: work("upload"), lambda: None)
    assert " ".join(order).startswith("long /long long upload /long /upload new /new")
    assert order[-1] == "ladder"


async def test_a_long_review_keeps_its_turns_while_others_try_again_and_again(autojump_clock):
    turns, ended = try_turns.Turns(1, CheckSlots(1)), []

    async def take_turns(count):
        for had in range(count):
            await turns.take(had > 0, lambda: trio.sleep(1))

    async def keep_trying():
        while True:
            await take_turns(3)
            ended.append(trio.current_time())

    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(keep_trying)
        with trio.fail_after(20 * 6):
            await take_turns(20)
        nursery.cancel_scope.cancel()
    assert len(ended) >= 18


async def test_an_uploads_check_takes_one_core_from_the_tries_and_never_waits_for_them(autojump_clock):
    uploads, started = CheckSlots(4), []
    turns = try_turns.Turns(2, uploads)

    async def work(name, seconds):
        started.append((name, trio.current_time()))
        await trio.sleep(seconds)

    async with trio.open_nursery() as nursery:
        for _ in range(4):
            nursery.start_soon(turns.take, True, lambda: work("try", 2))
        await trio.sleep(1)
        await uploads.run(lambda: work("upload", 10), lambda: None)
    assert started == [("try", 0), ("try", 0), ("upload", 1), ("try", 2), ("try", 4)]


async def test_a_try_is_charged_for_its_turns_and_not_for_its_waits(autojump_clock):
    turns = try_turns.Turns(1, CheckSlots(1))
    endless = SimpleNamespace(run=lambda *arguments: trio.sleep_forever())
    runner = try_turns.TurnRunner(turns, RunContext(Workspace(Path()), None, endless, None), 120)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(turns.take, False, lambda: trio.sleep(3))
        await trio.sleep(1)
        with pytest.raises(try_turns.OutOfTime):
            await runner.admit(SimpleNamespace(billing=None, model=None), Limits())
    assert trio.current_time() == 123


async def test_tries_that_hang_hold_up_the_others_only_for_a_moment(autojump_clock):
    turns = try_turns.Turns(2, CheckSlots(1))
    async with trio.open_nursery() as nursery:
        for _ in range(8):
            nursery.start_soon(turns.take, False, trio.sleep_forever)
        await trio.sleep(1)
        with trio.fail_after(17):
            await turns.take(False, trio.lowlevel.checkpoint)
            await turns.make_way()
        nursery.cancel_scope.cancel()
    assert trio.current_time() == 16
