// Your bot's two decisions: what to play, and whether to call. This is the file to edit.
//
// A card is a rank (A23456789TJQK) and then a suit (CDHS), so "TH" is the ten of hearts.
// Stdout is for the referee. Send debugging prints to stderr: console.error(...)
"use strict";

/** The number in the argument name=value, if there is one. */
function parameter(name, fallback) {
  const given = process.argv.slice(2).filter((word) => word.startsWith(`${name}=`)).pop();
  return given === undefined ? fallback : Number(given.slice(name.length + 1));
}

// Set from the command line, as in: referee match "my_bot call=0.9 pad=1". referee tune searches them.
const CALL = parameter("call", 1); // call if the claim and your own cards come to more than this share of the rank
const PAD = parameter("pad", 0); // extra cards to put down when you must lie anyway

/** One Strategy plays many games in a row. Keep whatever you want to remember on `this`. */
class Strategy {
  /**
   * Put down at least one card from your hand. They are all announced as turn.rank.
   * `turn` has seat, rank, hand, hand_sizes (null where hidden), pile, turns_left, time_ms and events.
   */
  chooseCards(turn) {
    const honest = turn.hand.filter((card) => card[0] === turn.rank);
    if (honest.length > 0) return honest;
    // There is no passing, so lie. Idea: give up the card whose rank you will need last.
    return turn.hand.slice(0, 1 + PAD);
  }

  /**
   * Call "Bullshit!" on another seat's play? Whoever is wrong takes the pile.
   * `claim` has the fields of a turn, and player, count and last (the play emptied their hand).
   */
  shouldCall(claim) {
    // A note says why you chose a move. Replays show it, and no opponent gets it.
    if (claim.last) this.note = "If nobody calls, this play wins.";
    // An uncalled last play wins. `noticed` comes only under the house rule that allows hidden cards.
    if (claim.last || claim.noticed) return true;
    // Idea: you also know which cards you put on the pile, and who picked them up.
    const held = claim.hand.filter((card) => card[0] === claim.rank).length;
    return held + claim.count > CALL * 4 * this.game.rules.decks;
  }

  /** `game` has seat, players, first, hand, hand_sizes, seed (for your randomness), rules and limits. */
  startGame(game) {
    this.game = game;
  }

  /**
   * Hears each public event once, in order, before your next decision or the end of the game.
   * event.type is "played", "called", "foul", "forfeit" or "out". Ignore any other.
   */
  observe(event) {}

  /** result.places has each seat's place; 1 is the winner. */
  endGame(result) {}
}

module.exports = { Strategy };
