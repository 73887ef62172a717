/* The least that python-chess accepts as an engine: it opens with e4. */
#include <stdio.h>
#include <string.h>

int main(void) {
    char line[4096];
    while (fgets(line, sizeof line, stdin) && strcmp(line, "quit\n")) {
        if (!strcmp(line, "uci\n")) puts("uciok");
        if (!strcmp(line, "isready\n")) puts("readyok");
        if (!strncmp(line, "go", 2)) puts("bestmove e2e4");
        fflush(stdout);
    }
    return 0;
}
