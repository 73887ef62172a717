// The functions that simulator.py calls.
#include "match.hpp"
#include "twin.hpp"

using Hall = std::deque<Match>;

extern "C" {

extern const int WIDTHS[] = {SITUATION_WIDTH, SECRET_WIDTH, CALL_WIDTH, PLAY_WIDTH, MOST_OPTIONS};

Hall* open_hall(Lineup* lineups, int lineup_count, int tables, int seed) {
    Hall* hall = new Hall;
    for (int table = 0; table < tables; table++)
        hall->emplace_back(lineups, lineup_count, uint64_t(seed) << 32 | table);
    return hall;
}

void play_games(Lineup* lineup, const Network* champion, int games, int seed) {
    Match(lineup, 1, seed, champion).play_games(games);
}

void close_hall(Hall* hall) { delete hall; }

// Fills one step's rows with a decision from each table.
void ask(Hall* hall, Buffers* buffers, int step) {
    int index = step * hall->size();
    float* play_rows = buffers->plays;
    for (Match& match : *hall) {
        if (!step) match.begin_round();
        match.advance(*buffers, index++, play_rows);
        play_rows += MOST_OPTIONS * PLAY_WIDTH;
    }
}

void answer(Hall* hall, Buffers* buffers, int step) {
    int index = step * hall->size();
    for (Match& match : *hall) match.decide(buffers->decisions[index++].choice);
}
}
