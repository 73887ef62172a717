// Your bot's two decisions: what to play, and whether to call. This is the file to edit.
//
// protocol.h lists all that you are told.
// Stdout is for the referee. Send debugging prints to stderr: fprintf(stderr, ...)

#include "protocol.h"

// One process plays many games in a row. Keep whatever you want to remember here.
static Game game;

// Set from the command line, as in: referee match "my_bot call=0.9 pad=1". referee tune searches them.
static double call; // call if the claim and your own cards come to more than this share of the rank
static int pad;     // extra cards to put down when you must lie anyway

static Cards cards_of_rank(const Cards *hand, char rank) {
    Cards found = {0};
    for (int i = 0; i < hand->count; i++) {
        if (hand->cards[i].rank == rank) found.cards[found.count++] = hand->cards[i];
    }
    return found;
}

// Put down at least one card from your hand. They are all announced as turn->rank.
Cards choose_cards(const Request *turn) {
    Cards honest = cards_of_rank(&turn->hand, turn->rank);
    if (honest.count > 0) return honest;
    // There is no passing, so lie. Idea: give up the card whose rank you will need last.
    Cards lie = turn->hand;
    if (lie.count > 1 + pad) lie.count = 1 + pad;
    return lie;
}

// Call "Bullshit!" on another seat's play? Whoever is wrong takes the pile.
bool should_call(const Request *claim) {
    // A note says why you chose a move. Replays show it, and no opponent gets it.
    if (claim->last) note("If nobody calls, this play wins.");
    // An uncalled last play wins, and a hidden card is always a lie.
    if (claim->last || claim->noticed) return true;
    // Idea: you also know which cards you put on the pile, and who picked them up.
    int held = cards_of_rank(&claim->hand, claim->rank).count;
    return held + claim->count > call * 4 * game.rules.decks;
}

// The place to reset what you remember about one game.
void start_game(const Game *new_game) {
    game = *new_game;
    call = parameter("call", 1);
    pad = (int)parameter("pad", 0);
}

// Hears each public event once, in order, before your next decision or the end of the game.
// Ignore types that you do not know.
void observe(const Event *event) {
    (void)event;
}

// Hears everyone's place.
void end_game(const Result *result) {
    (void)result;
}
