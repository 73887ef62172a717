/* The floor: sends recorded requests to four bots and reads each reply, and does nothing else.
 * Usage: floor BOT REQUESTS PASSES. Each request is a bot's number, a 16-bit length, and the bytes.
 * Prints round trips a second. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static unsigned char requests[1 << 26];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    FILE *file = count == 4 ? fopen(arguments[2], "rb") : NULL;
    if (!file) return 2;
    size_t size = fread(requests, 1, sizeof requests, file);
    int to[4][2], from[4][2];
    for (int bot = 0; bot < 4; bot++) {
        if (pipe(to[bot]) || pipe(from[bot])) return 1;
        if (!fork()) {
            dup2(to[bot][0], 0);
            dup2(from[bot][1], 1);
            for (int other = 3; other < 64; other++) close(other);
            execl(arguments[1], arguments[1], (char *)NULL);
            _exit(1);
        }
        close(from[bot][1]);
    }
    char reply[4096];
    long trips = 0;
    double start = now();
    for (int pass = atoi(arguments[3]); pass; pass--)
        for (size_t at = 0; at < size; trips++) {
            int bot = requests[at], length = requests[at + 1] | requests[at + 2] << 8;
            if (write(to[bot][1], requests + at + 3, length) != length) return 1;
            if (read(from[bot][0], reply, sizeof reply) <= 0) return 1;
            at += 3 + length;
        }
    printf("%f\n", trips / (now() - start));
    return 0;
}
