"""A class with a team, a former teammate and staff. The team's code and logs hold secrets."""

import codecs
import csv
import io
import json
import zipfile
from urllib.parse import quote

import pytest

from referee.server.app import ROUTES
from tests.commands import SEED, query, write_bot
from tests.serving import JOIN_CODE, club_config, own_game, poll, rated, serving, upload, verdict

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
TEAM = "Quill & Co"
ROSTER = f"""name,id,team,public_name,note
Ann Quill,1001,{TEAM},Comet,ann-roster-secret
Bob Marsh,1002,{TEAM},Comet,bob-roster-secret
Dee Moved,1003,{TEAM},Comet,
Cy Reed,1004,,Dingo,
Zoë Idle,1005,,,
"""


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    (folder / "class.csv").write_text(ROSTER)
    config = club_config(folder, ["honest"], roster="class.csv", teams="team", name=f"Club {MARKUP}")
    bot = write_bot(
        folder / "main.py",
        f"if kind == 'game_start': log('team-log-secret {MARKUP}')",
        setup=f"# team-source-secret {MARKUP} {folder}/",
    )
    with zipfile.ZipFile(folder / "Zoë's bot.zip", "w") as archive:
        archive.write(bot, "bot/main.py")
        archive.writestr("bot/weights.bin", bytes(100))
    with serving(config) as server:
        server.tokens = server.invite()
        server.ann, server.bob, server.dee, server.cy, server.zoe = map(server.client, server.tokens.values())
        server.owner, server.nobody, server.sent = server.host(), server.client(), folder / "Zoë's bot.zip"
        assert verdict(server.ann, upload(server.ann, server.sent))["state"] == "accepted"
        rated(server.nobody, "Comet")

        assert server.dee.get("/api/entries/1/file").status_code == 200
        assert server.dee.post("/api/table", json={"opponents": [TEAM]}).status_code == 201
        assert server.bob.get("/api/table").status_code == 404
        (folder / "class.csv").write_text(ROSTER.replace(f"1003,{TEAM},Comet", "1003,,"))
        poll(server.dee, "/api/me", lambda me: me["name"] != TEAM)
        assert server.dee.get("/api/table").status_code == 404

        made = server.owner.post("/api/host/staff", json={"names": ["Tia", "Rex"]}).json()["invites"]
        server.tokens |= {each["name"]: each["token"] for each in made}
        server.staff, server.revoked = (server.browser(each["token"]) for each in made)
        rex = server.revoked.get("/api/host").json()["staff"][1]
        assert server.staff.post(f"/api/host/accounts/{rex['account']}/remove").json() == {"removed": "Rex"}
        # A changed roster starts the ladder again.
        poll(server.ann, "/api/me", lambda me: me["opponents"])
        yield server


