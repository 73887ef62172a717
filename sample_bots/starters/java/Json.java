import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * A small JSON parser, because Java's standard library has none.
 * A missing member reads as null, and a value of another type as 0, false or empty.
 */
final class Json {
    private static final Json NULL = new Json(null);

    /** Null, a Boolean, a Double, a String, or a List or Map of Json. */
    private final Object value;

    private Json(Object value) {
        this.value = value;
    }

    /** Throws IllegalArgumentException if the text is not JSON. */
    static Json parse(String text) {
        return new Parser(text).document();
    }

    Json get(String key) {
        Object member = value instanceof Map ? ((Map<?, ?>) value).get(key) : null;
        return member == null ? NULL : (Json) member;
    }

    boolean isNull() {
        return value == null;
    }

    boolean bool() {
        return Boolean.TRUE.equals(value);
    }

    double number() {
        return value instanceof Double ? (Double) value : 0;
    }

    int integer() {
        return (int) number();
    }

    String string() {
        return value instanceof String ? (String) value : "";
    }

    /** Reads each element of an array with the given function. */
    <T> List<T> list(Function<Json, T> read) {
        List<T> items = new ArrayList<>();
        if (value instanceof List) {
            for (Object item : (List<?>) value) items.add(read.apply((Json) item));
        }
        return items;
    }

    private static final class Parser {
        private static final String ESCAPES = "\"\\/bfnrt";
        private static final String MEANINGS = "\"\\/\b\f\n\r\t";

        private final String text;
        private int at;

        Parser(String text) {
            this.text = text;
        }

        Json document() {
            Json value = value();
            skipSpace();
            if (at < text.length()) throw failure();
            return value;
        }

        private Json value() {
            if (take("\"")) return new Json(string());
            if (take("{")) return new Json(members());
            if (take("[")) return new Json(elements());
            if (take("true")) return new Json(true);
            if (take("false")) return new Json(false);
            if (take("null")) return NULL;
            int start = at;
            skipAnyOf("+-.0123456789eE");
            return new Json(Double.parseDouble(text.substring(start, at)));
        }

        private Map<String, Json> members() {
            Map<String, Json> members = new HashMap<>();
            while (!take("}")) {
                if (!members.isEmpty()) expect(",");
                expect("\"");
                String key = string();
                expect(":");
                members.put(key, value());
            }
            return members;
        }

        private List<Json> elements() {
            List<Json> elements = new ArrayList<>();
            while (!take("]")) {
                if (!elements.isEmpty()) expect(",");
                elements.add(value());
            }
            return elements;
        }

        /** Reads what follows the opening quote. */
        private String string() {
            StringBuilder string = new StringBuilder();
            for (char letter = next(); letter != '"'; letter = next()) {
                string.append(letter == '\\' ? escape() : letter);
            }
            return string.toString();
        }

        private char escape() {
            char letter = next();
            if (letter == 'u') {
                // Java's strings are UTF-16, so the halves of a surrogate pair join by themselves.
                return (char) Integer.parseInt(new String(new char[] {next(), next(), next(), next()}), 16);
            }
            int index = ESCAPES.indexOf(letter);
            if (index < 0) throw failure();
            return MEANINGS.charAt(index);
        }

        private char next() {
            if (at == text.length()) throw failure();
            return text.charAt(at++);
        }

        private void skipAnyOf(String letters) {
            while (at < text.length() && letters.indexOf(text.charAt(at)) >= 0) at++;
        }

        private void skipSpace() {
            skipAnyOf(" \t\r\n");
        }

        private boolean take(String token) {
            skipSpace();
            if (!text.startsWith(token, at)) return false;
            at += token.length();
            return true;
        }

        private void expect(String token) {
            if (!take(token)) throw failure();
        }

        private IllegalArgumentException failure() {
            return new IllegalArgumentException("bad JSON at character " + at);
        }
    }
}
