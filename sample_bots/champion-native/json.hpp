// Reads JSON in place, since building a tree for each message would cost more than a decision does.
#pragma once

#include <cstdlib>
#include <string_view>

// The text from a value onwards. A missing member reads as 0, false or empty.
class Json {
public:
    // `text` must be well formed, and stay where it is.
    explicit Json(const char* text = "") : at(past_spaces(text)) {}

    bool exists() const { return *at; }
    bool is_true() const { return *at == 't'; }
    double number() const { return std::strtod(at, nullptr); }
    int integer() const { return std::atoi(at); }

    // Escapes are left as they are.
    std::string_view string() const {
        return *at == '"' ? std::string_view(at + 1, past_string(at) - at - 2) : std::string_view();
    }

    Json operator[](std::string_view name) const {
        for (Json key = first(); key.exists(); key = key.next().next())
            if (key.string() == name) return key.next();
        return Json();
    }

    // These two step through an array's elements, or an object's keys and values.
    Json first() const {
        if (*at != '[' && *at != '{') return Json();
        Json item(at + 1);
        return *item.at == ']' || *item.at == '}' ? Json() : item;
    }

    Json next() const {
        int depth = 0;
        for (const char* letter = at; *letter && depth >= 0;) {
            if (!depth && (*letter == ',' || *letter == ':')) return Json(letter + 1);
            depth += (*letter == '[' || *letter == '{') - (*letter == ']' || *letter == '}');
            letter = *letter == '"' ? past_string(letter) : letter + 1;
        }
        return Json();
    }

private:
    const char* at;

    static const char* past_spaces(const char* text) {
        while (*text == ' ' || *text == '\t' || *text == '\r') text++;
        return text;
    }

    static const char* past_string(const char* quote) {
        const char* letter = quote + 1;
        while (*letter && *letter != '"') letter += *letter == '\\' && letter[1] ? 2 : 1;
        return letter + (*letter == '"');
    }
};
