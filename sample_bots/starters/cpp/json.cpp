#include "json.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace {

void append_utf8(std::string& out, unsigned code) {
    constexpr unsigned lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out += static_cast<char>(lead[extra] | (code >> (6 * extra)));
    while (extra-- > 0) out += static_cast<char>(0x80 | ((code >> (6 * extra)) & 0x3F));
}

class Parser {
public:
    explicit Parser(std::string_view text) : rest(text) {}

    Json parse_document() {
        Json value = parse_value();
        skip_space();
        if (!rest.empty()) fail();
        return value;
    }

private:
    std::string_view rest;

    [[noreturn]] void fail() const {
        throw std::runtime_error("bad JSON at: " + std::string(rest.substr(0, 40)));
    }

    std::string_view take_any_of(std::string_view letters) {
        std::string_view run = rest.substr(0, rest.find_first_not_of(letters));
        rest.remove_prefix(run.size());
        return run;
    }

    void skip_space() { take_any_of(" \t\r\n"); }

    bool take(std::string_view token) {
        skip_space();
        if (rest.substr(0, token.size()) != token) return false;
        rest.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) {
        if (!take(token)) fail();
    }

    char next() {
        if (rest.empty()) fail();
        char letter = rest.front();
        rest.remove_prefix(1);
        return letter;
    }

    Json parse_value() {
        Json value;
        if (take("\"")) {
            value.type = Json::Type::String;
            value.string = parse_string();
        } else if (take("{")) {
            value.type = Json::Type::Object;
            parse_items(value, "}");
        } else if (take("[")) {
            value.type = Json::Type::Array;
            parse_items(value, "]");
        } else if (take("true")) {
            value.type = Json::Type::Bool;
            value.boolean = true;
        } else if (take("false")) {
            value.type = Json::Type::Bool;
        } else if (!take("null")) {
            value.type = Json::Type::Number;
            value.number = parse_number();
        }
        return value;
    }

    void parse_items(Json& parent, std::string_view closer) {
        if (take(closer)) return;
        do {
            std::string key;
            if (parent.type == Json::Type::Object) {
                expect("\"");
                key = parse_string();
                expect(":");
            }
            parent.items.push_back(parse_value());
            parent.items.back().key = std::move(key);
        } while (take(","));
        expect(closer);
    }

    double parse_number() {
        std::string digits(take_any_of("+-.0123456789eE"));
        char* end = nullptr;
        double number = std::strtod(digits.c_str(), &end);
        if (digits.empty() || *end != '\0') fail();
        return number;
    }

    // Reads what follows the opening quote.
    std::string parse_string() {
        constexpr std::string_view escapes = "\"\\/bfnrt", meanings = "\"\\/\b\f\n\r\t";
        std::string text;
        for (char letter = next(); letter != '"'; letter = next()) {
            if (letter != '\\') {
                text += letter;
            } else if ((letter = next()) == 'u') {
                append_utf8(text, parse_code_point());
            } else {
                auto index = escapes.find(letter);
                if (index == escapes.npos) fail();
                text += meanings[index];
            }
        }
        return text;
    }

    // A character beyond U+FFFF comes as two escapes, a surrogate pair.
    unsigned parse_code_point() {
        unsigned code = four_hex_digits(rest);
        rest.remove_prefix(4);
        if (code >= 0xD800 && code < 0xDC00 && rest.substr(0, 2) == "\\u") {
            unsigned low = four_hex_digits(rest.substr(2));
            if (low >= 0xDC00 && low < 0xE000) {
                rest.remove_prefix(6);
                return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
            }
        }
        // UTF-8 cannot hold half a pair.
        return code >= 0xD800 && code < 0xE000 ? 0xFFFD : code;
    }

    unsigned four_hex_digits(std::string_view text) const {
        if (text.size() < 4) fail();
        unsigned code = 0;
        const char* end = text.data() + 4;
        if (std::from_chars(text.data(), end, code, 16).ptr != end) fail();
        return code;
    }
};

} // namespace

Json Json::parse(std::string_view text) {
    return Parser(text).parse_document();
}

const Json& Json::operator[](std::string_view name) const {
    static const Json missing;
    for (const Json& member : items) {
        if (member.key == name) return member;
    }
    return missing;
}

int Json::integer() const {
    return static_cast<int>(std::clamp<double>(number, INT_MIN, INT_MAX));
}
