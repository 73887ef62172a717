// Turns a game's moves (see replay_data.py) into frames: the whole truth at each step of the replay.
// A called play is three frames, "play", "call" and "reveal", so that a viewer can guess in between.
"use strict";

const RANKS = "A23456789TJQK";

function buildTimeline(game) {
  const split = (cards) => cards.match(/../g) ?? [];
  const byRankAndSuit = (a, b) => RANKS.indexOf(a[0]) - RANKS.indexOf(b[0]) || a[1].localeCompare(b[1]);

  // Frames share whatever has not changed, so nothing in `state` is ever changed in place.
  const state = {
    turn: 0,
    hands: game.hands.map(split),
    // The plays that lie on the table, the open one included.
    pile: [],
    play: null,
    forfeits: game.hands.map(() => null),
    out: [],
  };
  const frames = [];
  const addFrame = (kind, details) => frames.push({ ...state, kind, step: kind, ...details });

  function putDown(player, rank, count, packed, details) {
    const cards = split(packed);
    const hand = [...state.hands[player]];
    for (const card of cards) hand.splice(hand.indexOf(card), 1);
    state.turn += 1;
    state.hands = state.hands.with(player, hand);
    state.play = { player, rank, count, cards, last: !hand.length, asked: [], noticed: [], ...details };
    state.pile = [...state.pile, state.play];
  }

  function pickUp(seat, announced, drawn) {
    const cards = drawn ? split(drawn) : state.pile.flatMap((play) => play.cards);
    state.hands = state.hands.with(seat, [...state.hands[seat], ...cards].sort(byRankAndSuit));
    state.pile = [];
    return { seat, cards, announced, drew: Boolean(drawn) };
  }

  const readers = {
    // The seats that were asked are listed only where they learnt something that the others did not.
    p(player, rank, count, cards, lie, asked = [], noticed = []) {
      putDown(player, rank, count, cards, { lie: Boolean(lie), asked, noticed });
      addFrame("play");
    },
    c(caller, taker, announced, drawn) {
      addFrame("call", { caller });
      state.play = { ...state.play, shown: true };
      const taking = pickUp(taker, announced, drawn);
      addFrame("reveal", { caller, taking });
    },
    f(player, rank, count, cards, announcedRank, foul, announced, drawn) {
      putDown(player, rank, count, cards, { announcedRank, foul, shown: true });
      const taking = pickUp(player, announced, drawn);
      addFrame("foul", { taking });
    },
    x(seat, reason, isPlayOpen) {
      if (!isPlayOpen) state.play = null;
      state.forfeits = state.forfeits.with(seat, reason);
      addFrame("forfeit", { seat, step: `forfeit-${seat}` });
    },
    o(seat) {
      state.out = [...state.out, seat];
      addFrame("out", { seat });
    },
  };

  addFrame("deal");
  for (const [letter, ...fields] of game.moves) readers[letter](...fields);
  addFrame("end");
  return frames;
}
