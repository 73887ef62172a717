"""One running contest, used and misused through its API. Each entrant's files hold a secret."""

import contextlib
import io
import json
import os
import re
import socket
import textwrap
import tomllib
import zipfile

import pytest

from referee.server.listening import MAX_CONNECTIONS
from tests.commands import PROGRAMS, referee, wait_until, write_bot
from tests.serving import JOIN_CODE, club_config, own_game, poll, rated, serving, upload, verdict

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
ROSTER = (
    "name,public_name,note\nAnn Quill,Comet,ann-roster-secret\nBob Marsh,Dingo,bob-roster-secret\nCy Reed,,\n"
)


# Enough code for a copy to stand out.
SHARED = "def unused():\n" + textwrap.indent((PROGRAMS / "prober.py").read_text(), "    ")


def secret_bot(folder, owner):
    code = f"if kind == 'game_start': log('{owner}-log-secret {MARKUP}')"
    return write_bot(folder / f"{owner}.py", code, setup=f"# {owner}-source-secret\n{SHARED}")


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    folder = tmp_path_factory.mktemp("club")
    (folder / "class.csv").write_text(ROSTER)
    terms = {"upload_mb": 1, "uploads_per_hour": 4, "challenges_per_hour": 1, "open_tables": 1}
    config = club_config(folder, ["honest"], terms, roster="class.csv", name=f"Club {MARKUP}")
    with serving(config) as server:
        server.tokens = server.invite()
        server.ann, server.bob, server.cy = map(server.client, server.tokens.values())
        server.owner, server.nobody = server.host(), server.client()
        first = upload(server.ann, secret_bot(folder, "ann"), f"{MARKUP}.py")
        second = upload(server.bob, secret_bot(folder, "bob"))
        assert [verdict(*each)["state"] for each in ((server.ann, first), (server.bob, second))] == [
            "accepted"
        ] * 2
        for name in ("Comet", "Dingo"):
            rated(server.nobody, name)
        yield server


def test_an_entrant_sees_their_own_log_and_nobody_elses(club):
    game = own_game(club.ann)
    for path in (f"/api/logs/ladder/{game}", f"/results/ladder/games/{game}.js"):
        assert set(re.findall(r"\w+-\w+-secret", club.ann.get(path).text)) == {"ann-log-secret"}
    assert "secret" not in club.ann.get(path, headers={"Sec-Fetch-Site": "cross-site"}).text
    page = club.ann.get("/me").text
    assert (MARKUP in page, "&lt;img src=x" in page) == (False, True)


def test_an_upload_lands_under_its_entrants_name_and_tokens_are_not_stored(club):
    assert {path.stem for path in (club.config.parent / "bots").glob("[!.]*")} == {"Ann Quill", "Bob Marsh"}
    kept = b"".join(file.read_bytes() for file in (club.log, *club.config.with_suffix(".ladder").iterdir()))
    assert not any(token.encode() in kept for token in club.tokens.values())


def test_the_hosts_page_shows_the_audits_findings(club):
    found = poll(
        club.owner, "/api/host", lambda host: host["audited"] and host["audited"]["audit"]["findings"]
    )
    assert sorted(found["audited"]["audit"]["findings"][0]["bots"]) == ["Ann Quill", "Bob Marsh"]
    assert "Alike in source" in club.owner.get("/host").text


def test_the_public_standings_have_the_fields_of_the_command(club):
    served = club.nobody.get("/api/standings").json()
    printed = json.loads(referee("standings", club.config.with_suffix(".ladder"), "--format", "json").stdout)
    assert served.keys() >= printed.keys()
    assert served["standings"][0].keys() == printed["standings"][0].keys()
    assert {row["bot"] for row in served["standings"]} == {"Comet", "Dingo", "honest"}


