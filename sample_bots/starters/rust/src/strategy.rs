//! Your bot's two decisions: what to play, and whether to call. This is the file to edit.
//!
//! protocol.rs lists all that you are told.
//! Stdout is for the referee. Send debugging prints to stderr: eprintln!(...)

use crate::protocol::{Card, Event, Game, GameResult, Request};

/// One Strategy plays many games in a row. Add fields for whatever you want to remember.
#[derive(Default)]
pub struct Strategy {
    game: Game,
    // Set from the command line, as in: referee match "my_bot call=0.9 pad=1". referee tune searches them.
    call: f64,  // call if the claim and your own cards come to more than this share of the rank
    pad: usize, // extra cards to put down when you must lie anyway
}

impl Strategy {
    /// Put down at least one card from your hand. They are all announced as `turn.rank`.
    pub fn choose_cards(&mut self, turn: &Request) -> Vec<Card> {
        let honest = cards_of_rank(&turn.hand, turn.rank);
        if !honest.is_empty() {
            return honest;
        }
        // There is no passing, so lie. Idea: give up the card whose rank you will need last.
        turn.hand.iter().take(1 + self.pad).copied().collect()
    }

    /// Call "Bullshit!" on another seat's play? Whoever is wrong takes the pile.
    pub fn should_call(&mut self, claim: &Request) -> bool {
        // A note says why you chose a move. Replays show it, and no opponent gets it.
        if claim.last {
            crate::note("If nobody calls, this play wins.");
        }
        // An uncalled last play wins, and a hidden card is always a lie.
        if claim.last || claim.noticed {
            return true;
        }
        // Idea: you also know which cards you put on the pile, and who picked them up.
        let held = cards_of_rank(&claim.hand, claim.rank).len();
        (held + claim.count) as f64 > self.call * (4 * self.game.rules.decks) as f64
    }

    /// The place to reset what you remember about one game.
    pub fn start_game(&mut self, game: Game) {
        self.game = game;
        self.call = parameter("call", 1.0);
        self.pad = parameter("pad", 0.0) as usize;
    }

    /// Hears each public event once, in order, before your next decision or the end of the game.
    pub fn observe(&mut self, _event: &Event) {}

    /// Hears everyone's place.
    pub fn end_game(&mut self, _result: &GameResult) {}
}

/// The number in the argument name=value, if there is one.
fn parameter(name: &str, default: f64) -> f64 {
    let prefix = format!("{name}=");
    let given = std::env::args().filter(|word| word.starts_with(&prefix)).last();
    given.map_or(default, |word| word[prefix.len()..].parse().expect("a parameter should be a number"))
}

fn cards_of_rank(hand: &[Card], rank: char) -> Vec<Card> {
    let mut cards = hand.to_vec();
    cards.retain(|card| card.rank == rank);
    cards
}
