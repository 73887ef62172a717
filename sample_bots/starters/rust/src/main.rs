//! Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in strategy.rs.

mod json;
mod protocol;
mod strategy;

use json::Json;
use protocol::{Card, Event, Game, GameResult, Limits, Request, Rules};
use std::io::{self, BufRead, Write};
use strategy::Strategy;

fn main() -> io::Result<()> {
    let mut strategy = Strategy::default();
    let mut output = io::stdout();
    for line in io::stdin().lock().lines() {
        let line = line?;
        if line.trim().is_empty() {
            continue;
        }
        let message = Json::parse(&line).expect("each line should be JSON");
        let fields = answer(&mut strategy, &message);
        let fields = fields + &NOTE_FIELD.with(|field| field.take());
        // Exactly the messages with an id get a reply, whatever their type.
        if let Json::Number(id) = message["id"] {
            writeln!(output, r#"{{"id":{id}{fields}}}"#)?;
            // Without the flush the reply could wait in a buffer until the bot timed out.
            output.flush()?;
        }
    }
    Ok(())
}

thread_local! {
    static NOTE_FIELD: std::cell::Cell<String> = std::cell::Cell::new(String::new());
}

/// Sends a text with the reply that you are deciding on.
#[allow(dead_code)]
fn note(text: &str) {
    let escape = |letter: char| match letter {
        '"' | '\\' | '\0'..='\x1f' => format!("\\u{:04x}", letter as u32),
        _ => letter.to_string(),
    };
    let escaped: String = text.chars().map(escape).collect();
    NOTE_FIELD.with(|field| field.set(format!(r#","note":"{escaped}""#)));
}

/// Passes a message to the strategy, and returns what the reply needs after its id.
fn answer(strategy: &mut Strategy, message: &Json) -> String {
    match message["type"].string() {
        "play" => {
            let turn = read_request(message);
            observe_all(strategy, &turn.events);
            let cards = strategy.choose_cards(&turn);
            let names: Vec<String> = cards.iter().map(write_card).collect();
            return format!(r#","cards":[{}]"#, names.join(","));
        }
        "challenge" => {
            let claim = read_request(message);
            observe_all(strategy, &claim.events);
            return format!(r#","call":{}"#, strategy.should_call(&claim));
        }
        "game_start" => strategy.start_game(read_game(message)),
        "game_end" => {
            let result = read_result(message);
            observe_all(strategy, &result.events);
            strategy.end_game(&result);
        }
        _ => {}
    }
    String::new()
}

fn observe_all(strategy: &mut Strategy, events: &[Event]) {
    for event in events {
        strategy.observe(event);
    }
}

fn write_card(card: &Card) -> String {
    format!(r#""{}{}""#, card.rank, card.suit)
}

fn read_letter(text: &Json, position: usize) -> char {
    text.string().chars().nth(position).unwrap_or('?')
}

fn read_card(name: &Json) -> Card {
    Card {
        rank: read_letter(name, 0),
        suit: read_letter(name, 1),
    }
}

fn read_hand_size(size: &Json) -> Option<usize> {
    (!size.is_null()).then(|| size.integer())
}

fn read_game(message: &Json) -> Game {
    let (rules, limits) = (&message["rules"], &message["limits"]);
    Game {
        seat: message["seat"].integer(),
        players: message["players"].list(|name| name.string().to_owned()),
        first: message["first"].integer(),
        hand: message["hand"].list(read_card),
        hand_sizes: message["hand_sizes"].list(read_hand_size),
        seed: message["seed"].number() as u64,
        rules: Rules {
            decks: rules["decks"].integer(),
            max_turns: rules["max_turns"].integer(),
            play_on: rules["play_on"].boolean(),
            honest_count: rules["honest_count"].boolean(),
            notice: rules["notice"].number(),
            draw_pile: rules["draw_pile"].boolean(),
        },
        limits: Limits {
            move_ms: limits["move_ms"].integer(),
            bank_ms: limits["bank_ms"].integer(),
        },
    }
}

fn read_request(message: &Json) -> Request {
    Request {
        seat: message["seat"].integer(),
        rank: read_letter(&message["rank"], 0),
        hand: message["hand"].list(read_card),
        hand_sizes: message["hand_sizes"].list(read_hand_size),
        pile: message["pile"].integer(),
        turns_left: message["turns_left"].integer(),
        time_ms: message["time_ms"].integer(),
        events: message["events"].list(read_event),
        player: message["player"].integer(),
        count: message["count"].integer(),
        last: message["last"].boolean(),
        noticed: message["noticed"].boolean(),
    }
}

fn read_event(event: &Json) -> Event {
    let player = event["player"].integer();
    match event["type"].string() {
        "played" => Event::Played {
            player,
            rank: read_letter(&event["rank"], 0),
            count: event["count"].integer(),
        },
        "called" => Event::Called {
            player,
            caller: event["caller"].integer(),
            cards: event["cards"].list(read_card),
            lie: event["lie"].boolean(),
            taker: event["taker"].integer(),
            taken: event["taken"].integer(),
            drew: event["drew"].boolean(),
        },
        "foul" => Event::Foul {
            player,
            reason: event["reason"].string().to_owned(),
            cards: event["cards"].list(read_card),
            taken: event["taken"].integer(),
            drew: event["drew"].boolean(),
        },
        "forfeit" => Event::Forfeit {
            player,
            reason: event["reason"].string().to_owned(),
        },
        "out" => Event::Out { player },
        _ => Event::Unknown,
    }
}

fn read_result(message: &Json) -> GameResult {
    GameResult {
        places: message["places"].list(Json::integer),
        events: message["events"].list(read_event),
    }
}
