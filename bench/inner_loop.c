/* The search's two filters on random places among a million rows, beside loops that only fetch those places.
 *
 *     cc -O3 -mpopcnt -I fastid_ext bench/inner_loop.c -o inner_loop && ./inner_loop
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "index/prints.h"

enum { N_ROWS = 1 << 20, BATCH = 1024, N_FIELDS = 9, FETCH_ONLY = -1 };
enum { N_BLOCKS = N_ROWS / PRINT_LANES }; /* The prints of several columns take as much room as the sketches. */

static uint32_t *lines, rows[N_ROWS], kept[BATCH * PRINT_ROWS], sums[BATCH];
static PrintBlock blocks[N_ROWS];
static SketchProbe by_sketch = {.n_lanes = N_FIELDS, .n_varied = 3};
static PrintProbe by_print = {.n_lanes = PRINT_LANES, .block_lanes = PRINT_LANES};

static ptrdiff_t fetch_sketches(SKETCH_ARGUMENTS) {
    (void)probe;
    SKETCH_LOOP(sum = sketch[0]);
}

static ptrdiff_t sketches_from(int cpu, int at) {
    if (cpu == FETCH_ONLY) return fetch_sketches(&by_sketch, lines, N_ROWS, rows + at, 0, BATCH, 0, kept, sums);
    return sketch_filter(cpu, &by_sketch, lines, N_ROWS, rows + at, 0, BATCH, 0, kept, sums);
}

static ptrdiff_t prints_from(int cpu, int at) {
    const uint16_t *prints = (const uint16_t *)lines;
    ptrdiff_t sum = 0;
    if (cpu != FETCH_ONLY) return print_filter(cpu, &by_print, prints, lines, blocks + at, BATCH, kept);
    for (int i = at; i < at + BATCH; i++) {
        print_fetch(&by_print, prints, blocks[(i + PRINT_AHEAD) % N_ROWS]);
        for (int lane = 0; lane < PRINT_LANES; lane++)
            sum += prints[PRINT_ROWS * (blocks[i].number * PRINT_LANES + lane)];
    }
    return sum;
}

static double ns_each(ptrdiff_t (*filter)(int, int), int cpu) {
    volatile ptrdiff_t n_kept = 0;
    double best = 1e9;
    for (int run = 0; run < 5; run++) {
        clock_t start = clock();
        for (int at = 0; at < N_ROWS; at += BATCH) n_kept += filter(cpu, at);
        double ns = 1e9 * (clock() - start) / CLOCKS_PER_SEC / N_ROWS;
        best = ns < best ? ns : best;
    }
    return best;
}

int main(void) {
    const char *names[] = {"fetch only", "portable", "avx2", "avx512"};
    if (!(lines = aligned_alloc(1 << 21, 64 * N_ROWS))) return 1;
#ifdef MADV_HUGEPAGE
    madvise(lines, 64 * N_ROWS, MADV_HUGEPAGE);
#endif
    for (int lane = 0; lane < N_FIELDS; lane++) {
        by_sketch.signatures[0][lane] = by_sketch.signatures[1][lane] = rand();
        by_sketch.words[0][lane] = by_sketch.words[1][lane] = SKETCH_ANY_VALUE;
        by_sketch.costs[lane] = 0x40404020, by_sketch.missing[lane] = 0x40;
    }
    for (int lane = 0; lane < PRINT_LANES; lane++)
        by_print.lanes[lane] = (PrintLane){lane, lane < 2, {rand(), rand()}, {PRINT_ANY, PRINT_ANY}, 32, 64, 64};
    for (int at = 0; at < 16 * N_ROWS; at++) lines[at] = rand();
    for (int at = 0; at < N_ROWS; at++)
        rows[at] = rand() % N_ROWS, blocks[at] = (PrintBlock){rand() % N_BLOCKS, 0xFFFFFFFFu};
    for (int cpu = FETCH_ONLY; cpu <= fastid_best_cpu_level(); cpu++)
        printf("%-10s  ns a row: %5.1f by its sketch, %5.2f by its prints\n", names[cpu + 1],
               ns_each(sketches_from, cpu), ns_each(prints_from, cpu) / PRINT_ROWS);
    return 0;
}
