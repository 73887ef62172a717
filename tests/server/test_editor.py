"""The editor, its tries and the teaching pages, on one real server."""

import html
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urljoin

import pytest
from hatchling.builders.wheel import WheelBuilder
from playwright.sync_api import expect

from referee.live.drafts import starter_files
from referee.live.tries import PER_HOUR
from referee.server.error_places import error_places
from referee.server.wheel import own_wheel
from tests.commands import ROOT, need, query, referee, write_bot
from tests.reports.web_browser import PHONE, chromium_page, scrolls_sideways
from tests.serving import JOIN_CODE, club_config, poll, serving, upload, verdict

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
LAPTOP = {"width": 1280, "height": 640}
BROKEN_TOOLS = ("node", "c++", "dotnet", "cargo", "rustc", "go", "javac")


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    """Serve with only Python and C in working order, which also spares the other builds."""
    folder, tools = tmp_path_factory.mktemp("club"), tmp_path_factory.mktemp("tools") / "bin"
    cache = tmp_path_factory.mktemp("cache")
    tools.mkdir()
    for name in BROKEN_TOOLS:
        (tools / name).write_text("#!/bin/sh\nexit 1\n")
        (tools / name).chmod(0o755)
    limits = {"move_ms": 400, "bank_ms": 300}
    config = club_config(folder, ["honest", "counter"], rules={"max_turns": 14}, limits=limits)
    env = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(cache)}
    with serving(config, env=env) as server:
        server.cache = cache
        yield server


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=90_000)
    with chromium_page() as page:
        yield page.context.browser


def join(club, name):
    token = club.client().post("/api/join", json={"name": name, "code": JOIN_CODE}).json()["token"]
    return token, club.client(token)


def start(client, files, **more):
    response = client.post("/api/trials", json={"files": files, **more})
    assert response.status_code == 202, response.text
    return response.headers["location"]


def ended(client, location):
    return poll(client, location, lambda found: found["state"] in ("done", "failed"))


def game_of(client, attempt, number):
    script = client.get(f"/trials/{attempt['id']}/games/{number}.js").text
    return json.loads(script.removeprefix("showGame(").removesuffix(");\n"))


def bot_files(tmp_path, *code, **more):
    return {"main.py": write_bot(tmp_path / "main.py", *code, **more).read_text()}


def open_page(browser, club, token, size=LAPTOP):
    page = browser.new_page(viewport=size, reduced_motion="reduce")
    page.set_default_timeout(90_000)
    page.problems = []
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.on("console", lambda said: "Failed to load" in said.text or page.problems.append(said.text))
    page.on("request", lambda sent: sent.url.startswith(club.address) or page.problems.append(sent.url))
    page.on("dialog", lambda dialog: dialog.accept("helper.py"))
    page.goto(f"{club.address}/enter?token={token}")
    return page


def open_editor(browser, club, token, size=LAPTOP):
    page = open_page(browser, club, token, size)
    page.goto(f"{club.address}/edit")
    expect(page.locator("#code")).to_be_enabled()
    return page


def caret_after(page, text):
    """Put the caret after the first `text`, and return its line."""
    code = page.input_value("#code")
    place = code.index(text) + len(text)
    page.locator("#code").evaluate("(area, at) => { area.focus(); area.setSelectionRange(at, at); }", place)
    return code[:place].count("\n") + 1


