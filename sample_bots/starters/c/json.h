// A small JSON parser, because C's standard library has none.
#ifndef JSON_H
#define JSON_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonType;

typedef struct Json {
    JsonType type;
    bool boolean;
    double number;
    char *string;       // UTF-8
    char *key;          // set on the members of an object
    struct Json *items; // an array's elements or an object's members
    size_t count;
} Json;

// Ends the program if `text` is not JSON. Release the result with json_free.
Json json_parse(const char *text);
void json_free(Json *value);

// A missing member reads as null, and a value of another type as 0, false or "".
const Json *json_get(const Json *object, const char *key);
int json_int(const Json *value);
const char *json_string(const Json *value);

// realloc, but it ends the program when memory runs out.
void *resize(void *memory, size_t size);

#endif
