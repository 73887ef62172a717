"""Check the replay viewer in a real browser, step by step against `referee export`."""

import collections
import functools
import http.server
import itertools
import re
import threading

import pytest

from referee.protocol.faults import BotFault
from referee.rules.cards import sort_cards
from referee.rules.variants import Rules
from tests.reports.web_browser import PHONE, scrolls_sideways, visit
from tests.reports.web_results import Rascal, export, rascals, report, store_games

pytestmark = pytest.mark.slow

VARIANTS = {
    "standard": (4, Rules(max_turns=70)),
    "two seats": (2, Rules(max_turns=50)),
    "hidden cards": (3, Rules(honest_count=False, notice=0.6, max_turns=50)),
    "ten seats playing on": (10, Rules(play_on=True, max_turns=70)),
    "four decks": (5, Rules(decks=4, max_turns=20)),
}

# Presses "step forward" to the end, and reads the page after each press.
READ_EVERY_STEP = """() => {
  const one = (selector, root = document) => root.querySelector(selector);
  const cards = (root) => [...root?.querySelectorAll("[data-card]") ?? []].map((card) => card.dataset.card);
  const seats = () => [...document.querySelectorAll(".seat")];
  const steps = [];
  while (steps.at(-1)?.kind !== "end") {
    steps.push({
      kind: one("#centre").dataset.kind,
      hands: seats().map(cards),
      sizes: seats().map((seat) => one(".size", seat).firstChild.data),
      speech: seats().map((seat) => one(".speech", seat)?.textContent),
      played: cards(one(".played")),
      verdict: one(".played > span")?.textContent,
      pile: one(".pile > span").textContent,
      caption: one("#caption").textContent,
      graph: [...document.querySelectorAll("#graph b")].map((size) => size.textContent),
      everyCard: cards(document),
      claim: one(".claim")?.ariaLabel,
      logs: one("#logs").textContent,
    });
    one("#forward").click();
  }
  return steps;
}"""


@pytest.fixture(scope="module")
def variant(tmp_path_factory):
    """Gives a variant's site, and its game in which most kinds of thing happen."""

    def variety(game):
        kinds = {
            (turn["lie"], turn["caller"] is None, turn["foul"], "noticed" in turn, "stand_in" in turn)
            for turn in game["turns"]
        }
        return len(kinds)

    @functools.cache
    def build(name):
        size, rules = VARIANTS[name]
        bots = rascals(size - 1) | {"fragile": Rascal(0.015)}
        results = store_games(tmp_path_factory.mktemp("variant"), bots, size, 12 // size, rules)
        return report(results, "--logs"), max(export(results), key=variety)

    return build


def expected_steps(game):
    """List each play, call, reveal and foul, with its turn, the hands and the turns in the pile."""
    hands, pile = [list(hand) for hand in game["hands"]], []
    for turn in game["turns"]:
        for card in turn["cards"]:
            hands[turn["player"]].remove(card)
        pile = [*pile, turn]
        if not turn["foul"]:
            yield "play", turn, list(map(sort_cards, hands)), pile
        if turn["caller"] is not None:
            yield "call", turn, list(map(sort_cards, hands)), pile
        if turn["taker"] is not None:
            hands[turn["taker"]] += turn.get("drawn") or [card for play in pile for card in play["cards"]]
            pile = []
            yield "foul" if turn["foul"] else "reveal", turn, list(map(sort_cards, hands)), pile


def beside_the_export(steps, game):
    shown = [step for step in steps if step["kind"] in ("play", "call", "reveal", "foul")]
    return zip(shown, expected_steps(game), strict=True)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_replay_stepped_to_its_end_agrees_with_the_export(page, variant, name):
    site, game = variant(name)
    visit(page, site, f"replay.html?game={game['game']}")
    steps = page.evaluate(READ_EVERY_STEP)
    assert page.locator(".seat .name").all_text_contents() == game["bots"]
    assert steps[0]["hands"] == game["hands"]
    assert steps[0]["speech"][game["first"]] == "Opens"
    for step, (kind, turn, hands, pile) in beside_the_export(steps, game):
        assert (step["kind"], step["hands"], step["played"]) == (kind, hands, turn["cards"])
        assert step["sizes"] == step["graph"] == [str(len(hand)) for hand in hands]
        assert step["pile"] == f"Pile: {sum(len(play['cards']) for play in pile)}"
        truth = "Lie" if turn["lie"] else "True"
        assert ("Foul" if turn["foul"] else truth) in step["verdict"]
        if kind == "call":
            assert step["speech"][turn["caller"]] == "Bullshit!"
        elif kind != "play":
            assert (
                step["speech"][turn["taker"]] == f"{'Draws' if 'drawn' in turn else 'Takes'} {turn['taken']}"
            )
    forfeits = [step["speech"].index("Forfeits") for step in steps if step["kind"] == "forfeit"]
    assert forfeits == [forfeit["seat"] for forfeit in game["forfeits"]]
    assert [int(words[:-2]) for words in steps[-1]["speech"]] == game["places"]
    assert ("turn limit" in steps[-1]["caption"]) == game["max_turns_reached"]
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)


