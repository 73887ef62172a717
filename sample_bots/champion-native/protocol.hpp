// Talks to the referee: one JSON object a line, in and out.
#pragma once

#include <iostream>
#include <string>

#include "json.hpp"
#include "options.hpp"

inline int read_rank(Json card) { return std::string_view("A23456789TJQK").find(card.string()[0]); }

inline Hand count_ranks(Json cards) {
    Hand counts{};
    for (Json card = cards.first(); card.exists(); card = card.next()) counts[read_rank(card)]++;
    return counts;
}

struct GameStart {
    int seat, first, seed;
    Hand hand;
    std::vector<std::string> players;
    Rules rules;

    explicit GameStart(Json message)
        : seat(message["seat"].integer()),
          first(message["first"].integer()),
          seed(message["seed"].integer()),
          hand(count_ranks(message["hand"])) {
        for (Json alias = message["players"].first(); alias.exists(); alias = alias.next())
            players.emplace_back(alias.string());
        Json given = message["rules"];
        rules = {int(players.size()),          given["decks"].integer(),
                 given["play_on"].is_true(),   !given["honest_count"].is_true(),
                 given["max_turns"].integer(), given["notice"].number()};
    }
};

// `hand` is the listener's after the events. Between two messages it can have taken at most one pile.
template <class Listener>
void watch(Listener& listener, Json events, const Hand& hand) {
    for (Json event = events.first(); event.exists(); event = event.next()) {
        std::string_view type = event["type"].string();
        int player = event["player"].integer();
        if (type == "played") {
            listener.see_play(player, read_rank(event["rank"]), event["count"].integer());
        } else if (type == "called") {
            listener.see_call({event["caller"].integer(), event["taker"].integer(), event["lie"].is_true(),
                               event["drew"].is_true(), count_ranks(event["cards"])},
                              hand);
        } else if (type == "foul") {
            listener.see_foul({NOBODY, player, true, event["drew"].is_true(), count_ranks(event["cards"])},
                              hand);
        } else if (type == "forfeit") {
            listener.table.forfeited[player] = true;
        } else if (type == "out") {
            listener.see_out(player);
            if (player == listener.seat) return;
        }
    }
}

inline std::string write_play(Option option, Json hand) {
    std::string cards;
    for (Json card = hand.first(); card.exists(); card = card.next())
        if (option.cards[read_rank(card)]-- > 0)
            (cards += cards.empty() ? "\"" : ",\"").append(card.string()) += '"';
    return ",\"cards\":[" + cards + "],\"count\":" + std::to_string(option.announced);
}

// Passes a message to the bot, and returns what the reply needs after its id.
template <class Bot>
std::string answer(Bot& bot, Json message) {
    std::string_view type = message["type"].string();
    if (type == "game_start") bot.start(GameStart(message));
    if (type == "game_end") watch(*bot.game, message["events"], Hand(bot.game->hand));
    if (type != "play" && type != "challenge") return "";

    Json hand = message["hand"];
    watch(*bot.game, message["events"], count_ranks(hand));
    int turns_left = message["turns_left"].integer();
    if (type == "play") return write_play(bot.play(read_rank(message["rank"]), turns_left), hand);
    bool calls = bot.calls(message["last"].is_true(), message["noticed"].is_true(), turns_left);
    return calls ? ",\"call\":true" : ",\"call\":false";
}

template <class Bot>
void serve(Bot& bot) {
    std::ios::sync_with_stdio(false);
    for (std::string line; std::getline(std::cin, line);) {
        Json message(line.c_str());
        std::string fields = answer(bot, message);
        if (Json id = message["id"]; id.exists())
            std::cout << "{\"id\":" << id.integer() << fields << "}" << std::endl;
    }
}
