#include "json.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Each parsing function moves `*at` past what it has read.
static Json parse_value(const char **at);

void *resize(void *memory, size_t size) {
    memory = realloc(memory, size > 0 ? size : 1);
    if (!memory) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    return memory;
}

static _Noreturn void fail(const char *at) {
    fprintf(stderr, "bad JSON at: %.40s\n", at);
    exit(1);
}

static void skip_space(const char **at) {
    *at += strspn(*at, " \t\r\n");
}

static bool take(const char **at, const char *token) {
    skip_space(at);
    size_t length = strlen(token);
    if (strncmp(*at, token, length) != 0) return false;
    *at += length;
    return true;
}

static void expect(const char **at, const char *token) {
    if (!take(at, token)) fail(*at);
}

static unsigned four_hex_digits(const char *at) {
    char digits[5] = {0};
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)at[i])) fail(at);
        digits[i] = at[i];
    }
    return (unsigned)strtoul(digits, NULL, 16);
}

// Reads what follows \u. A character beyond U+FFFF comes as two escapes, a surrogate pair.
static unsigned parse_code_point(const char **at) {
    unsigned code = four_hex_digits(*at);
    *at += 4;
    if (code >= 0xD800 && code < 0xDC00 && strncmp(*at, "\\u", 2) == 0) {
        unsigned low = four_hex_digits(*at + 2);
        if (low >= 0xDC00 && low < 0xE000) {
            *at += 6;
            return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        }
    }
    // A C string can hold neither a NUL nor half a pair.
    return code == 0 || (code >= 0xD800 && code < 0xE000) ? 0xFFFD : code;
}

static char *write_utf8(char *out, unsigned code) {
    static const unsigned lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(lead[extra] | (code >> (6 * extra)));
    while (extra-- > 0) *out++ = (char)(0x80 | ((code >> (6 * extra)) & 0x3F));
    return out;
}

static char *parse_string(const char **at) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    expect(at, "\"");
    const char *end = *at;
    for (; *end != '"'; end++) {
        if (*end == '\\') end++;
        if (*end == '\0') fail(*at);
    }
    // No escape is shorter than what it stands for, so this is enough room.
    char *string = resize(NULL, (size_t)(end - *at) + 1);
    char *out = string;
    while (*at < end) {
        char letter = *(*at)++;
        if (letter != '\\') {
            *out++ = letter;
        } else if ((letter = *(*at)++) == 'u') {
            out = write_utf8(out, parse_code_point(at));
        } else {
            const char *escape = strchr(escapes, letter);
            if (!escape) fail(*at - 2);
            *out++ = meanings[escape - escapes];
        }
    }
    *out = '\0';
    *at = end + 1;
    return string;
}

static double parse_number(const char **at) {
    char *end;
    double number = strtod(*at, &end);
    // strtod also takes "inf" and "0x1", which JSON does not.
    if (end == *at || end != *at + strspn(*at, "+-.0123456789eE")) fail(*at);
    *at = end;
    return number;
}

static Json parse_items(const char **at, JsonType type, const char *closer) {
    Json parent = {.type = type};
    if (take(at, closer)) return parent;
    size_t capacity = 0;
    do {
        char *key = NULL;
        if (type == JSON_OBJECT) {
            key = parse_string(at);
            expect(at, ":");
        }
        if (parent.count == capacity) {
            capacity = 2 * capacity + 8;
            parent.items = resize(parent.items, capacity * sizeof(Json));
        }
        Json item = parse_value(at);
        item.key = key;
        parent.items[parent.count++] = item;
    } while (take(at, ","));
    expect(at, closer);
    return parent;
}

static Json parse_value(const char **at) {
    skip_space(at);
    if (**at == '"') return (Json){.type = JSON_STRING, .string = parse_string(at)};
    if (take(at, "{")) return parse_items(at, JSON_OBJECT, "}");
    if (take(at, "[")) return parse_items(at, JSON_ARRAY, "]");
    if (take(at, "true")) return (Json){.type = JSON_BOOL, .boolean = true};
    if (take(at, "false")) return (Json){.type = JSON_BOOL, .boolean = false};
    if (take(at, "null")) return (Json){.type = JSON_NULL};
    return (Json){.type = JSON_NUMBER, .number = parse_number(at)};
}

Json json_parse(const char *text) {
    Json value = parse_value(&text);
    skip_space(&text);
    if (*text != '\0') fail(text);
    return value;
}

void json_free(Json *value) {
    for (size_t i = 0; i < value->count; i++) json_free(&value->items[i]);
    free(value->items);
    free(value->string);
    free(value->key);
    *value = (Json){.type = JSON_NULL};
}

const Json *json_get(const Json *object, const char *key) {
    static const Json missing = {.type = JSON_NULL};
    if (object->type != JSON_OBJECT) return &missing;
    for (size_t i = 0; i < object->count; i++) {
        if (strcmp(object->items[i].key, key) == 0) return &object->items[i];
    }
    return &missing;
}

int json_int(const Json *value) {
    if (value->number > INT_MAX) return INT_MAX;
    if (value->number < INT_MIN) return INT_MIN;
    return (int)value->number;
}

const char *json_string(const Json *value) {
    return value->string ? value->string : "";
}
