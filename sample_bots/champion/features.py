"""Sums up a decision as named numbers, each scaled to about 0 to 1, for the networks to weigh.

The weights were fitted to exactly these definitions, so changing one calls for new weights.
"""

from math import log, prod
from operator import add, mul

from belief import PILE
from habits import TYPICAL_LIES, magnitude
from memory import Claim, Memory
from options import Option
from plans import Threat, assess_threat, describe_hand
from table import count_ranks


def prefixed(prefix: str, features: dict[str, float]) -> dict[str, float]:
    return {f"{prefix}.{name}": value for name, value in features.items()}


def clamp(value: float, bound: float) -> float:
    return max(-bound, min(bound, value))


def log_rate(rate: float, floor: float = 0.005) -> float:
    """A scale that tells "never" from "seldom"."""
    return log(rate + floor) / 3


def mean(values: list[float]) -> float:
    return sum(values) / len(values)


class Situation:
    """The game at one of our decisions. `claimed` cards are open to a call: none on our own turn."""

    def __init__(self, memory: Memory, turns_left: int, claimed: int = 0) -> None:
        self.memory = memory
        self.table = table = memory.table
        self.turns_left = turns_left
        self.pile = table.pile + claimed
        self.held = count_ranks(memory.hand)
        self.coming = table.coming_ranks(memory.seat)
        self.rivals = table.rivals(memory.seat)

        self.threats: dict[int, Threat] = {}
        self.lacking: dict[int, list[float]] = {}
        most_held = [0.0] * 13
        for seat in self.rivals:
            expected, lacking = memory.private.expected(seat), memory.private.lacking(seat)
            most_held = list(map(max, most_held, expected))
            size = table.sizes[seat]
            if seat == table.player:
                size -= claimed
                expected[table.rank], lacking[table.rank] = 0, 1
            self.lacking[seat] = lacking
            self.threats[seat] = assess_threat(expected, lacking, size, table.coming_ranks(seat))
        self.leaders = sorted(self.rivals, key=lambda seat: self.threats[seat].cost)

        # A lie is dangerous if one rival holds the whole rank, or everybody knows that we hold none.
        seen_lacking = memory.public.lacking(memory.seat)
        self.danger = [
            ((most_held[rank] / table.copies) ** 2 + seen_lacking[rank] ** 2) / 2 for rank in self.coming
        ]

    def describe(self) -> dict[str, float]:
        """What matters both to a play and to a call."""
        on_pile = self.memory.private.expected(PILE)
        with_pile = [held + int(extra + 0.55) for held, extra in zip(self.held, on_pile, strict=True)]
        return {
            **self._describe_game(),
            **self._describe_rivals(),
            **prefixed("hand_with_pile", self._describe_hand(with_pile)),
            **self._describe_watchfulness(),
            **self._describe_race(),
        }

    def describe_play(self, option: Option) -> dict[str, float]:
        memory, table = self.memory, self.table
        count, lie = option.announced, option.lie
        cards_left = len(memory.hand) - len(option.cards)
        hidden = len(option.cards) - count
        suspicion = memory.public.read(count, memory.habits[memory.seat]).lie
        cues = {seat: memory.cues(seat, count, cards_left, suspicion, lie) for seat in self.rivals}
        passes = prod(1 - memory.habits[seat].call_model.chance(cues[seat]) for seat in self.rivals)
        passes *= (1 - table.notice) ** (hidden * len(self.rivals))
        kept = [held - played for held, played in zip(self.held, count_ranks(option.cards), strict=True)]
        return {
            "lie": lie,
            "count": min(2, count / table.copies),
            "false_cards": magnitude(len(option.cards) - option.true_cards) * 1.5,
            "hides_cards": hidden > 0,
            "holds_back": option.true_cards < self.held[table.rank],
            "padded": lie and option.true_cards > 0,
            "wrongly_called": (1 - passes) * (not lie),
            "caught": (1 - passes) * lie,
            "caught_with_pile": (1 - passes) * lie * magnitude(table.pile),
            "log_escape": lie * log_rate(passes, 0.01),
            "rival_holds_proof": max(cue.holds_proof for cue in cues.values()),
            "suspicion": suspicion,
            "last": cards_left == 0,
            "impossible_count": count > table.copies,
            **prefixed("hand", self._describe_hand(kept)),
        }

    def describe_call(self, claim: Claim, last: bool, noticed: bool) -> dict[str, float]:
        memory, table = self.memory, self.table
        lie = 1.0 if noticed else claim.private.lie
        wait, opponents = table.wait(memory.seat), len(table.playing) - 1
        cards_left = self.threats[table.player].size
        others_pass = prod(
            1 - memory.habits[seat].call_model.chance(
                memory.cues(seat, claim.cards, cards_left, claim.public.lie, 1)
            )
            for seat in self.rivals
            if seat != table.player and table.wait(seat) > wait
        )  # fmt: skip
        return {
            "lie": lie,
            "lie_log_odds": log((lie + 0.003) / (1.003 - lie)) / 4,
            "sure_lie": lie > 0.995,
            "lie_with_pile": lie * magnitude(self.pile),
            "suspicion": claim.public.lie,
            "forced_lie": claim.private.forced,
            "more_than_expected": clamp(claim.cards - claim.private.expected, 2) / 2,
            "single_card": claim.cards == 1,
            "count": min(2, claim.cards / table.copies),
            "last": last,
            "another_would_call": 1 - others_pass,
            "wait": wait / opponents,
            "asked_first": wait == 1,
            "asked_last": wait == opponents,
            **self._describe_player(),
            **prefixed("hand", self._describe_hand(self.held)),
            "player.log_padding": log_rate(memory.habits[table.player].padding.value),
        }

    def _describe_hand(self, held: list[int]) -> dict[str, float]:
        return describe_hand([held[rank] for rank in self.coming], self.danger)

    def _describe_game(self) -> dict[str, float]:
        table, private, seat = self.table, self.memory.private, self.memory.seat
        seats, size = len(table.playing), len(self.memory.hand)
        rivals_cards = sum(table.sizes[rival] for rival in self.rivals) + 1e-6
        return {
            "few_seats": 3 / seats,
            "two_seats": seats == 2,
            "more_decks": 1 - 1 / table.decks,
            "draw_pile": table.draw_pile,
            "hidden_cards": table.hidden_cards,
            "play_on": table.play_on,
            "turn_limit_near": 1 / (1 + self.turns_left / seats),
            "pile": magnitude(self.pile),
            "pile_linear": min(self.pile, 40) / 20,
            "cards_behind": clamp(size - min(threat.size for threat in self.threats.values()), 15) / 10,
            "own_hand_exposed": private.overlap(self.memory.public, seat) / size,
            "rival_hands_known": sum(private.overlap(private, rival) for rival in self.rivals) / rivals_cards,
            "pile_known": private.overlap(private, PILE) / (table.pile + 1),
        }

    def _describe_rivals(self) -> dict[str, float]:
        table, threats, leader = self.table, self.threats, self.leaders[0]
        habits = [self.memory.habits[seat] for seat in self.rivals]
        nobody_calls = prod(1 - habit.calling.value for habit in habits)
        return {
            **prefixed("leader", threats[leader].describe()),
            "leader.wait": table.wait(leader) / len(table.playing),
            "leader.padding": self.memory.habits[leader].padding.value * 2,
            "runner_up.cost": threats[self.leaders[:2][-1]].cost / 12,
            "rivals.cost": mean([threat.cost for threat in threats.values()]) / 12,
            "rivals.needs_no_lie": max(0.0, *(threat.needs_no_lie for threat in threats.values())) ** 0.5,
            "next_rival.lacks_next_rank": threats[min(self.rivals, key=table.wait)].lacks_next_rank,
            "rivals.calling": 1 - nobody_calls,
            "rivals.log_calling": -log(1.001 - nobody_calls) / 4,
            "rivals.calling_rightly": mean([habit.calling_rightly.value for habit in habits]),
            "rivals.padding": mean([habit.padding.value for habit in habits]) * 2,
            "rivals.familiarity": mean([habit.familiarity for habit in habits]),
        }

    def _describe_watchfulness(self) -> dict[str, float]:
        habits = [self.memory.habits[seat] for seat in self.rivals]
        features = {
            f"rivals.call_{name}": log_rate(1 - prod(1 - h.call_model.chance(cues) for h in habits), 0.01)
            for name, cues in TYPICAL_LIES.items()
        }
        features["rivals.log_guessing"] = log_rate(sum(habit.guessing.value for habit in habits), 0.003)
        return features

    def _describe_race(self) -> dict[str, float]:
        """How predictably the others are going out, and what the next turns hold for the leader and us."""
        table, leader = self.table, self.leaders[0]
        habits = [self.memory.habits[seat] for seat in self.rivals]
        runner_up = self.threats[self.leaders[:2][-1]].describe()
        coming, lacking = table.coming_ranks(leader), self.lacking[leader]
        gaps_we_hold = sum(lacking[rank] * self.held[rank] for rank in coming[: self.threats[leader].turns])
        return {
            "rivals.foresight": mean([habit.foresight.value for habit in habits]),
            "rivals.log_padding": log_rate(mean([habit.padding.value for habit in habits])),
            "leader.foresight": self.memory.habits[leader].foresight.value,
            "leader.log_padding": log_rate(self.memory.habits[leader].padding.value),
            "leader.gaps_we_hold": gaps_we_hold / table.copies,
            "leader.lacks_second_rank": lacking[coming[1]],
            "runner_up.nearly_out": runner_up["nearly_out"],
            "runner_up.gaps": runner_up["gaps"],
            "next_turn_danger": self.danger[0] * 2,
            "holds_second_rank": self.held[self.coming[1]] > 0,
        }

    def _describe_player(self) -> dict[str, float]:
        """The seat whose claim is open: its habits, and its prospects if let off and if caught."""
        table, private, player = self.table, self.memory.private, self.table.player
        habits, threat = self.memory.habits[player], self.threats[player]
        best_other = min([30, *(self.threats[seat].cost for seat in self.rivals if seat != player)])
        caught = assess_threat(
            list(map(add, private.expected(player), private.expected(PILE))),
            list(map(mul, private.lacking(player), private.lacking(PILE))),
            table.sizes[player] + table.pile,
            table.coming_ranks(player),
        )
        return {
            "player.leads": self.leaders[0] == player,
            "player.turns_behind": clamp(threat.cost - best_other, 10) / 6,
            "player.padding": habits.padding.value * 2,
            "player.greed": habits.greed.value * 2,
            "player.foresight": habits.foresight.value,
            "player.lying": habits.lying.value,
            "player.familiarity": habits.familiarity,
            "player.surprise": habits.surprise.value * 3,
            "player.surprise_when_we_call": habits.surprise_when_we_call.value * 3,
            **prefixed("player", threat.describe()),
            **prefixed("player_caught", caught.describe()),
        }
