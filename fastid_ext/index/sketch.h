/* The first filter of the search: a lower bound on the distance from one cache line a record.
 *
 * A sketch holds the signatures of a record's first sixteen fields. The features that one side lacks bound
 * each field's level, the level gives a cost, and the costs add up to at most the distance. A query may offer
 * two values for a field, of which the cheaper counts, and two words, which cost one level where they are equal.
 */
#ifndef FASTID_SKETCH_H
#define FASTID_SKETCH_H

#include <stddef.h>
#include <stdint.h>

#include "cpu.h"

#if defined(__GNUC__) || defined(__clang__)
#define fastid_prefetch(address) __builtin_prefetch(address)
#define FASTID_VECTOR(n_bytes) __attribute__((vector_size(n_bytes)))
#else
#define fastid_prefetch(address) ((void)(address))
#define FASTID_VECTOR(n_bytes)
#endif

#define SKETCH_AHEAD 24

#define SKETCH_ANY_VALUE 0xFFFFFFFFu

typedef struct {
    uint32_t signatures[2][16]; /* A field with one value has it twice. */
    uint32_t words[2][16];      /* SKETCH_ANY_VALUE for none */
    uint32_t costs[16];         /* one byte for each of the levels 1 to 4 */
    uint32_t missing[16];
    int n_lanes;
    int n_varied; /* No lane from this one on has a second value or a word. */
} SketchProbe;

static inline int fastid_popcount(uint32_t x) {
#if defined(__POPCNT__) || defined(__aarch64__)
    return __builtin_popcount(x);
#else
    x -= x >> 1 & 0x55555555u;
    x = (x & 0x33333333u) + (x >> 2 & 0x33333333u);
    x = (x + (x >> 4)) & 0x0F0F0F0Fu;
    x += x >> 8;
    return (int)((x + (x >> 16)) & 63);
#endif
}

static inline int sketch_lacking(uint32_t a, uint32_t b) {
    int only_a = fastid_popcount(a & ~b), only_b = fastid_popcount(b & ~a);
    return only_a > only_b ? only_a : only_b;
}

/* The bits that two sets of 496 share. */
#if defined(__GNUC__)
#define fastid_popcount64 __builtin_popcountll
#else
#define fastid_popcount64(x) (fastid_popcount((uint32_t)(x)) + fastid_popcount((uint32_t)((x) >> 32)))
#endif
FASTID_INLINE int shared_bits(const uint64_t *a, const uint64_t *b) {
    int n = fastid_popcount64((a[7] & b[7]) << 16);
    for (int word = 0; word < 7; word++) n += fastid_popcount64(a[word] & b[word]);
    return n;
}

/* Visits `n` rows, those in `rows` or else those from `first` on, and keeps the ones whose sum is at most
 * `limit`, with their sums. A row that a damaged file puts out of range is read as row 0. */
#define SKETCH_LOOP(SUM)                                                                   \
    ptrdiff_t n_kept = 0;                                                                  \
    for (ptrdiff_t i = 0; rows && i < n && i < SKETCH_AHEAD; i++)                          \
        fastid_prefetch(sketches + 16 * (size_t)(rows[i] < n_rows ? rows[i] : 0));         \
    for (ptrdiff_t i = 0; i < n; i++) {                                                    \
        uint32_t row = first + (uint32_t)i, sum;                                           \
        if (rows) {                                                                        \
            uint32_t later = rows[i + SKETCH_AHEAD < n ? i + SKETCH_AHEAD : i];            \
            fastid_prefetch(sketches + 16 * (size_t)(later < n_rows ? later : 0));         \
            row = rows[i] < n_rows ? rows[i] : 0;                                          \
        }                                                                                  \
        const uint32_t *sketch = sketches + 16 * (size_t)row;                              \
        SUM;                                                                               \
        if (sum <= limit) sums[n_kept] = sum, kept[n_kept++] = row;                        \
    }                                                                                      \
    return n_kept

#define SKETCH_ARGUMENTS                                                                            \
    const SketchProbe *probe, const uint32_t *sketches, uint32_t n_rows, const uint32_t *rows,      \
        uint32_t first, ptrdiff_t n, uint32_t limit, uint32_t *kept, uint32_t *sums

