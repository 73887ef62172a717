"""Sums up a decision as named numbers, each scaled to about 0 to 1, for the network to weigh.

The weights were fitted to exactly these definitions, so changing one calls for new weights.
"""

from collections.abc import Iterable
from math import log, prod, sqrt

from habits import magnitude
from memory import Claim
from options import Option
from outlook import Outlook
from plans import STUCK
from table import without
from threats import Threat
from whereabouts import PILE

NEAR_TURNS = 5
# A network's answer to an input far beyond those of its training could be anything.
FEATURE_BOUND = 2

Named = dict[str, float]


def prefixed(prefix: str, features: Named) -> Named:
    return {f"{prefix}.{name}": value for name, value in features.items()}


def clamp(value: float, bound: float) -> float:
    return max(-bound, min(bound, value))


def bounded(features: Named) -> Named:
    beyond = (name for name, value in features.items() if abs(value) > FEATURE_BOUND)
    return features | {name: clamp(features[name], FEATURE_BOUND) for name in beyond}


def log_rate(rate: float) -> float:
    """A scale that tells "never" from "seldom"."""
    return log(rate + 0.005) / 3


def describe_threat(threat: Threat) -> Named:
    return {
        "nearly_out": 2 / (1 + threat.size),
        "size": magnitude(threat.size),
        "turns": threat.turns / 8,
        "gaps": threat.gaps / 4,
        "slips_through": threat.slips_through,
        "needs_no_lie": sqrt(max(0.0, threat.needs_no_lie)),
        "surest_lie": max(threat.lies),
        "out_in_1": threat.out_by[0],
        "out_in_3": threat.out_by[2],
        "out_in_13": threat.out_by[-1],
        "lies_in_1": threat.lies[0],
    }


