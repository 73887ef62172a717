// A small JSON parser, because C++'s standard library has none.
#pragma once

#include <string>
#include <string_view>
#include <vector>

// A missing member reads as null, and a value of another type as 0, false or empty.
struct Json {
    enum class Type { Null, Bool, Number, String, Array, Object };

    Type type = Type::Null;
    bool boolean = false;
    double number = 0;
    std::string string;      // UTF-8
    std::string key;         // set on the members of an object
    std::vector<Json> items; // an array's elements or an object's members

    // Throws std::runtime_error if `text` is not JSON.
    static Json parse(std::string_view text);

    const Json& operator[](std::string_view name) const;
    bool is_null() const { return type == Type::Null; }
    int integer() const;
};
