// Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in strategy.cpp.

#include <iostream>
#include <string>

#include "json.hpp"
#include "protocol.hpp"

namespace {

Cards read_cards(const Json& list) {
    Cards cards;
    for (const Json& name : list.items) {
        if (name.string.size() == 2) cards.push_back({name.string[0], name.string[1]});
    }
    return cards;
}

HandSizes read_hand_sizes(const Json& list) {
    HandSizes sizes;
    for (const Json& size : list.items) {
        sizes.emplace_back();
        if (!size.is_null()) sizes.back() = size.integer();
    }
    return sizes;
}

std::vector<Event> read_events(const Json& list) {
    std::vector<Event> events;
    for (const Json& item : list.items) {
        Event& event = events.emplace_back();
        event.type = item["type"].string;
        event.player = item["player"].integer();
        event.rank = item["rank"].string[0];
        event.count = item["count"].integer();
        event.caller = item["caller"].integer();
        event.lie = item["lie"].boolean;
        event.taker = item["taker"].integer();
        event.cards = read_cards(item["cards"]);
        event.taken = item["taken"].integer();
        event.drew = item["drew"].boolean;
        event.reason = item["reason"].string;
    }
    return events;
}

Game read_game(const Json& message) {
    Game game{};
    game.seat = message["seat"].integer();
    for (const Json& name : message["players"].items) game.players.push_back(name.string);
    game.first = message["first"].integer();
    game.hand = read_cards(message["hand"]);
    game.hand_sizes = read_hand_sizes(message["hand_sizes"]);
    game.seed = message["seed"].integer();
    const Json& rules = message["rules"];
    game.rules.decks = rules["decks"].integer();
    game.rules.max_turns = rules["max_turns"].integer();
    game.rules.play_on = rules["play_on"].boolean;
    game.rules.honest_count = rules["honest_count"].boolean;
    game.rules.notice = rules["notice"].number;
    game.rules.draw_pile = rules["draw_pile"].boolean;
    game.limits.move_ms = message["limits"]["move_ms"].integer();
    game.limits.bank_ms = message["limits"]["bank_ms"].integer();
    return game;
}

Request read_request(const Json& message) {
    Request request{};
    request.seat = message["seat"].integer();
    request.rank = message["rank"].string[0];
    request.hand = read_cards(message["hand"]);
    request.hand_sizes = read_hand_sizes(message["hand_sizes"]);
    request.pile = message["pile"].integer();
    request.turns_left = message["turns_left"].integer();
    request.time_ms = message["time_ms"].integer();
    request.events = read_events(message["events"]);
    request.player = message["player"].integer();
    request.count = message["count"].integer();
    request.last = message["last"].boolean;
    request.noticed = message["noticed"].boolean;
    return request;
}

Result read_result(const Json& message) {
    Result result;
    for (const Json& place : message["places"].items) result.places.push_back(place.integer());
    result.events = read_events(message["events"]);
    return result;
}

std::string write_cards(const Cards& cards) {
    std::string list;
    for (Card card : cards) {
        if (!list.empty()) list += ',';
        list += {'"', card.rank, card.suit, '"'};
    }
    return "[" + list + "]";
}

// Passes a message to the strategy, and returns what the reply needs after its id.
std::string answer(const Json& message) {
    const std::string& type = message["type"].string;
    if (type == "play" || type == "challenge") {
        Request request = read_request(message);
        for (const Event& event : request.events) observe(event);
        if (type == "play") return ",\"cards\":" + write_cards(choose_cards(request));
        return should_call(request) ? ",\"call\":true" : ",\"call\":false";
    }
    if (type == "game_start") {
        start_game(read_game(message));
    } else if (type == "game_end") {
        Result result = read_result(message);
        for (const Event& event : result.events) observe(event);
        end_game(result);
    }
    return "";
}

std::vector<std::string> arguments;

} // namespace

double parameter(const std::string& name, double fallback) {
    for (const std::string& word : arguments) {
        if (word.rfind(name + "=", 0) == 0) fallback = std::stod(word.substr(name.size() + 1));
    }
    return fallback;
}

static std::string note_field;

void note(const std::string& text) {
    const char* digits = "0123456789abcdef";
    note_field = ",\"note\":\"";
    for (unsigned char letter : text) {
        if (letter >= ' ' && letter != '"' && letter != '\\') note_field += static_cast<char>(letter);
        else note_field += {'\\', 'u', '0', '0', digits[letter / 16], digits[letter % 16]};
    }
    note_field += '"';
}

int main(int argc, char** argv) {
    arguments.assign(argv + 1, argv + argc);
    std::ios::sync_with_stdio(false);
    for (std::string line; std::getline(std::cin, line);) {
        if (line.find_first_not_of(" \t\r") == line.npos) continue;
        Json message = Json::parse(line);
        std::string fields = answer(message);
        fields += note_field;
        note_field.clear();
        // Exactly the messages with an id get a reply, whatever their type.
        if (const Json& id = message["id"]; !id.is_null()) {
            // endl flushes, or the reply would wait in a buffer until the bot timed out.
            std::cout << "{\"id\":" << static_cast<long long>(id.number) << fields << "}" << std::endl;
        }
    }
}
