/* Levenshtein distance of one pair, by the bit vectors of Myers (1999) in the form of Hyyrö (2003).
 *
 * The longer string `a` runs down the table of distances, one bit a row, and `b` runs across it.
 * `width` is the bytes in a character, 1 or 4; it is a constant wherever these functions are inlined.
 *
 * Distances never fall along a diagonal. So the loops follow the diagonal that ends in the answer, and
 * stop once it passes the cut-off: they return the distance, or else some number above `max_edits`.
 */
#ifndef FASTID_LEVENSHTEIN_H
#define FASTID_LEVENSHTEIN_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cpu.h"

#define FASTID_STACK_COLUMNS 8192

/* How a column's distances differ from their neighbours', one bit a row. */
typedef struct {
    uint64_t rises, falls;  /* One more, or one less, than the cell above. */
    uint64_t gains, losses; /* One more, or one less, than the cell to the left. */
    uint64_t same;          /* Equal to the cell above and to the left; otherwise one more. */
} fastid_column;

#define FASTID_FIRST_COLUMN {~(uint64_t)0, 0, 0, 0, 0}

/* Moves one column right, given how the distance changes along the top edge. */
FASTID_INLINE void fastid_advance(fastid_column *column, uint64_t matches, int top_change) {
    uint64_t rises = column->rises, x = matches | column->falls | (top_change < 0);
    uint64_t same = column->same = (((x & rises) + rises) ^ rises) | x;
    uint64_t gains = column->gains = column->falls | ~(same | rises), losses = column->losses = same & rises;
    gains = gains << 1 | (top_change > 0);
    losses = losses << 1 | (top_change < 0);
    column->rises = losses | ~(same | gains);
    column->falls = gains & same;
}

/* rows[p][v] has the rows whose character has v as its byte p. Clearing only the entries that will
 * be touched is far cheaper than clearing the table, and one table a byte needs no hashing. */
FASTID_INLINE void fastid_mark_rows(uint64_t (*rows)[256], const uint8_t *a, ptrdiff_t n, const uint8_t *b,
                                    ptrdiff_t m, int width) {
    for (int p = 0; p < width; p++) {
        if (m > 64) {
            memset(rows[p], 0, sizeof rows[p]);
        } else {
            for (ptrdiff_t j = 0; j < m; j++) rows[p][b[j * width + p]] = 0;
            for (ptrdiff_t i = 0; i < n; i++) rows[p][a[i * width + p]] = 0;
        }
        for (ptrdiff_t i = 0; i < n; i++) rows[p][a[i * width + p]] |= (uint64_t)1 << i;
    }
}

FASTID_INLINE uint64_t fastid_matching_rows(uint64_t (*rows)[256], const uint8_t *character, int width) {
    uint64_t matches = rows[0][character[0]];
    for (int p = 1; p < width; p++) matches &= rows[p][character[p]];
    return matches;
}

/* For m <= n <= 64. */
FASTID_INLINE ptrdiff_t fastid_edits_in_word(uint64_t (*rows)[256], const uint8_t *a, ptrdiff_t n,
                                             const uint8_t *b, ptrdiff_t m, ptrdiff_t max_edits, int width) {
    fastid_column column = FASTID_FIRST_COLUMN;
    ptrdiff_t edits = n - m;
    fastid_mark_rows(rows, a, n, b, m, width);
    for (ptrdiff_t j = 0; j < m && edits <= max_edits; j++) {
        fastid_advance(&column, fastid_matching_rows(rows, b + j * width, width), 1);
        edits += ~column.same >> (n - m + j) & 1;
    }
    return edits;
}

/* For n - m <= band <= n, in stripes of 64 rows. A path of at most `band` edits stays within `band`
 * of the diagonal. Cells beyond are overestimated, so the result is exact or else above `band`. */
FASTID_INLINE ptrdiff_t fastid_edits_in_stripes(uint64_t (*rows)[256], const uint8_t *a, ptrdiff_t n,
                                                const uint8_t *b, ptrdiff_t m, ptrdiff_t band, int width) {
    int8_t on_stack[FASTID_STACK_COLUMNS];
    int8_t *changes = m <= FASTID_STACK_COLUMNS ? on_stack : (int8_t *)malloc((size_t)m);
    ptrdiff_t left = 0, corner = 0, edits = n - m; /* `corner` is the distance at the stripe's top left. */
    if (!changes) return -1;
    memset(changes, 1, (size_t)m);
    for (ptrdiff_t top = 0; top < n && edits <= band; top += 64) {
        ptrdiff_t height = n - top < 64 ? n - top : 64;
        ptrdiff_t right = top + height + band < m ? top + height + band : m;
        fastid_column column = FASTID_FIRST_COLUMN;
        uint64_t last = (uint64_t)1 << (height - 1);
        while (left < top - band) corner += changes[left++];
        fastid_mark_rows(rows, a + top * width, height, b + left * width, right - left, width);
        for (ptrdiff_t j = left; j < right; j++) {
            fastid_advance(&column, fastid_matching_rows(rows, b + j * width, width), changes[j]);
            changes[j] = (int8_t)(((column.gains & last) != 0) - ((column.losses & last) != 0));
        }
        corner += height;
        if (top + height > n - m) {
            edits = corner;
            for (ptrdiff_t j = left; j < top + height - (n - m); j++) edits += changes[j];
        }
    }
    if (changes != on_stack) free(changes);
    return edits;
}

#if FASTID_X86
/* Every x86-64 has SSE2, whose comparisons take the place of the table for short strings. */

