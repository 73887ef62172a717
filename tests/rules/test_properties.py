"""Play seeded random games, in every combination of variants, through the real game loop."""

import copy
import itertools
import random

import msgspec
import pytest

from referee.match.table import play_game
from referee.protocol.dealer import Dealer
from referee.protocol.faults import BotFault
from referee.protocol.messages import Play, TimeLimits
from referee.protocol.replay import Mismatch, replay
from referee.rules.cards import DECK, sort_cards
from referee.rules.deal import Deal, deal_cards
from referee.rules.game import Game
from referee.rules.variants import Rules

VARIANTS = [
    pytest.param(
        seats,
        Rules(decks=decks, play_on=play_on, honest_count=honest, max_turns=120).for_seats(seats),
        id=f"seats={seats},decks={decks},play_on={play_on},honest_count={honest}",
    )
    for seats, decks, play_on, honest in itertools.product(
        (2, 3, 4, 10), (1, 2, 4), (False, True), (True, False)
    )
    if seats > 2 or decks == 2
]


class Wild:
    """Plays at random, fouls and forfeits included. `hook` sees each request, and may replace the reply."""

    next_id = time_ms = 0

    def __init__(self, chance, hook):
        self.chance, self.hook, self.heard = chance, hook, []

    def tell(self, message):
        self.heard.append(msgspec.json.encode(message))

    def ask(self, request):
        self.tell(request)
        roll = self.chance.random()
        if roll < 0.002:
            raise BotFault("crash", "by chance")
        if isinstance(request, Play):
            picks = self.chance.sample(
                range(len(request.hand)), min(len(request.hand), self.chance.randint(1, 5))
            )
            reply = {"cards": [request.hand[pick] for pick in picks], "count": 1 if roll < 0.2 else None}
            reply["rank"] = "7" if roll > 0.97 else None
        else:
            reply = {"call": roll < 0.3 / len(request.hand_sizes)}
        return msgspec.convert({"id": 0} | (self.hook(request, reply) or reply), request.reply_type)


def run(game, seed, hook=lambda request, reply: None):
    seats = len(game.hands)
    players = {seat: Wild(random.Random(f"{seed} {seat}"), hook) for seat in range(seats)}
    play_game(Dealer(game), players, list("abcdefghij"[:seats]), range(seats), TimeLimits(1, 1))
    return players


def new_game(seed, seats, rules):
    return Game(rules, deal_cards(b"%d" % seed, seats, rules))


@pytest.mark.parametrize(("seats", "rules"), VARIANTS)
def test_cards_are_conserved_and_games_end_and_replay(seats, rules):
    deck = sort_cards(DECK * rules.decks)
    for seed in range(8):
        game = new_game(seed, seats, rules)

        def conserved(*_, game=game):
            assert sort_cards(itertools.chain(*game.hands, game.pile, game.draw_pile, game.discards)) == deck
            assert all(hand == sort_cards(hand) for hand in game.hands)

        run(game, seed, conserved)
        conserved()
        assert game.over
        assert len(game.turns) <= rules.max_turns
        assert min(game.places()) == 1
        record = msgspec.msgpack.decode(msgspec.msgpack.encode(game.record()), type=type(game.record()))
        again = replay(record, rules, game.deal)
        assert [
            event for step in again.steps for event in step.events
        ] + again.closing_events == game.public.events


def twin(game, seat, chance):
    """Return the same game as far as `seat` can tell, with every card that it never saw swapped."""
    steps = replay(game.record(), game.rules, game.deal).steps
    seen = {"AS", *game.deal.hands[seat]}
    for step in steps:
        seen.update(step.hands[seat], step.cards if step.caller is not None or step.foul else ())
    # A stand-in's choice depends on its cards, so they must stay what they are.
    for forfeit in game.forfeits:
        seen.update(game.deal.hands[forfeit.seat], *(step.hands[forfeit.seat] for step in steps))
    unseen = [card for card in DECK if card not in seen]
    swap = dict(zip(unseen, chance.sample(unseen, len(unseen)), strict=True))

    def swapped(cards):
        return [swap.get(card, card) for card in cards]

    deal = Deal(
        [sort_cards(swapped(h)) for h in game.deal.hands],
        game.deal.first,
        swapped(game.deal.draw_pile),
        game.deal.key,
    )
    plays = iter([swapped(step.cards) for step in steps if not step.stand_in])
    return Game(game.rules, deal), plays


@pytest.mark.parametrize(("seats", "rules"), VARIANTS)
def test_reshuffling_what_a_seat_cannot_see_changes_none_of_its_messages(seats, rules):
    differed = 0
    for seed in range(12):
        # Short games leave more unseen; two players must also stay short of a refill.
        game = new_game(seed, seats, msgspec.structs.replace(rules, max_turns=4 + seed))
        seat = seed % seats
        heard = run(game, seed)[seat].heard
        other, plays = twin(game, seat, random.Random(seed))

        def same_moves(request, reply, plays=plays):
            return reply | {"cards": next(plays)} if isinstance(request, Play) else None

        assert run(other, seed, same_moves)[seat].heard == heard
        differed += other.deal.hands != game.deal.hands
    assert differed >= 3


@pytest.mark.parametrize(("seats", "rules"), [v for v in VARIANTS if not v.values[1].honest_count])
def test_no_count_gives_away_how_many_cards_were_hidden(seats, rules):
    """The opener hides 0 or 2 cards; later another seat is called, so `taken` is covered as well."""
    rules = msgspec.structs.replace(rules, max_turns=3, notice=0)
    for seed in range(6):
        heard = []
        for hidden in (0, 2):
            game = new_game(seed, seats, rules)
            opener = game.deal.first

            def script(request, reply, opener=opener, hidden=hidden):
                if isinstance(request, Play):
                    extra = hidden if request.turns_left == 2 else 0
                    own = request.hand[:1] if request.turns_left else request.hand[-1:]
                    return {"cards": own + request.hand[1 : 1 + extra], "count": 1}
                return {"call": request.turns_left == 0 and request.player != opener}

            players = run(game, -1, script)
            assert not game.forfeits
            # game_end ranks the true hands, so only its events are compared.
            heard.append(
                [
                    (*player.heard[:-1], msgspec.json.decode(player.heard[-1])["events"])
                    for seat, player in players.items()
                    if seat != opener
                ]
            )
        assert heard[0] == heard[1]


def test_replay_refuses_any_change_to_a_record():
    game = new_game(3, 4, Rules(max_turns=40))
    run(game, 3)

    def changed(change):
        record = copy.deepcopy(game.record())
        change(record)
        return record

    for change in (
        lambda r: r.places.reverse(),
        lambda r: r.hands.reverse(),
        lambda r: r.turns.pop(),
        lambda r: r.turns.append(r.turns[0]),
        lambda r: setattr(r.turns[0], "cards", r.hands[(r.first + 1) % 4][:1]),
        lambda r: setattr(r.turns[0], "cards", b"\xff"),
        lambda r: setattr(r.turns[0], "caller", r.first),
        lambda r: setattr(r, "stopped", not r.stopped),
    ):
        with pytest.raises(Mismatch):
            replay(changed(change), game.rules, game.deal)