def test_submit_waits_for_the_verdict_and_going_back_counts_as_an_upload(club, tmp_path):
    env = {"REFEREE_TOKEN": club.tokens["Bob Marsh"]}
    landed = club.config.parent / "bots/Bob Marsh"
    broken = write_bot(tmp_path / "broken.py", setup="import no_such_module")
    assert "no_such_module" in referee("submit", broken, club.address, env=env, code=1).stdout
    assert "bob-source-secret" in (landed / "bob.py").read_text()

    write_bot(tmp_path / "second/second.py", setup="import helper")
    (tmp_path / "second/helper.py").touch()
    assert "playing as Bob Marsh" in referee("submit", tmp_path / "second", club.address, env=env).stdout
    me = poll(club.bob, "/api/me", lambda me: (me["uploads"][0]["ladder"] or {}).get("elo"))
    assert [upload["state"] for upload in me["uploads"]] == ["accepted", "refused", "accepted"]
    old = me["uploads"][-1]
    assert (old["ladder"]["rank"], old["ladder"]["games"] > 0, old["time"]["move_ms"]) == (None, True, 1000)

    assert verdict(club.bob, club.bob.post(f"/api/entries/{old['id']}/restore"))["digest"] == old["digest"]
    assert [path.name for path in landed.iterdir()] == ["bob.py"]
    assert "4 uploads allowed in an hour" in referee("submit", broken, club.address, env=env, code=1).stderr
    assert "not valid" in referee("submit", broken, club.address, env={"REFEREE_TOKEN": "abc"}, code=1).stderr


def test_an_upload_past_the_size_limit_is_refused_before_it_is_sent(club):
    head = (
        f"POST /api/entries HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {club.tokens['Cy Reed']}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n"
    )
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.py"\r\n\r\n' + bytes(1_100_000)
    for rest in (
        b"Content-Length: 99999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s" % (len(part) * 2, part),
    ):
        with socket.create_connection(("127.0.0.1", club.nobody.base_url.port), timeout=60) as connection:
            connection.sendall(head.encode() + rest)
            assert connection.recv(12) == b"HTTP/1.1 413"
    with socket.create_connection(("127.0.0.1", club.nobody.base_url.port), timeout=60) as connection:
        # This client looks at the answer only once it has sent everything.
        connection.sendall(head.encode() + b"Content-Length: 9000000\r\n\r\n" + bytes(9_000_000))
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert "limit of 1 MiB" in club.cy.post("/api/entries", files={"file": bytes(20 << 20)}).json()["error"]


def test_an_upload_of_no_bot_is_refused(club, tmp_path):
    (tmp_path / "notes.zip").write_bytes(b"not a zip")
    refused = verdict(club.cy, upload(club.cy, tmp_path / "notes.zip", "../../notes.zip"))
    assert (refused["state"], refused["file_name"]) == ("refused", "notes.zip")
    assert "notes.zip" in "".join(refused["report"])
    assert "/referee-" not in "".join(refused["report"])


def test_a_challenge_is_unrated_and_on_deals_of_its_own(club):
    assert club.ann.post("/api/challenges", json={"opponents": ["Ann Quill"]}).status_code == 404
    asked = club.ann.post("/api/challenges", json={"opponents": ["sample:planner", "Dingo"]})
    assert (asked.status_code, asked.json()["opponents"]) == (202, ["planner", "Dingo"])
    me = poll(club.ann, "/api/me", lambda me: len(me["challenges"][0]["games"]) == 6)
    counted = referee("export", club.config.with_suffix(".ladder")).stdout.splitlines()
    assert not {game["game"] for game in me["challenges"][0]["games"]} & {
        json.loads(g)["game"] for g in counted
    }
    assert "allowed in an hour" in club.ann.post("/api/challenges").json()["error"]


def test_a_seat_gets_only_its_own_messages_and_a_slip_is_no_forfeit(club):
    assert club.ann.post("/api/table", json={"opponents": ["Bob Marsh"]}).status_code == 400
    assert club.ann.post("/api/table", json={"opponents": ["Ann Quill"]}).status_code == 201
    assert club.cy.post("/api/table").status_code == 429
    messages, news = [], {"closed": None}
    while not news["closed"]:
        news = club.ann.get("/api/table", params={"known": len(messages)}).json()
        messages += news["messages"]
        if news["messages"] and "id" in (asked := messages[-1]):
            if asked["type"] == "play":
                assert (
                    club.ann.post("/api/table/reply", json={"id": asked["id"], "cards": ["x"]}).status_code
                    == 400
                )
            reply = {"id": asked["id"], "cards": asked["hand"][:1], "call": False}
            assert club.ann.post("/api/table/reply", json=reply).status_code == 200
    assert [messages[0]["type"], messages[-1]["type"]] == ["game_start", "game_end"]
    assert {message["seat"] for message in messages[:-1]} == {news["names"].index("Human")}
    assert news.keys() == {"table", "names", "messages", "closed"}
    assert "forfeit" not in json.dumps(messages)