/* The 1 to 16 bytes of `a`, by overlapping loads that stay inside it. Bytes past n are arbitrary. */
FASTID_INLINE __m128i fastid_load_short(const uint8_t *a, ptrdiff_t n) {
    uint64_t low, high = 0;
    if (n > 8) {
        memcpy(&low, a, 8);
        memcpy(&high, a + n - 8, 8);
        high >>= 8 * (16 - n);
    } else if (n >= 4) {
        uint32_t head, tail;
        memcpy(&head, a, 4);
        memcpy(&tail, a + n - 4, 4);
        low = head | (uint64_t)tail << 8 * (n - 4);
    } else {
        low = a[0] | (uint64_t)a[n >> 1] << 8 | (uint64_t)a[n - 1] << 16;
    }
    return _mm_set_epi64x((long long)high, (long long)low);
}

/* For an `a` that fits in `n_loads` registers. If that is more than one, it must fill at least one. */
FASTID_INLINE ptrdiff_t fastid_edits_in_registers(const uint8_t *a, ptrdiff_t n, const uint8_t *b,
                                                  ptrdiff_t m, ptrdiff_t max_edits, int width, int n_loads) {
    fastid_column column = FASTID_FIRST_COLUMN;
    ptrdiff_t edits = n - m, lanes = 16 / width, starts[4];
    __m128i parts[4];
    for (int k = 0; k < n_loads; k++) {
        starts[k] = !k || (k + 1) * lanes <= n ? k * lanes : n - lanes;
        parts[k] = n_loads == 1 ? fastid_load_short(a, n * width)
                                : _mm_loadu_si128((const __m128i *)(a + starts[k] * width));
    }
    for (ptrdiff_t j = 0; j < m && edits <= max_edits; j++) {
        uint64_t matches = 0;
        uint32_t character = b[j] * 0x01010101u;
        if (width == 4) memcpy(&character, b + 4 * j, 4);
        __m128i wanted = _mm_set1_epi32((int)character);
        for (int k = 0; k < n_loads; k++) {
            int found = width == 4 ? _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpeq_epi32(parts[k], wanted)))
                                   : _mm_movemask_epi8(_mm_cmpeq_epi8(parts[k], wanted));
            matches |= (uint64_t)(unsigned)found << starts[k];
        }
        fastid_advance(&column, matches, 1);
        edits += ~column.same >> (n - m + j) & 1;
    }
    return edits;
}
#endif

/* For 1 <= m <= n and n - m <= max_edits. */
FASTID_INLINE ptrdiff_t fastid_edits(uint64_t (*rows)[256], const uint8_t *a, ptrdiff_t n, const uint8_t *b,
                                     ptrdiff_t m, ptrdiff_t max_edits, int width) {
#if FASTID_X86
    if (n * width <= 16) return fastid_edits_in_registers(a, n, b, m, max_edits, width, 1);
    if (n * width <= 32) return fastid_edits_in_registers(a, n, b, m, max_edits, width, 2);
    if (n * width <= 64) return fastid_edits_in_registers(a, n, b, m, max_edits, width, 4);
#endif
    while (m && !memcmp(a, b, (size_t)width)) a += width, b += width, n--, m--;
    while (m && !memcmp(a + (n - 1) * width, b + (m - 1) * width, (size_t)width)) n--, m--;
    if (!m) return n;
    if (n <= 64) return fastid_edits_in_word(rows, a, n, b, m, max_edits, width);
    return fastid_edits_in_stripes(rows, a, n, b, m, max_edits < n ? max_edits : n, width);
}

FASTID_OUT_OF_LINE ptrdiff_t fastid_edits_bytes(const uint8_t *a, ptrdiff_t n, const uint8_t *b, ptrdiff_t m,
                                                ptrdiff_t max_edits) {
    uint64_t rows[1][256];
    return fastid_edits(rows, a, n, b, m, max_edits, 1);
}

FASTID_OUT_OF_LINE ptrdiff_t fastid_edits_wide(const uint8_t *a, ptrdiff_t n, const uint8_t *b, ptrdiff_t m,
                                               ptrdiff_t max_edits) {
    uint64_t rows[4][256];
    return fastid_edits(rows, a, n, b, m, max_edits, 4);
}

FASTID_INLINE ptrdiff_t fastid_levenshtein(const uint8_t *x, ptrdiff_t x_length, const uint8_t *y,
                                           ptrdiff_t y_length, ptrdiff_t max_edits, int width) {
    int swap = x_length < y_length;
    const uint8_t *a = swap ? y : x, *b = swap ? x : y;
    ptrdiff_t n = swap ? y_length : x_length, m = swap ? x_length : y_length, edits;
    /* One edit changes the length by at most one. */
    if (n - m > max_edits) return max_edits + 1;
    if (!m) return n;
    if (width == 4) edits = fastid_edits_wide(a, n, b, m, max_edits);
#if FASTID_X86
    else if (n <= 16) edits = fastid_edits_in_registers(a, n, b, m, max_edits, 1, 1);
#endif
    else edits = fastid_edits_bytes(a, n, b, m, max_edits);
    return edits > max_edits ? max_edits + 1 : edits;
}

static inline ptrdiff_t fastid_levenshtein_bytes(const uint8_t *a, ptrdiff_t n, const uint8_t *b, ptrdiff_t m,
                                                 ptrdiff_t max_edits) {
    return fastid_levenshtein(a, n, b, m, max_edits, 1);
}

static inline ptrdiff_t fastid_levenshtein_wide(const uint32_t *a, ptrdiff_t n, const uint32_t *b,
                                                ptrdiff_t m, ptrdiff_t max_edits) {
    return fastid_levenshtein((const uint8_t *)a, n, (const uint8_t *)b, m, max_edits, 4);
}

#endif
