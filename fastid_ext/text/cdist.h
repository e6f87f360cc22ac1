/* Levenshtein distance of one text from many patterns at once: each pattern's bit vector (see
 * levenshtein.h) lies in one lane of a register, as in Hyyrö, Fredriksson and Navarro (2005).
 *
 * One definition serves every lane width and CPU variant. A compiler without vector types gets
 * "vectors" of a single lane, on which the same operators work.
 */
#ifndef FASTID_CDIST_H
#define FASTID_CDIST_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "cpu.h"

#define FASTID_CHAINS 4 /* Independent vectors in flight, to hide the latency of a step. */
#define FASTID_ROW_ALIGNMENT (64 * FASTID_CHAINS) /* In bytes: what the widest variant takes at once. */

typedef struct {
    ptrdiff_t count;       /* Of patterns. */
    ptrdiff_t stride;      /* Bytes from one row of lanes to the next; rows are padded to the alignment. */
    uint8_t *matches;      /* One row a symbol: the positions at which each pattern has it. */
    uint8_t *used;         /* One row: the positions that each pattern has at all. */
    uint8_t *lengths;      /* One row: of each pattern. */
    uint8_t *halves;       /* One row: the positions in the first half of each pattern. */
    int32_t *least;        /* The least distance to report for each pattern. */
} fastid_lanes;

/* Writes min(max(distance, least), most) for each pattern. `symbols` maps a code point to its row. */
typedef void (*fastid_lane_kernel)(const fastid_lanes *lanes, const uint16_t *symbols, const uint32_t *text,
                                   ptrdiff_t length, int32_t most, int32_t *out);

#if defined(__GNUC__) && !defined(FASTID_NO_VECTOR_TYPES)
#define FASTID_VECTOR(bytes) __attribute__((vector_size(bytes)))
#else
#define FASTID_VECTOR(bytes)
#endif

#define FASTID_LANE_KERNEL(name, target, lane, bytes)                                                      \
    target static void name(const fastid_lanes *lanes, const uint16_t *symbols, const uint32_t *text,      \
                            ptrdiff_t length, int32_t most, int32_t *out) {                                \
        typedef lane vector FASTID_VECTOR(bytes);                                                          \
        enum { BITS = 8 * sizeof(lane), GROUP = FASTID_CHAINS * sizeof(vector) / sizeof(lane) };           \
        const lane ones = (lane)-1, pairs = ones / 3, nibbles = ones / 5, octets = ones / 17;              \
        const vector zero = {0};                                                                           \
        const fastid_lanes own = *lanes;                                                                   \
        for (ptrdiff_t first = 0; first < own.count; first += GROUP) {                                     \
            vector rises[FASTID_CHAINS], falls[FASTID_CHAINS], x;                                          \
            lane sums[GROUP];                                                                              \
            int32_t edits[GROUP];                                                                          \
            for (int c = 0; c < FASTID_CHAINS; c++) rises[c] = ~zero, falls[c] = zero;                     \
            for (ptrdiff_t j = 0; j < length; j++) {                                                       \
                const uint8_t *row = own.matches + symbols[text[j]] * own.stride + first * sizeof(lane);   \
                for (int c = 0; c < FASTID_CHAINS; c++) {                                                  \
                    memcpy(&x, row + c * sizeof x, sizeof x);                                              \
                    vector same = (((x & rises[c]) + rises[c]) ^ rises[c]) | x | falls[c];                 \
                    /* The complement of the gains, so that the shift brings in the top row's gain. */     \
                    vector no_gains = (same | rises[c]) & ~falls[c], losses = same & rises[c];             \
                    no_gains += no_gains;                                                                  \
                    rises[c] = (losses + losses) | (no_gains & ~same);                                     \
                    falls[c] = same & ~no_gains;                                                           \
                }                                                                                          \
            }                                                                                              \
            /* The distance is length + rises - falls. Count rises + (BITS - falls), to stay unsigned. */  \
            for (int c = 0; c < FASTID_CHAINS; c++) {                                                      \
                memcpy(&x, own.used + first * sizeof(lane) + c * sizeof x, sizeof x);                      \
                vector up = rises[c] & x, down = ~(falls[c] & x);                                          \
                up -= (up >> 1) & pairs;                                                                   \
                down -= (down >> 1) & pairs;                                                               \
                x = (up & nibbles) + ((up >> 2) & nibbles) + (down & nibbles) + ((down >> 2) & nibbles);   \
                x = (x & octets) + ((x >> 4) & octets);                                                    \
                for (int shift = 8; shift < BITS; shift *= 2) x += x >> shift;                             \
                x &= 0xFF;                                                                                 \
                memcpy((uint8_t *)sums + c * sizeof x, &x, sizeof x);                                      \
            }                                                                                              \
            for (int i = 0; i < GROUP; i++) {                                                              \
                int32_t found = (int32_t)sums[i] + (int32_t)(length - BITS), least = own.least[first + i]; \
                found = found > least ? found : least;                                                     \
                edits[i] = found < most ? found : most;                                                    \
            }                                                                                              \
            if (first + GROUP <= own.count) memcpy(out + first, edits, sizeof edits);                      \
            else memcpy(out + first, edits, (size_t)(own.count - first) * sizeof *edits);                  \
        }                                                                                                  \
    }

#define FASTID_LANE_KERNELS(variant, target, bytes)                          \
    FASTID_LANE_KERNEL(fastid_lanes16_##variant, target, uint16_t, bytes)    \
    FASTID_LANE_KERNEL(fastid_lanes32_##variant, target, uint32_t, bytes)    \
    FASTID_LANE_KERNEL(fastid_lanes64_##variant, target, uint64_t, bytes)
#define FASTID_LANE_WIDTHS(variant) \
    {fastid_lanes16_##variant, fastid_lanes32_##variant, fastid_lanes64_##variant}
#define FASTID_ANY_CPU

FASTID_LANE_KERNELS(portable, FASTID_ANY_CPU, 16)
#if FASTID_X86
FASTID_LANE_KERNELS(avx2, FASTID_AVX2, 32)
FASTID_LANE_KERNELS(avx512, FASTID_AVX512, 64)
#endif

/* The kernel for a CPU level and for lanes of 16 << tier bits. */
static inline fastid_lane_kernel fastid_lane_kernel_for(int level, int tier) {
    static const fastid_lane_kernel kernels[][3] = {
        FASTID_LANE_WIDTHS(portable),
#if FASTID_X86
        FASTID_LANE_WIDTHS(avx2),
        FASTID_LANE_WIDTHS(avx512),
#endif
    };
    return kernels[FASTID_X86 ? level : 0][tier];
}

#endif
