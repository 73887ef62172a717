// What the referee tells your bot. Seats count from 0 in turn order.
#pragma once

#include <optional>
#include <string>
#include <vector>

struct Card {
    char rank; // one of A23456789TJQK
    char suit; // one of CDHS
};

using Cards = std::vector<Card>;

// By seat; empty where you may not know.
using HandSizes = std::vector<std::optional<int>>;

struct Rules {
    int decks;
    int max_turns;
    bool play_on;      // play goes on for second place and beyond
    bool honest_count; // false if a play may hide extra cards
    double notice;     // the chance of noticing each hidden card
    bool draw_pile;    // true with two seats
};

struct Limits {
    int move_ms; // for each decision
    int bank_ms; // a reserve for the whole game
};

// A game as it starts.
struct Game {
    int seat; // yours
    std::vector<std::string> players;
    int first; // the seat that opens
    Cards hand;
    HandSizes hand_sizes;
    int seed; // for your own randomness
    Rules rules;
    Limits limits;
};

// Something that happened in public. Fields that its type lacks are zero or empty.
struct Event {
    std::string type; // "played", "called", "foul", "forfeit" or "out"
    int player;
    char rank;          // played
    int count;          // played
    int caller;         // called
    bool lie;           // called
    int taker;          // called
    Cards cards;        // called, foul: those turned over
    int taken;          // called, foul: how many were picked up
    bool drew;          // called, foul: they came from the draw pile
    std::string reason; // foul, forfeit
};

// Asks you to play, or whether to call.
struct Request {
    int seat;  // yours
    char rank; // required of you, or claimed by the player
    Cards hand;
    HandSizes hand_sizes;
    int pile;
    int turns_left;
    int time_ms;
    std::vector<Event> events; // since the previous message

    // Only when you are asked whether to call:
    int player;
    int count;
    bool last;    // the play emptied their hand
    bool noticed; // you saw a hidden card
};

struct Result {
    std::vector<int> places; // by seat; 1 is the winner
    std::vector<Event> events;
};

// The number in the argument name=value, if there is one.
double parameter(const std::string& name, double fallback);

// Sends a text, in UTF-8, with the reply that you are deciding on.
void note(const std::string& text);

// strategy.cpp defines these.
Cards choose_cards(const Request& turn);
bool should_call(const Request& claim);
void start_game(const Game& new_game);
void observe(const Event& event);
void end_game(const Result& result);
