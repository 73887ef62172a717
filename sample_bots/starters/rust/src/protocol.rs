//! What the referee tells your bot. Seats count from 0 in turn order.

// The starting strategy reads only a few of these fields.
#![allow(dead_code)]

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Card {
    pub rank: char, // one of A23456789TJQK
    pub suit: char, // one of CDHS
}

/// A game as it starts.
#[derive(Clone, Debug, Default)]
pub struct Game {
    pub seat: usize, // yours
    pub players: Vec<String>,
    pub first: usize, // the seat that opens
    pub hand: Vec<Card>,
    pub hand_sizes: Vec<Option<usize>>, // by seat; None where hidden
    pub seed: u64,                      // for your own randomness
    pub rules: Rules,
    pub limits: Limits,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub decks: usize,
    pub max_turns: usize,
    pub play_on: bool,      // play goes on for second place and beyond
    pub honest_count: bool, // false if a play may hide extra cards
    pub notice: f64,        // the chance of noticing each hidden card
    pub draw_pile: bool,    // true with two seats
}

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub move_ms: usize, // for each decision
    pub bank_ms: usize, // a reserve for the whole game
}

/// Asks you to play, or whether to call.
#[derive(Clone, Debug)]
pub struct Request {
    pub seat: usize, // yours
    pub rank: char,  // required of you, or claimed by the player
    pub hand: Vec<Card>,
    pub hand_sizes: Vec<Option<usize>>, // by seat; None where hidden
    pub pile: usize,
    pub turns_left: usize,
    pub time_ms: usize,
    pub events: Vec<Event>, // since the previous message

    // Only when you are asked whether to call:
    pub player: usize,
    pub count: usize,
    pub last: bool,    // the play emptied their hand
    pub noticed: bool, // you saw a hidden card
}

/// Something that happened in public.
#[derive(Clone, Debug)]
pub enum Event {
    Played {
        player: usize,
        rank: char,
        count: usize,
    },
    Called {
        player: usize,
        caller: usize,
        cards: Vec<Card>, // those turned over
        lie: bool,
        taker: usize,
        taken: usize, // how many were picked up
        drew: bool,   // they came from the draw pile
    },
    Foul {
        player: usize,
        reason: String,
        cards: Vec<Card>,
        taken: usize,
        drew: bool,
    },
    Forfeit {
        player: usize,
        reason: String,
    },
    Out {
        player: usize,
    },
    /// A type that is newer than this bot.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct GameResult {
    pub places: Vec<usize>, // by seat; 1 is the winner
    pub events: Vec<Event>,
}
