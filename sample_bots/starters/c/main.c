// Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in strategy.c.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"
#include "protocol.h"

// The latest game_start, kept because the players' names point into it.
static Json start_message;

static int int_field(const Json *object, const char *key) {
    return json_int(json_get(object, key));
}

static bool bool_field(const Json *object, const char *key) {
    return json_get(object, key)->boolean;
}

static const char *string_field(const Json *object, const char *key) {
    return json_string(json_get(object, key));
}

static Cards read_cards(const Json *list) {
    Cards found = {0};
    for (size_t i = 0; i < list->count && i < MAX_CARDS; i++) {
        const char *name = json_string(&list->items[i]);
        if (strlen(name) == 2) found.cards[found.count++] = (Card){name[0], name[1]};
    }
    return found;
}

static void read_by_seat(const Json *list, int numbers[MAX_SEATS]) {
    for (size_t seat = 0; seat < list->count && seat < MAX_SEATS; seat++) {
        const Json *item = &list->items[seat];
        numbers[seat] = item->type == JSON_NULL ? HIDDEN : json_int(item);
    }
}

static Game read_game(const Json *message) {
    const Json *rules = json_get(message, "rules");
    const Json *limits = json_get(message, "limits");
    const Json *players = json_get(message, "players");
    Game game = {
        .seat = int_field(message, "seat"),
        .first = int_field(message, "first"),
        .hand = read_cards(json_get(message, "hand")),
        .seed = int_field(message, "seed"),
        .rules.decks = int_field(rules, "decks"),
        .rules.max_turns = int_field(rules, "max_turns"),
        .rules.play_on = bool_field(rules, "play_on"),
        .rules.honest_count = bool_field(rules, "honest_count"),
        .rules.notice = json_get(rules, "notice")->number,
        .rules.draw_pile = bool_field(rules, "draw_pile"),
        .limits.move_ms = int_field(limits, "move_ms"),
        .limits.bank_ms = int_field(limits, "bank_ms"),
    };
    for (size_t seat = 0; seat < players->count && seat < MAX_SEATS; seat++) {
        game.players[game.seat_count++] = json_string(&players->items[seat]);
    }
    read_by_seat(json_get(message, "hand_sizes"), game.hand_sizes);
    return game;
}

static Event read_event(const Json *event) {
    return (Event){
        .type = string_field(event, "type"),
        .player = int_field(event, "player"),
        .rank = string_field(event, "rank")[0],
        .count = int_field(event, "count"),
        .caller = int_field(event, "caller"),
        .lie = bool_field(event, "lie"),
        .taker = int_field(event, "taker"),
        .cards = read_cards(json_get(event, "cards")),
        .taken = int_field(event, "taken"),
        .drew = bool_field(event, "drew"),
        .reason = string_field(event, "reason"),
    };
}

// The caller frees the items.
static Events read_events(const Json *list) {
    Events events = {(int)list->count, resize(NULL, list->count * sizeof(Event))};
    for (int i = 0; i < events.count; i++) events.items[i] = read_event(&list->items[i]);
    return events;
}

static Request read_request(const Json *message, Events events) {
    Request request = {
        .seat = int_field(message, "seat"),
        .rank = string_field(message, "rank")[0],
        .hand = read_cards(json_get(message, "hand")),
        .pile = int_field(message, "pile"),
        .turns_left = int_field(message, "turns_left"),
        .time_ms = int_field(message, "time_ms"),
        .events = events,
        .player = int_field(message, "player"),
        .count = int_field(message, "count"),
        .last = bool_field(message, "last"),
        .noticed = bool_field(message, "noticed"),
    };
    read_by_seat(json_get(message, "hand_sizes"), request.hand_sizes);
    return request;
}

static void observe_all(Events events) {
    for (int i = 0; i < events.count; i++) observe(&events.items[i]);
}

// The note for the next reply, as a field of JSON that starts with a comma.
static char note_field[16384];

void note(const char *text) {
    char *end = note_field + sprintf(note_field, ",\"note\":\"");
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++) {
        // A long note is cut, but never inside a character of several bytes.
        size_t room = sizeof note_field - (size_t)(end - note_field);
        if (room < ((*letter & 0xC0) == 0x80 ? 8u : 16u)) break;
        bool plain = *letter >= ' ' && *letter != '"' && *letter != '\\';
        end += sprintf(end, plain ? "%c" : "\\u%04x", *letter);
    }
    strcpy(end, "\"");
}

static void handle(const char *line) {
    Json message = json_parse(line);
    const char *type = string_field(&message, "type");
    const Json *id = json_get(&message, "id");
    Events events = read_events(json_get(&message, "events"));

    if (strcmp(type, "play") == 0) {
        observe_all(events);
        Request turn = read_request(&message, events);
        Cards play = choose_cards(&turn);
        printf("{\"id\":%.0f,\"cards\":[", id->number);
        for (int i = 0; i < play.count; i++) {
            printf("%s\"%c%c\"", i > 0 ? "," : "", play.cards[i].rank, play.cards[i].suit);
        }
        printf("]%s", note_field);
        puts("}");
    } else if (strcmp(type, "challenge") == 0) {
        observe_all(events);
        Request claim = read_request(&message, events);
        printf("{\"id\":%.0f,\"call\":%s%s}\n", id->number, should_call(&claim) ? "true" : "false",
               note_field);
    } else if (strcmp(type, "game_start") == 0) {
        Game game = read_game(&message);
        start_game(&game);
        Json previous = start_message;
        start_message = message;
        message = previous;
    } else if (strcmp(type, "game_end") == 0) {
        observe_all(events);
        Result result = {.events = events};
        read_by_seat(json_get(&message, "places"), result.places);
        end_game(&result);
    } else if (id->type == JSON_NUMBER) {
        // Every message with an id needs a reply: hello, and types that this bot does not know.
        printf("{\"id\":%.0f}\n", id->number);
    }
    note_field[0] = '\0';
    // Without the flush the reply would wait in a buffer until the bot timed out.
    fflush(stdout);
    free(events.items);
    json_free(&message);
}

// Returns a line of any length for the caller to free, or NULL at the end of input.
static char *read_line(void) {
    enum { CHUNK = 4096 };
    char *line = resize(NULL, CHUNK);
    size_t length = 0;
    while (fgets(line + length, CHUNK, stdin)) {
        length += strlen(line + length);
        if (length > 0 && line[length - 1] == '\n') break;
        line = resize(line, length + CHUNK);
    }
    if (length > 0) return line;
    free(line);
    return NULL;
}

static char **arguments;

double parameter(const char *name, double fallback) {
    size_t length = strlen(name);
    for (char **word = arguments; *word; word++) {
        if (strncmp(*word, name, length) == 0 && (*word)[length] == '=') fallback = atof(*word + length + 1);
    }
    return fallback;
}

int main(int argc, char **argv) {
    arguments = argv + (argc > 0);
    char *line;
    while ((line = read_line())) {
        bool blank = line[strspn(line, " \t\r\n")] == '\0';
        if (!blank) handle(line);
        free(line);
    }
    json_free(&start_message);
    return 0;
}
