// What the referee tells your bot. Seats count from 0 in turn order.
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdbool.h>

enum { MAX_SEATS = 10, MAX_CARDS = 4 * 52, HIDDEN = -1 };

typedef struct {
    char rank; // one of A23456789TJQK
    char suit; // one of CDHS
} Card;

typedef struct {
    int count;
    Card cards[MAX_CARDS];
} Cards;

typedef struct {
    int decks;
    int max_turns;
    bool play_on;      // play goes on for second place and beyond
    bool honest_count; // false if a play may hide extra cards
    double notice;     // the chance of noticing each hidden card
    bool draw_pile;    // true with two seats
} Rules;

typedef struct {
    int move_ms; // for each decision
    int bank_ms; // a reserve for the whole game
} Limits;

// A game as it starts. The names last until the next game has started.
typedef struct {
    int seat; // yours
    int seat_count;
    const char *players[MAX_SEATS];
    int first; // the seat that opens
    Cards hand;
    int hand_sizes[MAX_SEATS]; // HIDDEN where you may not know
    int seed;                  // for your own randomness
    Rules rules;
    Limits limits;
} Game;

// Something that happened in public. Fields that its type lacks are zero or empty.
// Events and their strings last only for the current message: copy what you want to keep.
typedef struct {
    const char *type; // "played", "called", "foul", "forfeit" or "out"
    int player;
    char rank;          // played
    int count;          // played
    int caller;         // called
    bool lie;           // called
    int taker;          // called
    Cards cards;        // called, foul: those turned over
    int taken;          // called, foul: how many were picked up
    bool drew;          // called, foul: they came from the draw pile
    const char *reason; // foul, forfeit
} Event;

// All that happened since the previous message.
typedef struct {
    int count;
    Event *items;
} Events;

// Asks you to play, or whether to call.
typedef struct {
    int seat;  // yours
    char rank; // required of you, or claimed by the player
    Cards hand;
    int hand_sizes[MAX_SEATS]; // HIDDEN where you may not know
    int pile;
    int turns_left;
    int time_ms;
    Events events;

    // Only when you are asked whether to call:
    int player;
    int count;
    bool last;    // the play emptied their hand
    bool noticed; // you saw a hidden card
} Request;

typedef struct {
    int places[MAX_SEATS]; // 1 is the winner
    Events events;
} Result;

// The number in the argument name=value, if there is one.
double parameter(const char *name, double fallback);

// Sends a text, in UTF-8, with the reply that you are deciding on.
void note(const char *text);

// strategy.c defines these.
Cards choose_cards(const Request *turn);
bool should_call(const Request *claim);
void start_game(const Game *new_game);
void observe(const Event *event);
void end_game(const Result *result);

#endif
