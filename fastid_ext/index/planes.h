/* Finds the sets that share many bits with a query's, 512 sets at a time.
 *
 * The sets are stored turned on their side: a plane holds one bit of every set. So only the planes of the query's
 * own bits are read, and a counter for each set is kept in the same form, one binary digit a word.
 */
#ifndef FASTID_PLANES_H
#define FASTID_PLANES_H

#include <string.h>

#include "index/sketch.h"

#define PLANE_SETS 512
#define PLANE_DIGITS 5

/* Keeps the positions of the sets, in `n` blocks from `first` on, that have at least `least` of the planes' bits.
 * Where that is more than the counters hold, it keeps some more. */
#define PLANE_FILTER(name, target, n_bytes)                                                            \
    target static ptrdiff_t name(const uint64_t *const *planes, int n_planes, int least, size_t first, \
                                 size_t n, uint32_t *kept) {                                           \
        typedef uint64_t Bits FASTID_VECTOR(n_bytes);                                                  \
        enum { WORDS = sizeof(Bits) / 8, FULL = 1 << PLANE_DIGITS };                                   \
        int start = least < FULL ? FULL - least : 0; /* The counter overflows at `least`. */           \
        ptrdiff_t n_kept = 0;                                                                          \
        for (size_t at = first * PLANE_SETS / 64; at < (first + n) * PLANE_SETS / 64; at += WORDS) {   \
            Bits zero = {0}, digits[PLANE_DIGITS], over = least > 0 ? zero : ~zero, carry;             \
            uint64_t words[WORDS];                                                                     \
            for (int d = 0; d < PLANE_DIGITS; d++) digits[d] = start >> d & 1 ? ~zero : zero;          \
            for (int p = 0; p < n_planes; p += 2) { /* Two planes share one carry. */                  \
                Bits a, b = zero;                                                                      \
                fastid_prefetch(planes[p] + at + 32);                                                  \
                memcpy(&a, planes[p] + at, sizeof a);                                                  \
                if (p + 1 < n_planes) {                                                                \
                    fastid_prefetch(planes[p + 1] + at + 32);                                          \
                    memcpy(&b, planes[p + 1] + at, sizeof b);                                          \
                }                                                                                      \
                carry = (a & b) | ((a ^ b) & digits[0]), digits[0] ^= a ^ b;                           \
                for (int d = 1; d < PLANE_DIGITS; d++) digits[d] ^= carry, carry &= ~digits[d];        \
                over |= carry;                                                                         \
            }                                                                                          \
            memcpy(words, &over, sizeof over);                                                         \
            for (int w = 0; w < WORDS; w++)                                                            \
                for (uint64_t left = words[w]; left; left &= left - 1)                                 \
                    kept[n_kept++] = (uint32_t)(64 * (at + w) + fastid_popcount64(~left & (left - 1))); \
        }                                                                                              \
        return n_kept;                                                                                 \
    }
PLANE_FILTER(plane_filter_portable, , 16)
PLANE_FILTER(plane_filter_avx2, FASTID_AVX2, 32)
PLANE_FILTER(plane_filter_avx512, FASTID_AVX512, 64)
#define plane_filter(cpu, ...) \
    ((cpu) == 2 ? plane_filter_avx512 : (cpu) ? plane_filter_avx2 : plane_filter_portable)(__VA_ARGS__)

#endif