@pytest.mark.parametrize(
    ("language", "file", "after", "printing", "missing"),
    [
        ("python", "strategy.py", 'turn["hand"]', f'print("{MARKUP}", turn["rank"], file=sys.stderr', ")"),
        (
            "c",
            "strategy.c",
            "Request *turn) {",
            f'int printf(const char *, ...); printf("{MARKUP} %c\\n", turn->rank',
            ");",
        ),
    ],
)
def test_a_newcomer_goes_from_a_link_to_a_rated_bot(club, browser, language, file, after, printing, missing):
    need("cc")
    page = open_page(browser, club, club.invite(f"New to {language}")[f"New to {language}"])
    page.locator("#first-steps a.action").first.click()
    page.click('#lobby a[href="/edit"]')
    expect(page.get_by_label("Code of strategy.py")).to_be_enabled()
    if language != "python":
        page.click("#more")
        page.select_option("#start-from", f"starter={language}")
        page.click("#start")
    expect(page.get_by_label(f"Code of {file}")).to_be_enabled()
    line = caret_after(page, after) + 1
    page.keyboard.press("Enter")
    page.keyboard.insert_text(printing)
    page.dblclick("#try")
    expect(page.locator("#errors button").first).to_contain_text(f"{file}, line {line}:")
    page.locator("#errors button").first.click()
    expect(page.locator("#caret")).to_have_text(f"Line {line}")
    caret_after(page, printing)
    page.keyboard.type(missing)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#score")).to_have_text(re.compile(r"It won [\d.]+ of 100 games\.$"))
    expect(page.locator("#margin")).to_contain_text("between")

    page.locator("#games button").first.click()
    viewer = page.frame_locator("#game-pane iframe")
    expect(viewer.locator("#remarks .printed")).to_contain_text(MARKUP)
    expect(viewer.locator("#caption")).to_contain_text("your draft")
    assert page.locator("main img").count() == viewer.locator("main img").count() == 0

    page.click("#review")
    expect(page.locator("#advice")).to_contain_text(re.compile("review again|No habit has"))
    expect(page.locator("#standing")).to_have_text("You have not entered a bot yet.")
    page.dblclick("#enter")
    expect(page.locator("#standing")).to_have_text("This draft is the version that plays.")
    caret_after(page, after)
    page.keyboard.type(" ")
    expect(page.locator("#standing")).to_have_text("This draft differs from the version that plays.")
    page.click("#undo")
    expect(page.locator("#standing")).to_have_text("This draft is the version that plays.")
    page.click("#enter")
    expect(page.locator("#problem")).to_have_text("You have already entered this draft.")
    page.click('nav a[href="/me"]')
    expect(page.locator("#summary")).to_contain_text("Elo")
    assert page.locator("#versions details").count() == 1
    assert page.problems == []
    page.close()


