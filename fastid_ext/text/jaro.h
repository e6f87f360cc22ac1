/* One less the Jaro-Winkler similarity: of one pair, and of one text from the patterns in lanes.
 *
 * The loops over a group of lanes have no branches, so that the compiler turns them into vectors.
 */
#ifndef FASTID_JARO_H
#define FASTID_JARO_H

#include <stdlib.h>

#include "cdist.h"

#define FASTID_JARO_LONGEST 64 /* Of a text that is compared in lanes. */

FASTID_INLINE double fastid_jaro_from(int32_t n, int32_t m, int32_t common, int32_t moved, int32_t prefix) {
    /* Where nothing is common the divisors are one, and the result is one, or zero for two empty strings. */
    const double k = common, jaro = (k / (n + !n) + k / (m + !m) + (k - (moved >> 1)) / (common + !common)) / 3;
    return (n + m > 0) - (jaro + (jaro > 0.7) * prefix * 0.1 * (1 - jaro));
}

/* Negative if memory is refused. */
static inline double fastid_jaro_of_pair(const uint32_t *a, ptrdiff_t n, const uint32_t *b, ptrdiff_t m) {
    uint8_t little[256] = {0}, *taken = n + m <= 256 ? little : (uint8_t *)calloc(n + m, 1);
    const ptrdiff_t half = (n > m ? n : m) / 2, reach = half ? half - 1 : 0;
    int32_t common = 0, moved = 0, prefix = 0;
    if (!taken) return -1;
    for (ptrdiff_t i = 0; i < n; i++)
        for (ptrdiff_t j = i > reach ? i - reach : 0; j < m && j <= i + reach; j++)
            if (a[i] == b[j] && !taken[n + j]) {
                taken[i] = taken[n + j] = 1, common++;
                break;
            }
    for (ptrdiff_t i = 0, j = 0; i < n; i++)
        if (taken[i]) {
            while (!taken[n + j]) j++;
            moved += a[i] != b[j++];
        }
    while (prefix < 4 && prefix < n && prefix < m && a[prefix] == b[prefix]) prefix++;
    if (taken != little) free(taken);
    return fastid_jaro_from((int32_t)n, (int32_t)m, common, moved, prefix);
}

typedef void (*fastid_jaro_kernel)(const fastid_lanes *lanes, const uint16_t *symbols, const uint32_t *text,
                                   ptrdiff_t length, double *out);

#define FASTID_JARO_KERNEL(name, target, lane)                                                             \
    target static void name(const fastid_lanes *lanes, const uint16_t *symbols, const uint32_t *text,      \
                            ptrdiff_t length, double *out) {                                               \
        enum { BITS = 8 * sizeof(lane), GROUP = 128 / sizeof(lane) };                                      \
        const lane half = (lane)(length > 1 ? length / 2 : 1);                                             \
        const lane own = half >= BITS ? (lane)-1 : (lane)(((lane)1 << half) - 1);                          \
        for (ptrdiff_t first = 0; first < lanes->count; first += GROUP) {                                  \
            const lane *lengths = (const lane *)lanes->lengths + first;                                    \
            const lane *halves = (const lane *)lanes->halves + first;                                      \
            lane window[GROUP], reach[GROUP], taken[GROUP], common[GROUP], moved[GROUP], prefix[GROUP];    \
            lane found[FASTID_JARO_LONGEST][GROUP];                                                        \
            double distances[GROUP];                                                                       \
            for (int c = 0; c < GROUP; c++) {                                                              \
                const lane theirs = (lane)(lengths[c] >> 1);                                               \
                window[c] = halves[c] | own, reach[c] = (lane)((theirs > half ? theirs : half) - 1);       \
                taken[c] = common[c] = moved[c] = prefix[c] = 0;                                           \
            }                                                                                              \
            for (ptrdiff_t j = 0; j < length; j++) {                                                       \
                const lane *row = (const lane *)(lanes->matches + symbols[text[j]] * lanes->stride) + first; \
                for (int c = 0; c < GROUP; c++) {                                                          \
                    const lane unused = row[c] & window[c] & (lane)~taken[c];                              \
                    taken[c] |= unused & (lane)(0 - unused);                                               \
                    found[j][c] = (lane)(0 - (unused != 0));                                               \
                    window[c] = (lane)(window[c] + window[c] + ((lane)j < reach[c]));                      \
                }                                                                                          \
            }                                                                                              \
            for (ptrdiff_t j = 0; j < length; j++) {                                                       \
                const lane *row = (const lane *)(lanes->matches + symbols[text[j]] * lanes->stride) + first; \
                const lane place = (lane)(j < 4 ? 1 << j : 0);                                             \
                for (int c = 0; c < GROUP; c++) {                                                          \
                    const lane next = taken[c] & (lane)(0 - taken[c]) & found[j][c];                       \
                    taken[c] ^= next, common[c] -= found[j][c];                                            \
                    moved[c] += (lane)(next & (lane)~row[c]) != 0;                                         \
                    prefix[c] += (prefix[c] == (lane)j) & ((lane)(row[c] & place) != 0);                   \
                }                                                                                          \
            }                                                                                              \
            for (int c = 0; c < GROUP; c++)                                                                \
                distances[c] = fastid_jaro_from((int32_t)length, (int32_t)lengths[c], (int32_t)common[c],  \
                                                (int32_t)moved[c], (int32_t)prefix[c]);                    \
            const ptrdiff_t left = lanes->count - first;                                                   \
            memcpy(out + first, distances, (left < GROUP ? left : GROUP) * sizeof(double));                \
        }                                                                                                  \
    }

FASTID_JARO_KERNEL(fastid_jaro_portable_16, , uint16_t)
FASTID_JARO_KERNEL(fastid_jaro_portable_32, , uint32_t)
FASTID_JARO_KERNEL(fastid_jaro_portable_64, , uint64_t)
FASTID_JARO_KERNEL(fastid_jaro_avx2_16, FASTID_AVX2, uint16_t)
FASTID_JARO_KERNEL(fastid_jaro_avx2_32, FASTID_AVX2, uint32_t)
FASTID_JARO_KERNEL(fastid_jaro_avx2_64, FASTID_AVX2, uint64_t)

static inline fastid_jaro_kernel fastid_jaro_kernel_for(int level, int tier) {
    static const fastid_jaro_kernel kernels[2][3] = {
        {fastid_jaro_portable_16, fastid_jaro_portable_32, fastid_jaro_portable_64},
        {fastid_jaro_avx2_16, fastid_jaro_avx2_32, fastid_jaro_avx2_64},
    };
    return kernels[level > 0][tier];
}

#endif