class Features(Outlook):
    def describe(self, turns_left: int) -> Named:
        """What matters both to a play and to a call."""
        table, hand = self.table, self.memory.hand
        kept = hand.copy()
        if not self.claimed:
            kept[table.rank] = 0
        on_pile = self.memory.own.expected(PILE)
        on_pile[table.rank] += self.claimed
        with_pile = [min(table.copies, hand[rank] + int(on_pile[rank] + 0.55)) for rank in range(13)]
        features = {
            **self._describe_game(turns_left),
            **prefixed("hand", self._describe_hand(kept)),
            **prefixed("hand_with_pile", self._describe_hand(with_pile)),
            **self._describe_turns(self.by_turn(kept)),
            **prefixed("leader", self._describe_rival(self.leaders[0])),
            **prefixed("runner_up", self._describe_rival(self.leaders[:2][-1])),
            **prefixed("rivals", self._describe_rivals()),
        }
        return bounded(features)

    def describe_play(self, option: Option) -> Named:
        memory, table = self.memory, self.table
        count, played, lie = option.announced, sum(option.cards), option.lie
        cards_left = sum(memory.hand) - played
        suspicion = memory.onlooker.read(count, memory.habits[memory.seat]).lie
        sights = {seat: memory.sight(seat, count, cards_left, suspicion, 1) for seat in self.rivals}
        passes = prod(memory.habits[seat].call_model.passes(sight, lie) for seat, sight in sights.items())
        passes *= (1 - table.notice) ** ((played - count) * len(self.rivals))
        leader = self.threats[self.leaders[0]]
        blockers = sum(
            option.cards[rank] * lies for rank, lies in zip(leader.coming, leader.lies, strict=True)
        )
        false_cards = option.cards.copy()
        false_cards[table.rank] = 0
        hand = self._describe_hand(without(memory.hand, option.cards))
        features = {
            "lie": lie,
            "count": min(2, count / table.copies),
            "false_cards": magnitude(played - option.true_cards) * 1.5,
            "hides_cards": played > count,
            "holds_back": option.true_cards < memory.hand[table.rank],
            "padded": lie and option.true_cards > 0,
            "wrongly_called": (1 - passes) * (not lie),
            "caught": (1 - passes) * lie,
            "caught_with_pile": (1 - passes) * lie * magnitude(table.pile),
            "log_escape": lie * log_rate(passes),
            "hand_proof": min(1.0, sum(sight.hand_proof for sight in sights.values())),
            "counted_proof": min(1.0, sum(sight.counted_proof for sight in sights.values())),
            "suspicion": suspicion,
            "last": cards_left == 0,
            "impossible_count": count > table.copies,
            "false_cards_exposed": magnitude(self._exposed(false_cards)),
            "ranks_that_leader_lacks": magnitude(blockers),
            **prefixed("hand", hand),
            "wins_race": hand["wins_race"] * (passes if lie else 1),
        }
        return bounded(features)

    def describe_call(self, claim: Claim, last: bool) -> Named:
        memory, table = self.memory, self.table
        habits, threat = memory.habits[table.player], self.threats[table.player]
        lie, wait = claim.lie, table.wait(memory.seat)
        others = [seat for seat in self.rivals if seat != table.player]
        lie_passes = truth_passes = 1.0
        for seat in others:
            if table.wait(seat) > wait:
                sight = memory.sight(seat, claim.cards, threat.size, claim.onlooker.lie, claim.own.too_few)
                lie_passes *= memory.habits[seat].call_model.passes(sight, True)
                truth_passes *= memory.habits[seat].call_model.passes(sight, False)
        best_other = min([30, *(self.threats[seat].cost for seat in others)])
        features = {
            "lie": lie,
            "lie_log_odds": log((lie + 0.003) / (1.003 - lie)) / 4,
            "sure_lie": lie > 0.995,
            "lie_with_pile": lie * magnitude(table.pile + claim.cards),
            "suspicion": claim.onlooker.lie,
            "forced_lie": claim.own.forced,
            "too_few": claim.own.too_few,
            "more_than_expected": clamp(claim.cards - claim.own.expected, 2) / 2,
            "single_card": claim.cards == 1,
            "count": min(2, claim.cards / table.copies),
            "last": last,
            "another_calls_a_lie": 1 - lie_passes,
            "another_calls_the_truth": 1 - truth_passes,
            "asked_first": wait == 1,
            "asked_last": wait == len(table.playing) - 1,
            "share_of_rank_held": memory.hand[table.rank] / table.copies,
            "hidden": claim.hidden,
            "cards_hidden": claim.hidden * magnitude(habits.hidden_cards.value) * 3,
            "player.leads": self.leaders[0] == table.player,
            "player.turns_behind": clamp(threat.cost - best_other, 10) / 6,
            "player.log_greed": log_rate(habits.greed.value),
            "player.lying": habits.lying.value,
            "player.familiarity": habits.familiarity,
            "player.surprise": habits.surprise.value * 3,
            "player.surprise_when_we_call": habits.surprise_when_we_call.value * 3,
            **prefixed("player", self._describe_rival(table.player)),
            **prefixed("player_caught", describe_threat(self.threat_if_caught())),
        }
        return bounded(features)

    def _exposed(self, cards: list[int]) -> float:
        """About how many of our `cards` are of ranks that an onlooker expects us to hold."""
        return sum(
            n * (1 - lacking) for n, lacking in zip(self.by_turn(cards), self.seen_lacking, strict=True)
        )

    def _describe_game(self, turns_left: int) -> Named:
        table, own, hand = self.table, self.memory.own, self.memory.hand
        seats, pile = len(table.playing), table.pile + self.claimed
        rivals_cards = sum(table.sizes[seat] for seat in self.rivals) + 1e-6
        return {
            "few_seats": 3 / seats,
            "two_seats": seats == 2,
            "more_decks": 1 - 1 / table.decks,
            "draw_pile": table.draw_pile,
            "hidden_cards": table.hidden_cards,
            # Until somebody is out, we play for the win as in any game.
            "play_on": not table.first_place_open,
            "turn_limit_near": 1 / (1 + turns_left / seats),
            "our_turn": not self.claimed,
            "true_cards": 0 if self.claimed else hand[table.rank] / table.copies,
            "wait": table.wait(self.memory.seat) / seats,
            "pile": magnitude(pile),
            "pile_linear": min(pile, 40) / 20,
            "cards_behind": clamp(sum(hand) - min(threat.size for threat in self.threats.values()), 15) / 10,
            "own_hand_exposed": self._exposed(hand) / sum(hand),
            "rival_hands_known": sum(map(own.known, self.rivals)) / rivals_cards,
            "pile_known": min(1, own.known(PILE) / (table.pile + 1)),
            "hidden_pair_unnoticed": table.hidden_cards * (1 - table.notice) ** (2 * len(self.rivals)),
            "rival_hiding": table.hidden_cards
            * max(self.memory.habits[seat].hiding.value for seat in self.rivals),
        }

    def _describe_hand(self, hand: list[int]) -> Named:
        held, routes = self.by_turn(hand), self.routes(hand)
        bold = max(routes, key=lambda route: self.wins_race(route) - 0.001 * route.turns)
        careful = max(routes, key=lambda route: route.escape - 0.03 * route.turns)
        true_turns, ranks = [*held, 0].index(0), 13 - held.count(0)
        return {
            "wins_race": self.wins_race(bold),
            "bold_turns": bold.turns / 8,
            "bold_escape": bold.escape,
            "bold_excess": magnitude(bold.excess) * 1.5,
            "careful_turns": careful.turns / 8,
            "careful_gaps": careful.gaps / 4,
            "careful_escape": careful.escape,
            "stuck": bold is STUCK,
            "needs_no_lie": true_turns == ranks,
            "true_turns": magnitude(true_turns),
            "holds_next_rank": held[0] > 0,
            "ranks": ranks / 13,
            "size": magnitude(sum(held)),
            **{
                f"out_in_{turns}": max([0.0] + [route.escape for route in routes if route.turns <= turns])
                for turns in (1, 2, 3, 4, 5, 7, 9)
            },
        }

    def _describe_turns(self, held: list[int]) -> Named:
        features = {f"turn_{turn + 1}.held": sqrt(held[turn] / self.table.copies) for turn in range(13)}
        for turn in range(NEAR_TURNS):
            features[f"turn_{turn + 1}.false_card_escapes"] = self.escapes[turn][held[turn] + 1]
            features[f"turn_{turn + 1}.race_open"] = self.race_open[turn]
            features[f"turn_{turn + 1}.seen_lacking"] = self.seen_lacking[turn]
        return features

    def _describe_rival(self, seat: int) -> Named:
        memory, table = self.memory, self.table
        threat, habits = self.threats[seat], memory.habits[seat]
        return {
            **describe_threat(threat),
            **{f"lies_in_{turn + 1}": threat.lies[turn] for turn in range(1, NEAR_TURNS)},
            **{f"we_hold_{turn + 1}": memory.hand[threat.coming[turn]] / table.copies for turn in range(3)},
            "wait": table.wait(seat) / len(table.playing),
            "plays_before_us": self.plays_before_us(seat),
            "log_padding": log_rate(habits.padding.value),
            "foresight": habits.foresight.value,
            "log_calling": log_rate(habits.calling.value),
            "hand_known": memory.own.known(seat) / table.sizes[seat],
        }

    def _describe_rivals(self) -> Named:
        def mean(values: Iterable[float]) -> float:
            return sum(values) / len(self.rivals)

        threats, habits = self.threats.values(), [self.memory.habits[seat] for seat in self.rivals]
        return {
            "cost": mean(threat.cost for threat in threats) / 12,
            "needs_no_lie": sqrt(max(0.0, 1 - prod(1 - threat.needs_no_lie for threat in threats))),
            "unstoppable": magnitude(sum(threat.slips_through * threat.out_by[-1] for threat in threats)) * 3,
            **{f"call_{name}": log_rate(chance) for name, chance in self.watchfulness.items()},
            "call_on_hand_proof": mean(habit.call_model.on_hand_proof.value for habit in habits),
            "call_on_counted_proof": mean(habit.call_model.on_counted_proof.value for habit in habits),
            "log_calling": log_rate(mean(habit.calling.value for habit in habits)),
            "log_guessing": log_rate(mean(habit.guessing.value for habit in habits)),
            "calling_rightly": mean(habit.calling_rightly.value for habit in habits),
            "log_padding": log_rate(mean(habit.padding.value for habit in habits)),
            "foresight": mean(habit.foresight.value for habit in habits),
        }