# The status that nobody, another entrant, staff and a teammate each get, for the team's things.
OPEN, ENTRANTS, HOST = (200, 200, 200, 200), (401, 200, 403, 200), (401, 403, 200, 403)
SHARED, HOST_WITH_NO_BODY = (401, 404, 200, 200), (401, 403, 400, 403)
ENTRANTS_WITH_NO_BODY = (401, 400, 403, 400)
WALK = {
    "GET /": OPEN,
    "GET /api/contest": OPEN,
    "GET /api/standings": OPEN,
    "GET /enter": (401, 401, 401, 401),
    "GET /protocol.md": OPEN,
    "GET /rules.toml": OPEN,
    "GET /starters/{language}.zip": OPEN,
    "GET /static/{file}": OPEN,
    "GET /standings": (307, 307, 307, 307),
    "GET /replays": (307, 307, 307, 307),
    "GET /results/{results}/static/{file}": OPEN,
    "GET /results/{results}/games/{game}.js": OPEN,
    "GET /results/{results}/{page:path}": OPEN,
    "POST /api/join": (400, 400, 400, 400),
    "POST /api/sign-in": (400, 400, 400, 400),
    "GET /me": ENTRANTS,
    "GET /play": ENTRANTS,
    "GET /entries/{upload}": SHARED,
    "GET /api/me": ENTRANTS,
    "GET /api/entries/allowed": ENTRANTS,
    "POST /api/entries": (401, 400, 403, 400),
    "GET /api/entries/{upload}": (401, 404, 403, 200),
    "GET /api/entries/{upload}/file": SHARED,
    "POST /api/entries/{upload}/cancel": (401, 404, 403, 409),
    "GET /api/logs/{results}/{game}": (401, 404, 403, 200),
    "POST /api/challenges": (401, 409, 403, 202),
    "POST /api/entries/{upload}/restore": (401, 404, 403, 202),
    "GET /rules": OPEN,
    "GET /protocol": OPEN,
    "GET /docs/{page:path}": (404, 404, 404, 404),
    "GET /referee-{version}-py3-none-any.whl": (404, 404, 404, 404),
    "GET /edit": ENTRANTS,
    "GET /api/draft": ENTRANTS,
    "POST /api/draft": ENTRANTS_WITH_NO_BODY,
    "POST /api/draft/allowed": ENTRANTS_WITH_NO_BODY,
    "POST /api/draft/enter": ENTRANTS_WITH_NO_BODY,
    "GET /api/draft/start?version={upload}": (401, 404, 403, 200),
    "GET /api/draft/file?entrant={name}": SHARED,
    "POST /api/trials": ENTRANTS_WITH_NO_BODY,
    "GET /api/trials/{trial}": SHARED,
    "GET /trials/{trial}/replay.html": (401, 200, 200, 200),
    "GET /trials/{trial}/static/{file}": OPEN,
    "GET /trials/{trial}/games/{game}.js": SHARED,
    "POST /api/trials/{trial}/cancel": (401, 404, 403, 200),
    "POST /api/table": (401, 201, 403, 201),
    "GET /api/table": ENTRANTS,
    "POST /api/table/reply": (401, 409, 403, 409),
    "POST /api/table/leave": ENTRANTS,
    "GET /host": HOST,
    "GET /host/entrants/{name:path}": HOST,
    "GET /host/entrants/{name:path}/results/{results}/static/{file}": HOST,
    "GET /host/entrants/{name:path}/results/{results}/games/{game}.js": HOST,
    "GET /host/entrants/{name:path}/results/{results}/{page:path}": HOST,
    "GET /api/host": HOST,
    "GET /api/host/entrants": HOST,
    "GET /api/host/entrants/{name:path}": HOST,
    "POST /api/host/invites": HOST_WITH_NO_BODY,
    "POST /api/host/staff": HOST_WITH_NO_BODY,
    "POST /api/host/accounts/{account}/link": (401, 403, 404, 403),
    "POST /api/host/accounts/{account}/remove": (401, 403, 404, 403),
    "POST /api/host/disqualify": HOST_WITH_NO_BODY,
    "POST /api/host/deadline": HOST_WITH_NO_BODY,
    "GET /api/host/grades": (401, 403, 404, 403),
    "GET /api/host/marks": (401, 403, 400, 403),
    "POST /api/host/extension": HOST_WITH_NO_BODY,
    "GET /term": OPEN,
    "GET /api/term": OPEN,
    "POST /api/sign-out": OPEN,
}


