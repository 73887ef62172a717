// What the referee tells your bot. Seats count from 0 in turn order.

/** A rank (A23456789TJQK) and then a suit (CDHS), so "TH" is the ten of hearts. */
export type Card = string;

/** A game as it starts. */
export interface Game {
  seat: number; // yours
  players: string[]; // names by seat
  first: number; // the seat that opens
  hand: Card[];
  hand_sizes: (number | null)[]; // by seat; null where hidden
  seed: number; // for your own randomness
  rules: Rules;
  limits: { move_ms: number; bank_ms: number }; // for each decision, and a reserve for the whole game
}

export interface Rules {
  decks: number;
  max_turns: number;
  play_on: boolean; // play goes on for second place and beyond
  honest_count: boolean; // false if a play may hide extra cards
  notice: number; // the chance of noticing each hidden card
  draw_pile: boolean; // true with two seats
}

/** It is your turn to play. */
export interface Turn {
  seat: number; // yours
  rank: string; // required of you, or claimed by the player
  hand: Card[];
  hand_sizes: (number | null)[];
  pile: number;
  turns_left: number;
  time_ms: number;
  events: GameEvent[]; // since the previous message
}

/** Another seat has played, and you may call. */
export interface Claim extends Turn {
  player: number;
  count: number;
  last: boolean; // the play emptied their hand
  noticed?: boolean; // you saw a hidden card
}

/** Something that happened in public. */
export interface GameEvent {
  type: string; // played, called, foul, forfeit or out
  player: number;
  rank?: string; // played
  count?: number; // played
  caller?: number; // called
  lie?: boolean; // called
  taker?: number; // called
  cards?: Card[]; // called, foul: those turned over
  taken?: number; // called, foul: how many were picked up
  drew?: boolean; // called, foul: they came from the draw pile
  reason?: string; // foul, forfeit
}

export interface Result {
  places: number[]; // by seat; 1 is the winner
  events: GameEvent[];
}

/** Later versions may add other types, which a bot ignores. */
export type Message = { id?: number } & (
  | { type: "hello" }
  | ({ type: "game_start" } & Game)
  | ({ type: "play" } & Turn)
  | ({ type: "challenge" } & Claim)
  | ({ type: "game_end" } & Result)
);