/* Written without branches or shifts by a variable, so that compilers vectorise it. */
static inline uint32_t sketch_cost(const SketchProbe *probe, int value, int lane, uint32_t record) {
    uint32_t query = probe->signatures[value][lane], costs = probe->costs[lane];
    uint32_t a = query & ~record, b = record & ~query, cost = 0;
    for (int level = 0; level < 4; level++) {
        uint32_t reached = -(uint32_t)((a | b) != 0);
        cost = (cost & ~reached) | (costs & 255 & reached);
        a &= a - 1, b &= b - 1, costs >>= 8;
    }
    uint32_t missing = -(uint32_t)((query == 0) | (record == 0));
    return ((cost & ~missing) | (probe->missing[lane] & missing)) & -(uint32_t)(record != SKETCH_ANY_VALUE);
}

static inline uint32_t sketch_sum(const SketchProbe *probe, const uint32_t *sketch) {
    uint32_t sum = 0;
    int n_varied = (probe->n_varied + 3) & ~3, n_lanes = (probe->n_lanes + 3) & ~3;
    for (int lane = 0; lane < n_varied; lane++) {
        uint32_t record = sketch[lane], is_word = (record == probe->words[0][lane]) | (record == probe->words[1][lane]);
        int32_t cost = (int32_t)sketch_cost(probe, 0, lane, record), other = (int32_t)sketch_cost(probe, 1, lane, record);
        int32_t word = (int32_t)((probe->costs[lane] | (is_word - 1)) & 255);
        cost = cost < other ? cost : other;
        sum += (uint32_t)(cost < word ? cost : word);
    }
    for (int lane = n_varied; lane < n_lanes; lane++) sum += sketch_cost(probe, 0, lane, sketch[lane]);
    return sum;
}

static ptrdiff_t sketch_filter_portable(SKETCH_ARGUMENTS) { SKETCH_LOOP(sum = sketch_sum(probe, sketch)); }

#if FASTID_X86
FASTID_AVX2 static inline __m256i sketch_popcount_avx2(__m256i x) {
    const __m256i bits = _mm256_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4,
                                          0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
    const __m256i low = _mm256_set1_epi8(15);
    __m256i bytes = _mm256_add_epi8(_mm256_shuffle_epi8(bits, _mm256_and_si256(x, low)),
                                    _mm256_shuffle_epi8(bits, _mm256_and_si256(_mm256_srli_epi32(x, 4), low)));
    return _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1)), _mm256_set1_epi16(1));
}

#define SKETCH_LOAD(array) _mm256_loadu_si256((const __m256i *)((array) + lane))

/* Where the costs stop rising at level 2, the bits need no counting. */
FASTID_AVX2 FASTID_INLINE __m256i sketch_costs_avx2(const SketchProbe *probe, int value, int lane, __m256i record,
                                                    int two_steps) {
    const __m256i zero = _mm256_setzero_si256(), ones = _mm256_set1_epi32(-1), byte = _mm256_set1_epi32(255);
    __m256i query = SKETCH_LOAD(probe->signatures[value]), costs = SKETCH_LOAD(probe->costs), cost;
    __m256i a = _mm256_andnot_si256(record, query), b = _mm256_andnot_si256(query, record);
    if (two_steps) {
        __m256i several = _mm256_or_si256(_mm256_and_si256(a, _mm256_add_epi32(a, ones)),
                                          _mm256_and_si256(b, _mm256_add_epi32(b, ones)));
        cost = _mm256_blendv_epi8(_mm256_srli_epi32(costs, 24), _mm256_and_si256(costs, byte),
                                  _mm256_cmpeq_epi32(several, zero));
        cost = _mm256_andnot_si256(_mm256_cmpeq_epi32(record, query), cost);
    } else {
        __m256i level = _mm256_max_epi32(sketch_popcount_avx2(a), sketch_popcount_avx2(b));
        /* Level 0 gives a negative shift, which yields 0. */
        __m256i shift = _mm256_sub_epi32(_mm256_slli_epi32(_mm256_min_epi32(level, _mm256_set1_epi32(4)), 3),
                                         _mm256_set1_epi32(8));
        cost = _mm256_and_si256(_mm256_srlv_epi32(costs, shift), byte);
    }
    __m256i missing = _mm256_cmpeq_epi32(_mm256_min_epu32(query, record), zero);
    return _mm256_blendv_epi8(cost, SKETCH_LOAD(probe->missing), missing);
}