@pytest.mark.parametrize("name", VARIANTS)
def test_one_seats_view_holds_no_hidden_card(page, variant, name):
    site, game = variant(name)
    seat = next(seat for seat, name in enumerate(game["bots"]) if name != "fragile")
    visit(page, site, f"replay.html?game={game['game']}#seat={seat}")
    steps = page.evaluate(READ_EVERY_STEP)
    assert steps[0]["everyCard"] == game["hands"][seat]
    for step, (kind, turn, hands, pile) in beside_the_export(steps, game):
        is_seen = kind in ("reveal", "foul") or turn["player"] == seat
        own_plays = [card for play in pile if play["player"] == seat for card in play["cards"]]
        assert sorted(step["everyCard"]) == sorted(hands[seat] + own_plays + turn["cards"] * is_seen)
        if not is_seen:
            assert step["verdict"] == "Face down"
            assert ": a lie" not in step["caption"]
        if kind == "play":
            assert ("noticed" in step["caption"]) == (seat in turn.get("noticed", []))
        if name == "hidden cards":
            assert step["graph"] == [str(len(hands[seat]))]
            assert all(step["sizes"][other] == "?" for other in {0, 1, 2} - {seat} if hands[other])
    assert not any(hand for other, hand in enumerate(steps[-1]["hands"]) if other != seat)
    assert page.locator("#logs pre").last.text_content() == f"<i>diary of seat {seat}</i>"
    assert not any(step["logs"] for step in steps[:-1])
    assert page.locator("#logs details").count() == 1


class OneCardClaimer:
    """A `OneCardClaimer` always announces one card, and never calls."""

    def __init__(self, choose):
        self.choose = choose

    def handle(self, message):
        if message["type"] == "play":
            return {"id": message["id"], "cards": self.choose(message["hand"]), "count": 1}
        return {"id": message.get("id"), "call": False}


def test_games_that_differ_only_in_secrets_look_the_same_from_a_seat(page, tmp_path):
    def documents(name, choose):
        bots = {"a": OneCardClaimer(lambda hand: hand[:1]), "b": OneCardClaimer(choose)}
        rules = Rules(honest_count=False, notice=0, max_turns=9)
        site = report(store_games(tmp_path / name, bots | {"c": bots["b"]}, 3, rules=rules))
        visit(page, site, "replay.html?game=1#seat=0")
        assert page.inner_text(".seat .name") == "a"
        script = """() => Array.from({ length: 10 }, () => {
          const html = document.documentElement.outerHTML;
          document.getElementById("forward").click();
          return html;
        })"""
        return page.evaluate(script)

    assert documents("lowest", lambda hand: hand[:1]) == documents("hiding", lambda hand: hand[-3:])


def test_the_keyboard_steps_jumps_and_plays(page, variant):
    site, game = variant("standard")
    stops = [n for n, turn in enumerate(game["turns"], start=1) if turn["taker"] is not None]
    total = len(game["turns"])
    visit(page, site, f"replay.html?game={game['game']}")
    for key, turn in [
        ("ArrowRight", 1), ("ArrowLeft", 0), ("ArrowLeft", 0), ("End", total), ("ArrowRight", total),
        ("p", stops[-1]), ("Home", 0), ("n", stops[0]), ("n", stops[1]),
    ]:  # fmt: skip
        page.keyboard.press(key)
        assert page.inner_text("#link") == f"Turn {turn} of {total}", key
    page.evaluate("location.hash = 'turn=2'")
    page.wait_for_selector(f"#link:text-is('Turn 2 of {total}')")
    page.keyboard.press("v")
    assert page.input_value("#view") == "0"
    for key in ("End", "ArrowLeft", "ArrowLeft", "Space"):
        page.keyboard.press(key)
    page.wait_for_selector("#centre[data-kind=end]")
    assert page.get_attribute("#play", "aria-label") == "Play"


