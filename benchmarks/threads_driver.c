/* Times two builds of one kernel in turns, and prints the median of the ratios and the first's time a trip. */
#define _DEFAULT_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct kernel_state { MEMBERS };
void alone(struct kernel_state *), staged(struct kernel_state *);
enum { ROUNDS = 11 };

static double seconds(void (*kernel)(struct kernel_state *), struct kernel_state start, long calls)
{
    struct timespec from, to;
    clock_gettime(CLOCK_MONOTONIC, &from);
    while (calls--) {
        struct kernel_state state = start;
        kernel(&state);
    }
    clock_gettime(CLOCK_MONOTONIC, &to);
    return (to.tv_sec - from.tv_sec) + 1e-9 * (to.tv_nsec - from.tv_nsec);
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(int argc, char **argv)
{
    long n = atol(argv[argc - 1]), calls = 1 + 200000 / n;
    uint64_t *x = calloc(n + 1, 8), *y = calloc(n, 8), *table = calloc(256, 8), *p = calloc(n, 16);
    for (long k = 0; k < n; k++) {
        x[k] = p[2 * k + 1] = (uint64_t)random() << 33 ^ (uint64_t)random() << 12 ^ (1 + random() % 4095);
        p[2 * k] = k + 1 < n ? (uint64_t)&p[2 * k + 2] : 0;
    }
    struct kernel_state start = {INPUTS};
    double ratios[ROUNDS], least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double one = seconds(alone, start, calls);
        ratios[round] = one / seconds(staged, start, calls);
        if (one < least) least = one;
    }
    qsort(ratios, ROUNDS, sizeof *ratios, ascending);
    printf("%f %f\n", ratios[ROUNDS / 2], 1e9 * least / calls / n);
}