FASTID_AVX2 FASTID_INLINE uint32_t sketch_sum_avx2(const SketchProbe *probe, const uint32_t *sketch, int two_steps) {
    __m256i total = _mm256_setzero_si256();
    for (int lane = 0; lane < 16 && lane < probe->n_lanes; lane += 8) {
        __m256i record = SKETCH_LOAD(sketch), cost = sketch_costs_avx2(probe, 0, lane, record, two_steps);
        if (lane < probe->n_varied) {
            __m256i is_word = _mm256_or_si256(_mm256_cmpeq_epi32(record, SKETCH_LOAD(probe->words[0])),
                                              _mm256_cmpeq_epi32(record, SKETCH_LOAD(probe->words[1])));
            __m256i word = _mm256_and_si256(SKETCH_LOAD(probe->costs), _mm256_set1_epi32(255));
            cost = _mm256_min_epi32(cost, sketch_costs_avx2(probe, 1, lane, record, two_steps));
            cost = _mm256_blendv_epi8(cost, _mm256_min_epi32(cost, word), is_word);
        }
        __m256i is_any = _mm256_cmpeq_epi32(record, _mm256_set1_epi32(-1));
        total = _mm256_add_epi32(total, _mm256_andnot_si256(is_any, cost));
    }
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(total), _mm256_extracti128_si256(total, 1));
    half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4E));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
}

FASTID_AVX2 static ptrdiff_t sketch_filter_avx2(SKETCH_ARGUMENTS) {
    const SketchProbe own = *probe; /* No store can alias a copy, so it stays in registers. */
    uint32_t rising = 0;
    for (int lane = 0; lane < 16; lane++) rising |= (own.costs[lane] >> 8 & 255) ^ own.costs[lane] >> 24;
    if (!rising) {
        SKETCH_LOOP(sum = sketch_sum_avx2(&own, sketch, 1));
    }
    SKETCH_LOOP(sum = sketch_sum_avx2(&own, sketch, 0));
}

FASTID_AVX512 static inline __m512i sketch_costs_avx512(__m512i query, __m512i record, __m512i costs,
                                                        __m512i missing) {
    __m512i level = _mm512_max_epi32(_mm512_popcnt_epi32(_mm512_andnot_si512(record, query)),
                                     _mm512_popcnt_epi32(_mm512_andnot_si512(query, record)));
    __m512i shift = _mm512_sub_epi32(_mm512_slli_epi32(_mm512_min_epi32(level, _mm512_set1_epi32(4)), 3),
                                     _mm512_set1_epi32(8));
    __m512i least = _mm512_min_epu32(query, record);
    return _mm512_mask_and_epi32(missing, _mm512_test_epi32_mask(least, least), _mm512_srlv_epi32(costs, shift),
                                 _mm512_set1_epi32(255));
}

FASTID_AVX512 static ptrdiff_t sketch_filter_avx512(SKETCH_ARGUMENTS) {
    const __m512i first_value = _mm512_loadu_si512(probe->signatures[0]);
    const __m512i second_value = _mm512_loadu_si512(probe->signatures[1]);
    const __m512i first_word = _mm512_loadu_si512(probe->words[0]), second_word = _mm512_loadu_si512(probe->words[1]);
    const __m512i costs = _mm512_loadu_si512(probe->costs), missing = _mm512_loadu_si512(probe->missing);
    const __m512i word = _mm512_and_si512(costs, _mm512_set1_epi32(255)), any = _mm512_set1_epi32(-1);
    SKETCH_LOOP(
        __m512i record = _mm512_loadu_si512(sketch);
        __m512i cost = _mm512_min_epi32(sketch_costs_avx512(first_value, record, costs, missing),
                                        sketch_costs_avx512(second_value, record, costs, missing));
        __mmask16 is_word = _mm512_cmpeq_epi32_mask(record, first_word) | _mm512_cmpeq_epi32_mask(record, second_word);
        cost = _mm512_mask_min_epi32(cost, is_word, cost, word);
        sum = (uint32_t)_mm512_reduce_add_epi32(_mm512_maskz_mov_epi32((__mmask16)~_mm512_cmpeq_epi32_mask(record, any), cost)));
}
#endif

static inline ptrdiff_t sketch_filter(int cpu, SKETCH_ARGUMENTS) {
#if FASTID_X86
    if (cpu == 2) return sketch_filter_avx512(probe, sketches, n_rows, rows, first, n, limit, kept, sums);
    if (cpu == 1) return sketch_filter_avx2(probe, sketches, n_rows, rows, first, n, limit, kept, sums);
#endif
    (void)cpu;
    return sketch_filter_portable(probe, sketches, n_rows, rows, first, n, limit, kept, sums);
}

#endif
