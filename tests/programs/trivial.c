/* The cheapest bot that plays real games: it puts down its cards of the rank, else its first card, and
 * calls about one play in fifty. Four of these make about 150 decisions a game. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char input[1 << 16];
static unsigned chance;

static char *append(char *to, const char *text) {
    size_t length = strlen(text);
    return (char *)memcpy(to, text, length) + length;
}

static void answer(const char *line) {
    const char *id = strstr(line, "\"id\":");
    if (!id) {
        const char *seed = strstr(line, "\"seed\":");
        if (seed) chance = (unsigned)atol(seed + 7);
        return;
    }
    char reply[2048], *end = append(reply, "{\"id\":");
    for (id += 5; *id >= '0' && *id <= '9'; id++) *end++ = *id;
    if (strstr(line, "{\"type\":\"play\"") == line) {
        char rank = strstr(id, "\"rank\":\"")[8];
        const char *hand = strstr(id, "\"hand\":[") + 8;
        char *cards = end = append(end, ",\"cards\":[");
        for (const char *card = hand; card[-1] != ']'; card += 5)
            if (card[1] == rank) end = append((char *)memcpy(end, card, 4) + 4, ",");
        if (end == cards) end = append((char *)memcpy(end, hand, 4) + 4, ",");
        end[-1] = ']';
    } else {
        chance = chance * 1103515245 + 12345;
        end = append(end, (chance >> 16) % 50 ? ",\"call\":false" : ",\"call\":true");
    }
    end = append(end, "}\n");
    if (write(1, reply, (size_t)(end - reply)) < 0) exit(1);
}

int main(void) {
    size_t held = 0;
    ssize_t count;
    while ((count = read(0, input + held, sizeof input - held)) > 0) {
        char *line = input, *stop = input + held + count, *newline;
        for (; (newline = memchr(line, '\n', (size_t)(stop - line))); line = newline + 1) {
            *newline = 0;
            answer(line);
        }
        held = (size_t)(stop - line);
        memmove(input, line, held);
    }
    return 0;
}
