// A bot whose best arguments are known: a=0.2 b=0.75 c=3. The further it is from them, the more games it
// throws, by never calling a last play and by fouling. It plays the others like `honest`.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char line[65536];

static const char *after(const char *key) {
    return strstr(line, key) + strlen(key);
}

int main(int argc, char **argv) {
    double a = 0.7, b = 0.3, c = 1;
    for (int i = 1; i < argc; i++) {
        sscanf(argv[i], "a=%lf", &a);
        sscanf(argv[i], "b=%lf", &b);
        sscanf(argv[i], "c=%lf", &c);
    }
    double thrown = (a - 0.2) * (a - 0.2) + (b - 0.75) * (b - 0.75) + (c - 3) * (c - 3) / 16;
    int throws = 0;
    while (fgets(line, sizeof line, stdin)) {
        if (strstr(line, "\"game_start\"")) throws = atol(after("\"seed\":")) % 10000 < thrown * 10000;
        if (!strstr(line, "\"id\":")) continue;
        printf("{\"id\":%ld", atol(after("\"id\":")));
        if (strstr(line, "{\"type\":\"play\",")) {
            const char *hand = after("\"hand\":["), *comma = "";
            char rank = *after("\"rank\":\"");
            printf(",\"cards\":[");
            for (const char *card = hand; *card == '"'; card += 5) {
                if (card[1] == rank) printf("%s%.4s", comma, card), comma = ",";
                if (card[4] == ']') break;
            }
            printf("%.*s]%s", *comma ? 0 : 4, hand, throws ? ",\"rank\":\"?\"" : "");
        } else if (strstr(line, "\"challenge\"")) {
            printf(",\"call\":%s", !throws && *after("\"last\":") == 't' ? "true" : "false");
        }
        puts("}");
        fflush(stdout);
    }
}
