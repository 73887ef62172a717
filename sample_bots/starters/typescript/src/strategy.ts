// Your bot's two decisions: what to play, and whether to call. This is the file to edit.
//
// protocol.ts lists all that you are told.
// Stdout is for the referee. Send debugging prints to stderr: console.error(...)

import type { Card, Claim, Game, GameEvent, Result, Turn } from "./protocol.ts";

/** The number in the argument name=value, if there is one. */
function parameter(name: string, fallback: number): number {
  const given = process.argv.slice(2).filter((word) => word.startsWith(`${name}=`)).pop();
  return given === undefined ? fallback : Number(given.slice(name.length + 1));
}

// Set from the command line, as in: referee match "my_bot call=0.9 pad=1". referee tune searches them.
const CALL = parameter("call", 1); // call if the claim and your own cards come to more than this share of the rank
const PAD = parameter("pad", 0); // extra cards to put down when you must lie anyway

/** One Strategy plays many games in a row. Add fields for whatever you want to remember. */
export class Strategy {
  private decks = 1;
  /** A note says why you chose a move. Replays show it, and no opponent gets it. */
  note?: string;

  /** Put down at least one card from your hand. They are all announced as turn.rank. */
  chooseCards(turn: Turn): Card[] {
    const honest = cardsOfRank(turn.hand, turn.rank);
    if (honest.length > 0) return honest;
    // There is no passing, so lie. Idea: give up the card whose rank you will need last.
    return turn.hand.slice(0, 1 + PAD);
  }

  /** Call "Bullshit!" on another seat's play? Whoever is wrong takes the pile. */
  shouldCall(claim: Claim): boolean {
    if (claim.last) this.note = "If nobody calls, this play wins.";
    // An uncalled last play wins, and a hidden card is always a lie.
    if (claim.last || claim.noticed) return true;
    // Idea: you also know which cards you put on the pile, and who picked them up.
    return cardsOfRank(claim.hand, claim.rank).length + claim.count > CALL * 4 * this.decks;
  }

  /** The place to reset what you remember about one game. */
  startGame(game: Game): void {
    this.decks = game.rules.decks;
  }

  /**
   * Hears each public event once, in order, before your next decision or the end of the game.
   * Ignore types that you do not know.
   */
  observe(event: GameEvent): void {}

  /** Hears everyone's place. */
  endGame(result: Result): void {}
}

function cardsOfRank(hand: Card[], rank: string): Card[] {
  return hand.filter((card) => card[0] === rank);
}
