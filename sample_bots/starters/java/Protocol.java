import java.util.List;

/** What the referee tells your bot. Seats count from 0 in turn order. */
final class Protocol {
    private Protocol() {}

    /** A game as it starts. */
    static final class Game {
        final int seat; // yours
        final List<String> players;
        final int first; // the seat that opens
        final List<String> hand;
        final List<Integer> handSizes; // by seat; null where hidden
        final int seed; // for your own randomness
        final Rules rules;
        final Limits limits;

        Game(Json json) {
            seat = json.get("seat").integer();
            players = json.get("players").list(Json::string);
            first = json.get("first").integer();
            hand = json.get("hand").list(Json::string);
            handSizes = json.get("hand_sizes").list(Protocol::integerOrNull);
            seed = json.get("seed").integer();
            rules = new Rules(json.get("rules"));
            limits = new Limits(json.get("limits"));
        }
    }

    /** Which variant is played. */
    static final class Rules {
        final int decks;
        final int maxTurns;
        final boolean playOn; // play goes on for second place and beyond
        final boolean honestCount; // false if a play may hide extra cards
        final double notice; // the chance of noticing each hidden card
        final boolean drawPile; // true with two seats

        Rules(Json json) {
            decks = json.get("decks").integer();
            maxTurns = json.get("max_turns").integer();
            playOn = json.get("play_on").bool();
            honestCount = json.get("honest_count").bool();
            notice = json.get("notice").number();
            drawPile = json.get("draw_pile").bool();
        }
    }

    /** The time for each decision, and a reserve for the whole game. */
    static final class Limits {
        final int moveMs;
        final int bankMs;

        Limits(Json json) {
            moveMs = json.get("move_ms").integer();
            bankMs = json.get("bank_ms").integer();
        }
    }

    /** Asks you to play, or whether to call. */
    static final class Request {
        final int seat; // yours
        final String rank; // required of you, or claimed by the player
        final List<String> hand;
        final List<Integer> handSizes; // by seat; null where hidden
        final int pile;
        final int turnsLeft;
        final int timeMs;
        final List<Event> events; // since the previous message

        // Only when you are asked whether to call:
        final int player;
        final int count;
        final boolean last; // the play emptied their hand
        final boolean noticed; // you saw a hidden card

        Request(Json json) {
            seat = json.get("seat").integer();
            rank = json.get("rank").string();
            hand = json.get("hand").list(Json::string);
            handSizes = json.get("hand_sizes").list(Protocol::integerOrNull);
            pile = json.get("pile").integer();
            turnsLeft = json.get("turns_left").integer();
            timeMs = json.get("time_ms").integer();
            events = json.get("events").list(Event::new);
            player = json.get("player").integer();
            count = json.get("count").integer();
            last = json.get("last").bool();
            noticed = json.get("noticed").bool();
        }
    }

    /** Something that happened in public. Fields that its type lacks are zero or empty. */
    static final class Event {
        final String type; // "played", "called", "foul", "forfeit" or "out"
        final int player;
        final String rank; // played
        final int count; // played
        final int caller; // called
        final boolean lie; // called
        final int taker; // called
        final List<String> cards; // called, foul: those turned over
        final int taken; // called, foul: how many were picked up
        final boolean drew; // called, foul: they came from the draw pile
        final String reason; // foul, forfeit

        Event(Json json) {
            type = json.get("type").string();
            player = json.get("player").integer();
            rank = json.get("rank").string();
            count = json.get("count").integer();
            caller = json.get("caller").integer();
            lie = json.get("lie").bool();
            taker = json.get("taker").integer();
            cards = json.get("cards").list(Json::string);
            taken = json.get("taken").integer();
            drew = json.get("drew").bool();
            reason = json.get("reason").string();
        }
    }

    /** How a game ended. */
    static final class Result {
        final List<Integer> places; // by seat; 1 is the winner
        final List<Event> events;

        Result(Json json) {
            places = json.get("places").list(Protocol::integerOrNull);
            events = json.get("events").list(Event::new);
        }
    }

    private static Integer integerOrNull(Json json) {
        return json.isNull() ? null : Integer.valueOf(json.integer());
    }
}