def test_the_mouse_scrubs_and_the_address_leads_back_to_the_same_moment(page, variant):
    site, game = variant("standard")
    visit(page, site, f"replay.html?game={game['game']}")
    page.locator("#graph svg").first.click()
    middle = int(page.get_attribute("#scrubber", "max")) / 2
    assert abs(int(page.input_value("#scrubber")) - middle) <= 2
    page.fill("#scrubber", "3")
    page.click("#next-call")
    page.click("#forward")
    page.select_option("#view", "2")
    table, address = page.inner_html("#table"), page.get_attribute("#link", "href")
    page.wait_for_url(re.compile(f"{address}$"))
    page.reload()
    page.wait_for_selector(".seat")
    assert page.inner_html("#table") == table


@pytest.mark.parametrize("address", ["#turn=-4&seat=77", "#turn=x&step=<b>&seat=9", "#turn=1.5"])
def test_a_senseless_address_shows_the_deal(page, variant, address):
    visit(page, variant("standard")[0], f"replay.html?game=1{address}")
    assert page.get_attribute("#centre", "data-kind") == "deal"


def test_a_game_that_is_not_in_the_report_says_how_to_add_it(unwatched_page, variant):
    # The browser itself complains of the missing file.
    page = unwatched_page
    for query in ("", "?game=../static/theme", "?game=999"):
        visit(page, variant("standard")[0], f"replay.html{query}")
        assert "--game N" in page.inner_text("#missing:visible")


def test_a_game_with_no_turns(page, tmp_path):
    results = store_games(tmp_path, {"a": Rascal(1), "b": Rascal(1)}, 2)
    visit(page, report(results), "replay.html?game=1")
    assert [step["kind"] for step in page.evaluate(READ_EVERY_STEP)] == ["deal", "forfeit", "end"]


class Witness(Rascal):
    """A `Witness` notes the last plays that it is told of in each game, and the hands that it holds."""

    def __init__(self):
        super().__init__(0.004)
        self.games = []

    def handle(self, message):
        if message["type"] == "game_start":
            self.games.append(
                {"seat": message["seat"], "turn": 0, "last": set(), "noticed": set(), "hands": {}}
            )
        game = self.games[-1]
        game["turn"] += sum(event["type"] in ("played", "foul") for event in message.get("events", []))
        if message["type"] == "challenge":
            game["hands"][game["turn"]] = list(message["hand"])
            for field in ("last", "noticed"):
                game[field] |= {game["turn"]} if message[field] else set()
        reply = super().handle(message)
        if message["type"] == "challenge" and message["last"]:
            reply["call"] = self.chance() < 0.7
        return reply


def test_a_seats_view_tells_what_a_bot_in_that_seat_was_really_sent(page, tmp_path):
    bots = {name: Witness() for name in "abcd"}
    results = store_games(tmp_path, bots, 4, 2, Rules(honest_count=False, notice=0.6, max_turns=90))
    site, games, seen = report(results), export(results), collections.Counter()
    for game, sent in zip(games, bots["a"].games, strict=True):
        seat = sent["seat"]
        visit(page, site, f"replay.html?game={game['game']}#seat={seat}")
        steps = page.evaluate(READ_EVERY_STEP)
        number = 0
        for step, (kind, turn, hands, _) in beside_the_export(steps, game):
            number += kind in ("play", "foul")
            if turn["player"] == seat:
                continue
            if kind == "play":
                assert ("last cards" in step["caption"]) == (number in sent["last"])
                assert ("noticed" in step["caption"]) == (number in sent["noticed"])
                assert step["hands"][seat] == sent["hands"].get(number, step["hands"][seat])
                seen["told" if number in sent["last"] else "not told"] += not hands[turn["player"]]
            elif kind == "foul":
                assert (step["claim"], "announces the wrong" in step["caption"]) == (None, True)
                seen["foul"] += 1
        if any(forfeit["seat"] == seat for forfeit in game["forfeits"]):
            assert steps[-1]["hands"][seat] == []
            seen["forfeit"] += 1
    assert all(seen[case] for case in ("told", "not told", "foul", "forfeit")), seen


def test_a_seats_view_does_not_tell_how_long_the_game_will_last(page, tmp_path):
    def viewer(turns):
        bots = {name: OneCardClaimer(lambda hand: hand[:1]) for name in "abc"}
        site = report(store_games(tmp_path / str(turns), bots, 3, rules=Rules(max_turns=turns)), "--logs")
        visit(page, site, "replay.html?game=1#turn=5&seat=0")
        return page.inner_html("#viewer")

    assert viewer(6) == viewer(30)
    assert (page.inner_text("#link"), page.inner_text("#logs")) == ("Turn 5", "")
    page.fill("#scrubber", "2")
    assert (page.inner_text("#link"), page.get_attribute("#scrubber", "max")) == ("Turn 2", "5")