def test_every_route_as_each_kind_of_visitor(club, tmp_path):
    assert sorted(f"{route.method} {route.path}" for route in ROUTES) == sorted(
        each.partition("?")[0] for each in WALK
    )
    values = {"language": "python", "file": "live.js", "results": "ladder", "page": "index.html"}
    values |= {"game": own_game(club.ann), "upload": 1, "name": quote(TEAM), "account": 999}
    files = {"main.py": write_bot(tmp_path / "main.py", f"log('try-log-secret {MARKUP}')").read_text()}
    assert club.ann.post("/api/draft", json={"files": files}).status_code == 200
    started = club.ann.post("/api/trials", json={"files": files})
    assert poll(club.ann, started.headers["location"], lambda found: found["state"] == "done")["games"] == 100
    values |= {"trial": started.json()["id"], "version": "0"}
    ladder_seed = json.loads(query(club.config, "SELECT json FROM settings", suffix=".ladder")[0][0])["seed"]
    never = ["roster-secret", SEED, ladder_seed, JOIN_CODE, *club.tokens.values()]
    outsiders = [club.nobody, club.revoked, club.cy, club.dee]
    clients = [*outsiders, club.browser(club.tokens["Tia"]), club.bob]
    for route, (nobody, other, staff, teammate) in WALK.items():
        own = values | {"game": 1} if "/trials/" in route else values
        method, path = route.replace(":path", "").format(**own).split(maxsplit=1)
        answers = [client.request(method, path) for client in clients]
        assert [each.status_code for each in answers] == [nobody, nobody, other, other, staff, teammate], (
            route
        )
        for answer in answers:
            assert not [secret for secret in never if secret in answer.text], route
            assert str(club.config.parent) not in answer.text or path.endswith("/file"), route
            assert "script-src 'self';" in answer.headers["content-security-policy"]
            assert MARKUP not in answer.text or "html" not in answer.headers["content-type"], route
            assert answer.status_code < 400 or not path.startswith("/api") or answer.json()["error"]
        for answer in answers[: len(outsiders)]:
            assert not [text for text in ("-secret", "Quill", "Marsh") if text in answer.text], route


def test_a_team_shares_its_versions_and_each_says_who_sent_it(club):
    me = club.bob.get("/api/me").json()
    assert (me["team"], me["members"]) == (TEAM, ["Ann Quill", "Bob Marsh"])
    assert (me["uploads"][-1]["sent_by"], me["uploads"][-1]["revision"]) == ("Ann Quill", 1)
    assert "(rev 1)" in club.bob.get("/me").text


def test_staff_see_what_the_entrant_sees_with_its_logs_and_code(club):
    assert club.staff.get("/api/host/entrants/Cy Reed").json() == club.cy.get("/api/me").json()
    assert club.staff.get("/api/host/entrants/Nobody").status_code == 404
    game = own_game(club.ann)
    assert "<form" not in club.staff.get(f"/host/entrants/{TEAM}").text
    for path in (
        f"/api/logs/ladder/{game}?entrant={quote(TEAM)}",
        f"/host/entrants/{TEAM}/results/ladder/games/{game}.js",
    ):
        assert "team-log-secret" in club.staff.get(path).text
    assert club.cy.get(f"/api/logs/ladder/{game}?entrant={quote(TEAM)}").status_code == 404
    page = club.staff.get("/entries/1").text
    assert all(text in page for text in ("bot/main.py", "team-source-secret &lt;img", "it is not text"))


def test_an_upload_comes_back_exactly_as_it_was_sent(club):
    answer = club.bob.get("/api/entries/1/file")
    assert str(club.config.parent).encode() in answer.content
    assert (answer.content, answer.headers["content-type"]) == (
        club.sent.read_bytes(),
        "application/octet-stream",
    )
    assert answer.headers["content-disposition"] == "attachment; filename*=UTF-8''Zo%C3%AB%27s%20bot.zip"


def test_the_code_page_says_why_an_archive_cannot_be_opened(club):
    sent = club.dee.post("/api/entries", files={"file": ("notes.zip", b"not a zip")})
    assert "not a readable archive" in club.dee.get(f"/entries/{verdict(club.dee, sent)['id']}").text


def test_an_entrant_cancels_a_slow_build_and_is_never_told_to_install_a_program(club, tmp_path):
    def send(settings):
        with zipfile.ZipFile(tmp_path / "bot.zip", "w") as archive:
            archive.writestr("bot.toml", settings)
        return upload(club.dee, tmp_path / "bot.zip")

    place = send('build = "sleep 100"\ncommand = "true"\n').headers["location"]
    cancelled = club.dee.post(f"{place}/cancel").json()
    assert (cancelled["state"], "cancelled" in cancelled["report"][-1]) == ("refused", True)
    report = "".join(verdict(club.dee, send('command = "no-such-program"\n'))["report"])
    assert ("ask the host to install it" in report, "Install it" in report) == (True, False), report


