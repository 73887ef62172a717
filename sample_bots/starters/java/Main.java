import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;

/** Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in Strategy.java. */
public final class Main {
    private static String[] arguments = {};

    private Main() {}

    /** The number in the argument name=value, if there is one. */
    static double parameter(String name, double fallback) {
        for (String word : arguments) {
            if (word.startsWith(name + "=")) fallback = Double.parseDouble(word.substring(name.length() + 1));
        }
        return fallback;
    }

    private static String noteField = "";

    /** Sends a text with the reply that you are deciding on. */
    static void note(String text) {
        StringBuilder field = new StringBuilder(",\"note\":\"");
        for (char letter : text.toCharArray()) {
            boolean isPlain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
            field.append(isPlain ? String.valueOf(letter) : String.format("\\u%04x", (int) letter));
        }
        noteField = field + "\"";
    }

    public static void main(String[] args) throws IOException {
        arguments = args;
        Strategy strategy = new Strategy();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            if (line.trim().isEmpty()) continue;
            Json message = Json.parse(line);
            String fields = answer(strategy, message);
            fields += noteField;
            noteField = "";
            // Exactly the messages with an id get a reply, whatever their type.
            Json id = message.get("id");
            if (!id.isNull()) {
                System.out.print("{\"id\":" + (long) id.number() + fields + "}\n");
                // Without the flush the reply could wait in a buffer until the bot timed out.
                System.out.flush();
            }
        }
    }

    /** Passes a message to the strategy, and returns what the reply needs after its id. */
    private static String answer(Strategy strategy, Json message) {
        switch (message.get("type").string()) {
            case "game_start":
                strategy.startGame(new Protocol.Game(message));
                return "";
            case "play":
                Protocol.Request turn = new Protocol.Request(message);
                turn.events.forEach(strategy::observe);
                StringJoiner cards = new StringJoiner(",", "[", "]");
                for (String card : strategy.chooseCards(turn)) cards.add("\"" + card + "\"");
                return ",\"cards\":" + cards;
            case "challenge":
                Protocol.Request claim = new Protocol.Request(message);
                claim.events.forEach(strategy::observe);
                return ",\"call\":" + strategy.shouldCall(claim);
            case "game_end":
                Protocol.Result result = new Protocol.Result(message);
                result.events.forEach(strategy::observe);
                strategy.endGame(result);
                return "";
            default:
                return "";
        }
    }
}
