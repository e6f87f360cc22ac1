/* Filters a long list of rows without fetching them: a few bytes of each row's sketch lie in the list's order.
 *
 * A print is a signature folded to 16 bits, which can only lessen the features that one side lacks. A block holds
 * the prints of 32 rows in a few fields, one cache line a field. One definition serves every processor, in
 * the vector types of GCC and Clang, or else a row at a time.
 */
#ifndef FASTID_PRINTS_H
#define FASTID_PRINTS_H

#include <string.h>

#include "index/sketch.h"

#define PRINT_ROWS 32
#define PRINT_LANES 5
#define PRINT_AHEAD 20
#define PRINT_ANY 0xFFFF

/* What a field adds to the least that any unread row costs. An equal print adds nothing. */
typedef struct {
    int at; /* among the block's lanes */
    int is_varied; /* Else the second value is the first, and there are no words. */
    uint16_t values[2], words[2];
    uint16_t near, far, missing;
} PrintLane;

typedef struct {
    PrintLane lanes[PRINT_LANES];
    int n_lanes;
    int block_lanes;
    uint16_t limit;
} PrintProbe;

typedef struct {
    uint32_t number;
    uint32_t wanted; /* a bit for each of its rows that is in the list */
} PrintBlock;

static inline uint16_t print_of_signature(uint32_t signature) { return (uint16_t)(signature | signature >> 16); }

#if defined(__GNUC__)
#define PRINT_IF(condition) ((Prints)(condition))
#else
#define PRINT_IF(condition) ((Prints)-(condition))
#endif
#define PRINT_BEYOND_ONE(bits) ((bits) & ((bits) - 1))
#define PRINT_IS_NEAR(a, b) PRINT_IF((PRINT_BEYOND_ONE((a) & ~(b)) | PRINT_BEYOND_ONE((b) & ~(a))) == 0)

/* Defines a function that gives a bit for each row of a block whose costs are within the limit. */
#define PRINT_PASSES(name, target, n_bytes)                                                                         \
    target FASTID_INLINE uint32_t name(const PrintProbe *probe, const uint16_t *block) {                            \
        typedef uint16_t Prints FASTID_VECTOR(n_bytes);                                                             \
        enum { N = 2 * PRINT_ROWS / sizeof(Prints) };                                                               \
        Prints zero = {0}, sums[N] = {0}, print;                                                                    \
        uint64_t fours[PRINT_ROWS / 4];                                                                             \
        uint32_t mask = 0;                                                                                          \
        for (const PrintLane *lane = probe->lanes; lane < probe->lanes + probe->n_lanes; lane++) {                  \
            Prints first = zero + lane->values[0], second = zero + lane->values[1];                                 \
            for (int i = 0; i < N; i++) {                                                                           \
                memcpy(&print, (const char *)(block + PRINT_ROWS * lane->at) + i * sizeof print, sizeof print);     \
                Prints near = PRINT_IS_NEAR(first, print), missing = PRINT_IF(print == 0);                          \
                Prints is_free = PRINT_IF(print == first) | PRINT_IF(print == PRINT_ANY);                           \
                if (lane->is_varied) {                                                                              \
                    near |= PRINT_IS_NEAR(second, print) | PRINT_IF(print == lane->words[0]) |                      \
                            PRINT_IF(print == lane->words[1]);                                                      \
                    is_free |= PRINT_IF(print == second);                                                           \
                }                                                                                                   \
                Prints cost = (near & lane->near) | (~near & lane->far);                                            \
                sums[i] += ((missing & lane->missing) | (~missing & cost)) & ~is_free;                              \
            }                                                                                                       \
        }                                                                                                           \
        for (int i = 0; i < N; i++) sums[i] = PRINT_IF(sums[i] <= probe->limit) & 1;                                \
        memcpy(fours, sums, sizeof fours);                                                                          \
        for (int i = 0; i < PRINT_ROWS / 4; i++) mask |= (uint32_t)(fours[i] * 0x0001000200040008u >> 48 & 15) << 4 * i;\
        return mask;                                                                                                \
    }

FASTID_INLINE void print_fetch(const PrintProbe *probe, const uint16_t *prints, PrintBlock block) {
    for (int k = 0; k < probe->n_lanes; k++)
        fastid_prefetch(prints + PRINT_ROWS * ((size_t)block.number * probe->block_lanes + probe->lanes[k].at));
}

/* Keeps the positions, among the column's listed `rows`, of those whose costs are within the limit. */
#define PRINT_FILTER(name, target, n_bytes)                                                                         \
    PRINT_PASSES(name##_passes, target, n_bytes)                                                                    \
    target static ptrdiff_t name(const PrintProbe *probe, const uint16_t *prints, const uint32_t *rows,             \
                                 const PrintBlock *blocks, ptrdiff_t n, uint32_t *kept) {                           \
        ptrdiff_t n_kept = 0;                                                                                       \
        for (ptrdiff_t i = 0; i < n && i < PRINT_AHEAD; i++) print_fetch(probe, prints, blocks[i]);                 \
        for (ptrdiff_t i = 0; i < n; i++) {                                                                         \
            if (i + PRINT_AHEAD < n) print_fetch(probe, prints, blocks[i + PRINT_AHEAD]);                           \
            const uint16_t *block = prints + PRINT_ROWS * (size_t)blocks[i].number * probe->block_lanes;            \
            for (uint32_t left = name##_passes(probe, block) & blocks[i].wanted; left; left &= left - 1) {          \
                kept[n_kept] = blocks[i].number * PRINT_ROWS + (uint32_t)fastid_popcount(~left & (left - 1));       \
                fastid_prefetch(rows + kept[n_kept++]);                                                             \
            }                                                                                                       \
        }                                                                                                           \
        return n_kept;                                                                                              \
    }
PRINT_FILTER(print_filter_portable, , 16)
PRINT_FILTER(print_filter_avx2, FASTID_AVX2, 32)
PRINT_FILTER(print_filter_avx512, FASTID_AVX512, 64)
#define print_filter(cpu, ...) \
    ((cpu) == 2 ? print_filter_avx512 : (cpu) ? print_filter_avx2 : print_filter_portable)(__VA_ARGS__)

#endif