def test_joining_takes_only_a_free_name_and_inviting_again_revokes(club):
    def join(name):
        return club.client().post("/api/join", json={"name": name, "code": JOIN_CODE})

    for name in ("quill, ANN", "Comet", "Cy Reed", "Honest", "champion"):
        assert join(name).status_code == 409, name
    for name in ("../x", ".hidden", "", "a\x1bb", "Bob.py"):
        assert join(name).status_code == 400, name
    old = club.client(join(MARKUP).json()["token"])
    assert (old.get("/api/me").json()["name"], join(MARKUP.upper()).status_code) == (MARKUP, 409)
    assert MARKUP not in club.owner.get("/host").text
    new = club.client(club.invite(MARKUP)[MARKUP])
    assert (old.get("/api/me").status_code, new.get("/api/me").status_code) == (401, 200)


def test_another_site_cannot_use_a_cookie_and_the_hosts_link_ends_with_their_first_change(club):
    body = {"names": ["Eve"]}
    for origin in ("https://elsewhere.example", "null", f"{club.address}0"):
        assert club.owner.post("/api/host/invites", json=body, headers={"Origin": origin}).status_code == 403
    bare = club.client()
    bare.cookies = club.owner.cookies
    assert bare.post("/api/host/invites", json=body).status_code == 403
    preview = club.client()
    assert preview.get(club.host_link, follow_redirects=True).url.path == "/host"
    assert club.owner.post("/api/host/invites", json=body).status_code == 201
    assert [preview.get("/api/host").status_code, club.client().get(club.host_link).status_code] == [401, 401]
    assert club.owner.get("/api/host").status_code == 200
    cookie = club.client().get(f"/enter?token={club.tokens['Cy Reed']}").headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie) == (True, True)


def test_the_downloads_work_as_they_are(club, tmp_path):
    (tmp_path / "rules.toml").write_bytes(club.nobody.get("/rules.toml").content)
    assert tomllib.loads((tmp_path / "rules.toml").read_text()).keys() == {
        "name",
        "table_size",
        "packages",
        "rules",
        "limits",
    }
    zipfile.ZipFile(io.BytesIO(club.nobody.get("/starters/python.zip").content)).extractall(tmp_path)
    assert (
        "3 games"
        in referee("match", "python-bot", "--config", "rules.toml", "--deals", 1, cwd=tmp_path).stdout
    )


def test_too_many_connections_and_too_many_guesses_are_refused_at_once(club):
    place = ("127.0.0.1", club.nobody.base_url.port)
    with contextlib.ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(place, timeout=60))
            for _ in range(MAX_CONNECTIONS + 1)
        ]
        assert idle[-1].recv(12) == b"HTTP/1.1 503"
    wait_until(lambda: len(os.listdir(f"/proc/{club.process.pid}/fd")) < 100)
    codes = [
        club.nobody.post("/api/join", json={"name": "x", "code": code}).status_code
        for code in (*"0123456789", JOIN_CODE)
    ]
    assert (codes[0], codes[-1]) == (401, 429)
    assert club.ann.get("/api/me").status_code == 200


def test_a_finding_stays_when_one_copy_is_disqualified_and_the_deadline_passes(club):
    assert club.owner.post("/api/host/disqualify", json={"name": "Bob Marsh"}).status_code == 200
    club.config.write_text(
        club.config.read_text().replace("[server]", '[[bots]]\nsample = "counter"\n[server]')
    )
    assert club.owner.post("/api/host/deadline", json={"deadline": "2020-01-01T00:00:00Z"}).status_code == 200
    found = poll(club.owner, "/api/host", lambda host: host["audited"]["results"] == "tournament")
    assert [sorted(each["bots"]) for each in found["audited"]["audit"]["findings"]] == [
        ["Ann Quill", "Bob Marsh"]
    ]