def test_the_list_shows_who_needs_help(club, tmp_path):
    broken = write_bot(tmp_path / "broken.py", setup="import no_such_module")
    assert verdict(club.dee, upload(club.dee, broken))["state"] == "refused"
    # The check of an upload would refuse it, so the host puts it there.
    shaky = write_bot(club.config.parent / "bots/Cy Reed.py", "if kind == 'play': sys.exit(1)")

    def states(overview):
        return {row["person"] or row["name"]: row["status"] for row in overview["entrants"]}

    expected = {"Ann Quill": "playing", "Bob Marsh": "playing", "honest": "playing"}
    expected |= {"Cy Reed": "forfeits often", "Dee Moved": "upload failed", "Zoë Idle": "not started"}
    poll(club.staff, "/api/host", lambda overview: states(overview) == expected, 60)
    shaky.unlink()
    data = club.staff.get("/api/host/entrants?bom=1").content
    assert data.startswith(codecs.BOM_UTF8)
    rows = {row["person"]: row for row in csv.DictReader(io.StringIO(data.decode("utf-8-sig")))}
    assert (rows["Bob Marsh"]["team"], rows["Bob Marsh"]["name"], rows["Zoë Idle"]["id"]) == (
        TEAM,
        TEAM,
        "1005",
    )
    assert "no_such_module" in rows["Dee Moved"]["refusal"]


def test_staff_replace_links_and_remove_strays_and_each_change_is_listed(club):
    stray = club.client(
        club.client().post("/api/join", json={"name": "Stray", "code": JOIN_CODE}).json()["token"]
    )
    overview = club.staff.get("/api/host").json()
    place = {row["person"]: f"/api/host/accounts/{row['account']}" for row in overview["entrants"]}
    assert club.staff.post(f"{place['Zoë Idle']}/remove").status_code == 409
    assert club.staff.post(f"{place['Stray']}/remove").status_code == 200
    new = club.client(club.staff.post(f"{place['Zoë Idle']}/link").json()["invites"][0]["token"])
    assert [each.get("/api/me").status_code for each in (stray, club.zoe, new)] == [401, 401, 200]
    # Replacing one's own link must not hide the new one behind a sign-in form.
    assert club.staff.post(f"/api/host/accounts/{overview['staff'][0]['account']}/link").status_code == 201
    assert [(each["who"], each["what"]) for each in club.staff.get("/api/host").json()["changes"][:3]] == [
        ("Tia", "made new staff links for Tia"),
        ("Tia", "made new links for Zoë Idle"),
        ("Tia", "removed the account of Stray"),
    ]


def test_grades_say_that_they_are_unfinished_and_a_challenge_says_why_it_must_wait(club):
    text = club.config.read_text().replace("deals = 1\n", "deals = 100000\n")
    text = text.replace("[server]", '[[bots]]\nsample = "counter"\n[server]')
    club.config.write_text(f"deadline = 2020-01-01T00:00:00Z\n{text}")
    poll(club.owner, "/api/host", lambda overview: overview["has_grades"])
    grades = club.owner.get("/api/host/grades")
    assert (grades.headers["x-grades"], grades.content.startswith(codecs.BOM_UTF8)) == ("unfinished", False)
    assert "The tournament is unfinished" in club.owner.get("/host").text
    refused = club.ann.post("/api/challenges", json={"opponents": ["honest"]})
    assert (refused.status_code, "until the tournament is over" in refused.json()["error"]) == (403, True)
    late = club.client().post("/api/join", json={"name": "Late", "code": JOIN_CODE})
    assert (late.status_code, "deadline has passed" in late.json()["error"]) == (403, True)
    for page in ("games", "index", "replay"):
        assert "referee report" not in club.nobody.get(f"/results/tournament/{page}.html").text
