/* The search's filter on random rows of a million, beside a loop that only fetches those rows.
 *
 *     cc -O3 -I fastid_ext bench/inner_loop.c -o inner_loop && ./inner_loop
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "sketch.h"

enum { N_ROWS = 1 << 20, BLOCK = 1024, N_FIELDS = 9, FETCH_ONLY = -1 };

static ptrdiff_t fetch_only(SKETCH_ARGUMENTS) {
    (void)probe;
    SKETCH_LOOP(sums = sketch[0]);
}

static double ns_a_row(int cpu, const SketchProbe *probe, const uint32_t *sketches, const uint32_t *rows) {
    static uint32_t kept[BLOCK];
    volatile ptrdiff_t n_kept = 0;
    double best = 1e9;
    for (int run = 0; run < 9; run++) {
        clock_t start = clock();
        for (const uint32_t *some = rows; some < rows + N_ROWS; some += BLOCK)
            n_kept += cpu == FETCH_ONLY ? fetch_only(probe, sketches, N_ROWS, some, 0, BLOCK, 0, kept)
                                        : sketch_filter(cpu, probe, sketches, N_ROWS, some, 0, BLOCK, 0, kept);
        double ns = 1e9 * (clock() - start) / CLOCKS_PER_SEC / N_ROWS;
        best = ns < best ? ns : best;
    }
    return best;
}

int main(void) {
    const char *names[] = {"fetch only", "portable", "avx2", "avx512"};
    uint32_t *sketches = aligned_alloc(1 << 21, 64 * N_ROWS), *rows = malloc(4 * N_ROWS);
    if (!sketches || !rows) return 1;
#ifdef MADV_HUGEPAGE
    madvise(sketches, 64 * N_ROWS, MADV_HUGEPAGE);
#endif
    SketchProbe probe = {.n_lanes = N_FIELDS, .n_variants = 2};
    for (int lane = 0; lane < N_FIELDS; lane++) {
        probe.signatures[0][lane] = probe.signatures[1][lane] = rand();
        probe.costs[lane] = 0x40404020, probe.missing[lane] = 0x40;
    }
    probe.signatures[1][0] = probe.signatures[0][2], probe.signatures[1][2] = probe.signatures[0][0];
    for (int at = 0; at < 16 * N_ROWS; at++) sketches[at] = at % 16 < N_FIELDS ? rand() : 0;
    for (int at = 0; at < N_ROWS; at++) rows[at] = rand() % N_ROWS;
    for (int cpu = FETCH_ONLY; cpu <= fastid_best_cpu_level(); cpu++)
        printf("%-10s %5.1f ns a row\n", names[cpu + 1], ns_a_row(cpu, &probe, sketches, rows));
    return 0;
}