def test_nothing_typed_is_lost(club, browser):
    token, client = join(club, "Typist")
    page = open_editor(browser, club, token)
    page.click("#more")
    page.click("#add-file")
    expect(page.get_by_label("Code of helper.py")).to_be_focused()
    page.keyboard.type("if a:\nb\n")
    for key in ("Backspace", "c", "Shift+ArrowUp", "Tab", "Tab", "Control+z", "Escape", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#code")).not_to_be_focused()
    assert page.input_value("#code") == "if a:\n        b\n    c"
    expect(page.locator("#saving")).to_have_text("Saved")

    page.route("**/api/draft*", lambda route: route.abort())
    page.get_by_role("button", name="strategy.py").click()
    page.fill("#code", "typed with no connection")
    expect(page.locator("#saving")).to_contain_text("This browser keeps it")
    page.reload()
    page.unroute("**/api/draft*")
    expect(page.locator("#code")).to_have_value("typed with no connection")

    phone = open_editor(browser, club, token, PHONE)
    expect(phone.locator("#code")).to_have_value("typed with no connection")
    assert not scrolls_sideways(phone)
    phone.fill("#code", "from the phone")
    expect(page.locator("#conflict")).to_contain_text("Typist has changed the draft")
    page.fill("#code", "from the laptop")
    page.click("#keep-mine")
    phone.click("#take-theirs")
    expect(phone.locator("#code")).to_have_value("from the laptop")
    copies = [
        client.get(f"/api/draft/start?copy={each['id']}")
        for each in client.get("/api/draft").json()["copies"]
    ]
    assert "from the phone" in [each.json()["files"]["strategy.py"] for each in copies]
    page.click("#more")
    with page.expect_download() as download:
        page.click("#download")
    assert zipfile.ZipFile(download.value.path()).read("draft/strategy.py") == b"from the laptop"
    phone.fill("#code", "the phone again")
    expect(page.locator("#conflict")).to_be_visible()
    page.click("#enter")
    expect(page.locator("#entered")).to_contain_text("was refused")
    assert client.get("/api/draft").json()["files"]["strategy.py"] == "from the laptop"
    assert page.problems == phone.problems == []
    page.close()
    phone.close()


def test_the_keyboard_reaches_everything_and_wrapped_lines_keep_their_numbers(club, browser):
    token, _ = join(club, "Tabber")
    page = open_editor(browser, club, token)
    starter, reached = page.input_value("#code"), []
    assert "choose_cards" in starter.split("\n")[int(page.inner_text("#caret").split()[1]) - 1]
    for _ in range(26):
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.ariaLabel || document.activeElement.innerText"))
    wanted = ["Try", "Review", "Enter", "main.py", "Code of strategy.py", "Hints", "Opponent 2"]
    assert [each for each in reached if each in wanted] == wanted
    assert page.input_value("#code") == starter

    page.get_by_label("Opponent 2").select_option("sample:bluffer")
    page.reload()
    expect(page.get_by_label("Opponent 2")).to_have_value("sample:bluffer")
    lines = ["x" * 300, "", f"\tif '{MARKUP}' " * 12, '"""日本語 🂡 ' * 20, " " * 200, "last"]
    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        page.fill("#code", "\n".join(lines * 2))
        page.keyboard.press("Shift+ArrowUp")
        page.keyboard.press("Backspace")
        assert page.locator("#coloured > div").all_text_contents() == page.input_value("#code").split("\n")
        for line in (2, 6, 8):
            page.locator("#coloured > div").nth(line - 1).click(force=True)
            expect(page.locator("#caret")).to_have_text(f"Line {line}")
        assert not scrolls_sideways(page)
    assert (page.locator("main img").count(), page.problems) == (0, [])
    page.close()


def test_prints_and_notes_stand_at_their_moves_and_each_try_has_new_deals(club, tmp_path):
    _, client = join(club, "Printer")
    code = "if 'turns_left' in m: log(f\"turn {14 - m['turns_left']}\"); reply['note'] = kind"
    first, second = (ended(client, start(client, bot_files(tmp_path, code))) for _ in range(2))
    assert (first["state"], first["games"], first["report"], first["change"]) == ("done", 100, [], None)
    assert second["change"]["value"] == pytest.approx((second["wins"] - first["wins"]) / 100, abs=1e-3)
    assert {each["seat"] for each in first["results"]} == {0, 1, 2}
    for result in (first["results"][0], first["results"][-1]):
        game = game_of(client, first, result["game"])
        own = game["seats"][result["seat"]]
        assert own["prints"] == {turn: f"turn {turn}" for turn in own["notes"]} != {}
        assert game["places"][result["seat"]] == result["place"]
    assert game_of(client, first, 1)["hands"] != game_of(client, second, 1)["hands"]
    assert client.get("/api/me").json()["uploads"] == []


def test_tries_that_loop_flood_or_fill_their_disks_harm_nobody(club, tmp_path):
    harms = {
        "loop": "while kind == 'play': pass",
        "flood": "if kind == 'play': sys.stderr.write('x' * 100_000)",
        "disk": "if kind == 'play':\n    for n in range(20): open(f'/tmp/{n}', 'wb').write(bytes(5_000_000))",
        "healthy": "pass",
    }
    clients = {name: join(club, name)[1] for name in harms}
    places = {
        name: start(clients[name], bot_files(tmp_path, harms[name], setup="import sys")) for name in harms
    }
    loop, flood, disk, healthy = (ended(clients[name], places[name]) for name in harms)
    assert (loop["state"], loop["games"], loop["results"][0]["forfeit"]) == ("failed", 3, "timeout")
    assert (disk["state"], disk["errors"][0]["file"]) == ("failed", "main.py")
    assert "No space left" in disk["errors"][0]["message"]
    assert 2000 < len(json.dumps(game_of(clients["flood"], flood, 1))) < 70_000
    assert (healthy["games"], {each["forfeit"] for each in healthy["results"]}) == (100, {None})


def test_a_drafts_build_leaves_nothing_in_the_cache(club, tmp_path):
    _, client = join(club, "Builder")
    settings = 'build = ["sh", "-c", "echo > litter"]\ncommand = ["python3", "main.py"]\n'
    files = bot_files(tmp_path, setup="open('litter').close()") | {"bot.toml": settings}
    assert ended(client, start(client, files))["report"] == []
    assert not list(club.cache.rglob("litter"))
    assert verdict(client, client.post("/api/draft/enter", json={"files": files}))["state"] == "accepted"
    assert list(club.cache.rglob("litter"))


def test_a_strategy_file_alone_is_accepted_and_opens_with_its_starter(club, tmp_path):
    _, client = join(club, "Minimalist")
    files = starter_files("python")
    files["strategy.py"] += "# Mine.\n"
    (tmp_path / "strategy (1).py").write_text(files["strategy.py"], "utf-8-sig", newline="\r\n")
    checked = verdict(client, upload(client, tmp_path / "strategy (1).py"))
    assert checked["state"] == "accepted", checked["report"]
    assert client.get(f"/api/draft/start?version={checked['id']}").json()["files"] == files
    alone = {"strategy.py": files["strategy.py"]}
    assert client.post("/api/draft", json={"files": alone}).json()["differs"] is False


def test_an_opponents_forfeit_is_reported_once_and_is_not_the_drafts_error(club, tmp_path):
    _, client = join(club, "Rival")
    fragile = bot_files(tmp_path, "if kind == 'game_start' and m['seed'] % 5 == 0: 1 / 0")
    number = verdict(client, client.post("/api/draft/enter", json={"files": fragile}))["id"]
    attempt = ended(client, start(client, bot_files(tmp_path), opponents=[f"version:{number}"]))
    assert ([each.partition(" game")[0] for each in attempt["report"]], attempt["errors"]) == (
        [f"Your upload {number} forfeited"],
        [],
    )


@pytest.mark.parametrize(
    ("language", "mistake", "words"),
    [
        ("javascript", "x = = 3;", "SyntaxError"),
        ("javascript", "(function deep(n) { n ? deep(n - 1) : null.x; })(20);", "TypeError"),
        ("typescript", "x = = 3;", "Unexpected"),
        ("typescript", "(null as any).x;", "TypeError"),
    ],
)
def test_an_error_in_node_is_found_at_its_line(tmp_path, language, mistake, words):
    need("node", "esbuild")
    files = starter_files(language)
    (strategy,) = (path for path in files if "strategy" in path)
    before, opening, after = re.split(r"(chooseCards\(.*\{\n)", files[strategy])
    for path, text in (files | {strategy: f"{before}{opening}{mistake}\n{after}"}).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    (place,) = error_places(referee("check", tmp_path, code=1).stdout, list(files))
    assert (place.file, place.line) == (strategy, before.count("\n") + 2)
    assert words in place.message


def test_a_new_try_cancels_the_last_and_old_ones_are_dropped(club):
    _, client = join(club, "Impatient")
    places = [start(client, {"main.py": "import time; time.sleep(60)"}) for _ in range(6)]
    assert client.get(places[0]).status_code == 404
    assert "started a newer one" in client.get(places[-2]).json()["report"][0]
    assert client.post(f"{places[-1]}/cancel").json()["state"] == "failed"
    for asked in (
        {"files": {"../main.py": ""}},
        {"files": {"main.py": ""}, "opponents": ["sample:../starters/python"]},
        {"files": {"main.py": ""}, "opponents": ["honest"]},
        {"files": {"main.py": ""}, "opponents": ["sample:honest"] * 3},
    ):
        assert client.post("/api/trials", json=asked).status_code == 400
    answers = [client.post("/api/trials", json={"files": {"a.txt": ""}}) for _ in range(PER_HOUR - 5)]
    assert [each.status_code for each in answers[-2:]] == [202, 429]


def test_a_version_opens_with_the_files_that_are_not_text_and_plays_as_an_opponent(club, tmp_path):
    (_, client), (_, other) = join(club, "Weighty"), join(club, "Nosy")
    setup = f"assert open('weights.bin', 'rb').read() == bytes(9)  # {club.config.parent}/"
    text = bot_files(tmp_path, setup=setup)["main.py"]
    with zipfile.ZipFile(tmp_path / "bot.zip", "w") as archive:
        archive.writestr("bot/main.py", text.replace("\n", "\r\n"))
        archive.writestr("bot/weights.bin", bytes(9))
    number = verdict(client, upload(client, tmp_path / "bot.zip"))["id"]
    draft = client.get(f"/api/draft/start?version={number}").json()
    assert draft == {"files": {"main.py": text}, "rest_from": number}
    assert client.post("/api/draft", json=draft).json()["differs"] is False
    attempt = ended(client, start(client, **draft, opponents=[f"version:{number}"] * 2))
    assert (attempt["state"], attempt["games"], attempt["report"]) == ("done", 100, [])
    assert other.post("/api/draft/enter", json=draft).status_code == 404
    assert ended(other, start(other, **draft))["report"] == [f"you have no upload {number}."]
    theirs = {"files": draft["files"], "opponents": [f"version:{number}"]}
    assert other.post("/api/trials", json=theirs).status_code == 404


def test_only_languages_that_work_are_offered(club):
    need("cc")
    _, client = join(club, "Linguist")
    assert poll(client, "/api/draft", lambda found: found["all_languages_known"])["languages"] == [
        "python",
        "c",
    ]
    assert re.findall(r"/starters/(\w+)\.zip", client.get("/").text) == ["python", "c"]
    assert client.get("/api/draft/start?starter=go").status_code == 404


def test_every_link_of_the_teaching_pages_works(club):
    client, pages = join(club, "Reader")[1], {}
    waiting = ["/", "/edit"]
    while waiting:
        path, _, anchor = waiting.pop().partition("#")
        if path not in pages:
            pages[path] = client.get(path, follow_redirects=True)
            assert pages[path].status_code == 200, path
            if path in ("/", "/edit", "/rules", "/protocol") or path.startswith("/docs/"):
                links = re.findall(r'(?:href|src)="([^"]*)"', pages[path].text)
                waiting += [urljoin(path, html.unescape(link)) for link in links if "://" not in link]
        assert not anchor or f'id="{anchor}"' in pages[path].text, (path, anchor)
    assert "<td>R12</td>" in pages["/rules"].text
    assert "<h1" in pages["/docs/author/first-bot"].text
    assert client.get("/docs/..%2FREADME").status_code == 404


def test_the_served_wheel_has_what_a_built_one_has(tmp_path):
    built = zipfile.ZipFile(
        next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
    )
    assert sorted(zipfile.ZipFile(io.BytesIO(own_wheel())).namelist()) == sorted(built.namelist())


def test_the_welcome_pages_line_installs_a_referee_that_plays_and_submits(club, tmp_path):
    token, client = join(club, "Installer")
    line = html.unescape(re.search(r'id="install-unix">(.*?)</pre>', client.get("/").text)[1])
    # The libraries come from this environment, so that nothing is downloaded. referee itself does not.
    (libraries := tmp_path / "libraries").mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if "referee" not in each.name:
            (libraries / each.name).symlink_to(each)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {
        "HOME": str(tmp_path),
        "PATH": path,
        "PYTHONPATH": str(libraries),
        "PIP_NO_INDEX": "1",
    }
    script = f"""{line} && python -c 'import referee; print("from", referee.__file__)' && referee new mine &&
        referee match mine --config {club.address}/me --deals 1 --results games.results &&
        REFEREE_TOKEN={token} referee submit mine {club.address} &&
        python -c 'import referee.server.wheel as w; open("again.whl", "wb").write(w.own_wheel())'"""
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"from {tmp_path}/referee-env/" in done.stdout
    setup = json.loads(query(tmp_path / "games", "SELECT json FROM settings")[0][0])
    assert (setup["table_size"], setup["rules"]["max_turns"], setup["limits"]["move_ms"]) == (3, 14, 400)
    assert client.get("/api/me").json()["playing"]
    # An installed referee serves the same wheel as a clone.
    assert (tmp_path / "again.whl").read_bytes() == client.get(
        re.search(r"/referee-\d\S+\.whl", line)[0]
    ).content


def test_a_draft_outlasts_a_restart_and_the_deadline_is_announced_and_stops_tries(browser, tmp_path):
    soon = (datetime.now(UTC) + timedelta(hours=2)).isoformat(timespec="seconds")
    slow = write_bot(tmp_path / "slow.py", "time.sleep(0.2)", setup="import time")
    config = club_config(tmp_path, ["honest", "counter"], extra=f"deadline = {soon}", deals=50)
    (tmp_path / "bots").mkdir(exist_ok=True)
    shutil.copy(slow, tmp_path / "bots")
    with serving(config) as server:
        token, client = join(server, "Late")
        client.post("/api/draft", json={"files": {"main.py": slow.read_text()}})
        server.stop(signal.SIGKILL)
    with serving(config) as server:
        page, client = open_editor(browser, server, token), server.client(token)
        expect(page.locator("#code")).to_have_value(slow.read_text())
        expect(page.locator("#standing.urgent")).to_contain_text("or this draft will not count")
        page.click("#try")
        expect(page.locator("#stop")).to_be_visible()
        server.host().post("/api/host/deadline", json={"deadline": "2020-01-01T00:00:00Z"})
        expect(page.locator("#report")).to_contain_text("paused while the tournament is played")
        expect(page.locator("#standing")).to_contain_text("You cannot enter now")
        assert client.post("/api/trials", json={"files": starter_files("python")}).status_code == 403
        page.close()


def test_an_open_editor_outlasts_a_restart_and_follows_the_rounds(browser, tmp_path):
    config = club_config(tmp_path, ["honest", "counter", "planner"])
    config.write_text(
        f"""{config.read_text()}
[[rounds]]
name = "One"
deadline = 2098-01-01T00:00:00Z
[[rounds]]
name = "Two"
deadline = 2099-01-01T00:00:00Z
table_size = 2
rules = {{ max_turns = 5 }}
"""
    )
    with serving(config) as server:
        token, _ = join(server, "Stayer")
        page = open_editor(browser, server, token)
        expect(page.locator("#opponents select")).to_have_count(2)
        page.fill("#code", "import time; time.sleep(60)")
        page.click("#try")
        expect(page.locator("#stop")).to_be_visible()
    code = starter_files("python")["strategy.py"].replace(
        "self.game = game", "self.game = game; print('turns', game['rules']['max_turns'], file=sys.stderr)"
    )
    page.fill("#code", code)
    expect(page.locator("#offline")).to_be_visible()
    with serving(config, "--port", server.address.rpartition(":")[2]) as server:
        expect(page.locator("#saving")).to_have_text("Saved")
        expect(page.locator("#report")).to_contain_text("at a restart")
        assert server.client(token).get("/api/draft").json()["files"]["strategy.py"] == code
        server.host().post("/api/host/deadline", json={"deadline": "2020-01-01T00:00:00Z", "round": "One"})
        expect(page.locator("#opponents select")).to_have_count(1)
        page.click("#try")
        page.locator("#games button").first.click()
        expect(page.frame_locator("#game-pane iframe").locator("#remarks .printed")).to_contain_text(
            "turns 5"
        )
        assert page.problems == []
        page.close()