def test_a_forfeit_stands_alone_or_beside_the_named_play_that_it_was_asked_about(page, tmp_path):
    class Fouler:
        def handle(self, message):
            return {"id": message.get("id"), "cards": message.get("hand", [])[:1], "rank": "?", "call": False}

    class Quitter(OneCardClaimer):
        def __init__(self, at):
            self.at, self.choose = at, lambda hand: hand[:1]

        def handle(self, message):
            if message["type"] == self.at and message["events"]:
                raise BotFault("crash", "left")
            return super().handle(message)

    bots = {
        "fouler": Fouler(),
        "to-play": Quitter("play"),
        "to-call": Quitter("challenge"),
        "z": Quitter(None),
    }
    results = store_games(tmp_path, bots, 4, 2, Rules(max_turns=5))
    site, seen = report(results), set()
    for game in export(results):
        visit(page, site, f"replay.html?game={game['game']}")
        for before, step in itertools.pairwise(page.evaluate(READ_EVERY_STEP)):
            if step["kind"] == "forfeit":
                quitter = game["bots"][step["speech"].index("Forfeits")]
                assert bool(step["played"]) == ("the claim of" in step["caption"]) == (quitter == "to-call")
                seen.add((quitter, before["kind"]))
    assert seen >= {("to-play", "foul"), ("to-call", "play")}


def test_space_plays_after_a_click_and_play_is_a_few_tabs_away(page, variant):
    site, game = variant("standard")
    visit(page, site, f"replay.html?game={game['game']}#turn=30")
    presses = 0
    while page.evaluate("document.activeElement.id") != "play":
        page.keyboard.press("Tab")
        presses += 1
    assert presses < 10
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    assert (page.get_attribute("#play", "aria-label"), page.inner_text("#link")[:8]) == ("Play", "Turn 29 ")
    page.click("#start")
    page.keyboard.press("Space")
    assert page.get_attribute("#play", "aria-label") == "Pause"


def test_the_address_follows_fast_play_and_outlasts_the_skip_link(page, variant):
    site, game = variant("standard")
    visit(page, site, f"replay.html?game={game['game']}#turn=3")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert (page.url.endswith("#turn=3"), page.evaluate("document.activeElement.id")) == (True, "play")
    page.select_option("#speed", "150")
    script = """() => new Promise((done) => {
      const link = document.getElementById("link"), pairs = [];
      new MutationObserver(() => pairs.push([link.hash, location.hash]) === 5 && done(pairs.slice(1)))
        .observe(link, { attributes: true });
      document.getElementById("play").click();
    })"""
    assert all(shown == address for shown, address in page.evaluate(script))


def test_ten_like_names_on_a_phone_are_told_apart_in_view_and_placed(page, tmp_path):
    bots = {f"the-team-alpha-bot-v{number}": Rascal() for number in range(10)}
    results = store_games(tmp_path, bots, 10, rules=Rules(decks=2, play_on=True, max_turns=150), matches=1)
    [game] = export(results)
    page.set_viewport_size(PHONE)
    visit(page, report(results), "replay.html?game=1")
    ends = "nodes => nodes.filter(node => node.scrollWidth <= node.clientWidth).map(node => node.textContent)"
    assert len(set(page.eval_on_selector_all(".seat .own", ends))) == 10
    script = """async () => {
      const top = (selector) => document.querySelector(selector)?.getBoundingClientRect().top;
      const seen = [];
      while (seen.length < 16) {
        document.getElementById("forward").click();
        await new Promise(requestAnimationFrame);
        const seat = top(".losing") ?? top(".calling") ?? top(".acting");
        seen.push(seat >= 0 && seat + 40 <= top("#controls"));
      }
      return seen;
    }"""
    page.set_viewport_size(PHONE | {"height": 560})
    assert all(page.evaluate(script))
    assert page.evaluate("scrollY") > 0
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    out = page.locator(".seat.out").all()
    assert out
    for seat in out:
        assert seat.locator(".speech").inner_text()[:-2] == str(
            game["places"][int(seat.get_attribute("data-seat"))]
        )


def test_a_reload_shows_a_new_reports_game_even_if_the_old_may_be_cached(unwatched_page, tmp_path):
    class Caching(http.server.SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("Cache-Control", "max-age=3600")
            super().end_headers()

    page, site = unwatched_page, tmp_path / "site"
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Caching, directory=site)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            for name in ("old", "new"):
                report(store_games(tmp_path / name, {name: Rascal(), "z": Rascal()}, 2), "--out", site)
                if name == "old":
                    page.goto(f"http://127.0.0.1:{server.server_port}/replay.html?game=1")
                else:
                    page.reload()
                assert page.wait_for_selector(".seat .name").text_content() == name
        finally:
            page.goto("about:blank")
            server.shutdown()
