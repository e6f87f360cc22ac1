/* The first filter of the search: a lower bound on the distance from one cache line a record.
 *
 * A sketch holds the signatures of a record's first sixteen fields. The features that one side lacks bound
 * each field's level, the level gives a cost, and the costs add up to at most the distance. The two variants
 * of the query are added up at once, in the low and the high half of each lane.
 */
#ifndef FASTID_SKETCH_H
#define FASTID_SKETCH_H

#include <stddef.h>
#include <stdint.h>

#include "cpu.h"

#if FASTID_X86
#include <immintrin.h>
#endif

#if defined(__GNUC__) || defined(__clang__)
#define fastid_prefetch(address) __builtin_prefetch(address)
#else
#define fastid_prefetch(address) ((void)(address))
#endif

#define SKETCH_AHEAD 24

typedef struct {
    uint32_t signatures[2][16];
    uint32_t costs[16];
    uint32_t missing[16];
    int n_lanes;
    int n_variants;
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

/* Visits `n` rows, those in `rows` or else those from `first` on, and keeps the ones for which either
 * variant's sum is at most `limit`. A row that a damaged file puts out of range is read as row 0. */
#define SKETCH_LOOP(SUMS)                                                                  \
    ptrdiff_t n_kept = 0;                                                                  \
    for (ptrdiff_t i = 0; rows && i < n && i < SKETCH_AHEAD; i++)                          \
        fastid_prefetch(sketches + 16 * (size_t)(rows[i] < n_rows ? rows[i] : 0));         \
    for (ptrdiff_t i = 0; i < n; i++) {                                                    \
        uint32_t row = first + (uint32_t)i, sums;                                          \
        if (rows) {                                                                        \
            uint32_t later = rows[i + SKETCH_AHEAD < n ? i + SKETCH_AHEAD : i];            \
            fastid_prefetch(sketches + 16 * (size_t)(later < n_rows ? later : 0));         \
            row = rows[i] < n_rows ? rows[i] : 0;                                          \
        }                                                                                  \
        const uint32_t *sketch = sketches + 16 * (size_t)row;                              \
        SUMS;                                                                              \
        if ((sums & 0xFFFF) <= limit || sums >> 16 <= limit) kept[n_kept++] = row;         \
    }                                                                                      \
    return n_kept

#define SKETCH_ARGUMENTS                                                                            \
    const SketchProbe *probe, const uint32_t *sketches, uint32_t n_rows, const uint32_t *rows,      \
        uint32_t first, ptrdiff_t n, uint32_t limit, uint32_t *kept

/* Written without branches or shifts by a variable, so that compilers vectorise it. */
static inline uint32_t sketch_sum(const SketchProbe *probe, int variant, const uint32_t *sketch) {
    uint32_t sum = 0;
    int n_lanes = (probe->n_lanes + 3) & ~3;
    for (int lane = 0; lane < n_lanes; lane++) {
        uint32_t query = probe->signatures[variant][lane], record = sketch[lane], costs = probe->costs[lane];
        uint32_t a = query & ~record, b = record & ~query, cost = 0;
        for (int level = 0; level < 4; level++) {
            uint32_t reached = -(uint32_t)((a | b) != 0);
            cost = (cost & ~reached) | (costs & 255 & reached);
            a &= a - 1, b &= b - 1, costs >>= 8;
        }
        uint32_t missing = -(uint32_t)((query == 0) | (record == 0));
        sum += (cost & ~missing) | (probe->missing[lane] & missing);
    }
    return sum;
}

static ptrdiff_t sketch_filter_portable(SKETCH_ARGUMENTS) {
    SKETCH_LOOP(sums = sketch_sum(probe, 0, sketch);
                sums |= (probe->n_variants > 1 ? sketch_sum(probe, 1, sketch) : sums) << 16);
}

#if FASTID_X86
FASTID_AVX2 static inline __m256i sketch_popcount_avx2(__m256i x) {
    const __m256i bits = _mm256_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4,
                                          0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
    const __m256i low = _mm256_set1_epi8(15);
    __m256i bytes = _mm256_add_epi8(_mm256_shuffle_epi8(bits, _mm256_and_si256(x, low)),
                                    _mm256_shuffle_epi8(bits, _mm256_and_si256(_mm256_srli_epi32(x, 4), low)));
    return _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1)), _mm256_set1_epi16(1));
}

FASTID_AVX2 static inline __m256i sketch_costs_avx2(const SketchProbe *probe, int variant, int lane,
                                                    const uint32_t *sketch) {
#define SKETCH_LOAD(array) _mm256_loadu_si256((const __m256i *)((array) + lane))
    __m256i query = SKETCH_LOAD(probe->signatures[variant]), record = SKETCH_LOAD(sketch);
    __m256i level = _mm256_max_epi32(sketch_popcount_avx2(_mm256_andnot_si256(record, query)),
                                     sketch_popcount_avx2(_mm256_andnot_si256(query, record)));
    /* Level 0 gives a negative shift, which yields 0. */
    __m256i shift = _mm256_sub_epi32(_mm256_slli_epi32(_mm256_min_epi32(level, _mm256_set1_epi32(4)), 3),
                                     _mm256_set1_epi32(8));
    __m256i cost = _mm256_and_si256(_mm256_srlv_epi32(SKETCH_LOAD(probe->costs), shift), _mm256_set1_epi32(255));
    __m256i missing = _mm256_cmpeq_epi32(_mm256_min_epu32(query, record), _mm256_setzero_si256());
    return _mm256_blendv_epi8(cost, SKETCH_LOAD(probe->missing), missing);
#undef SKETCH_LOAD
}

FASTID_AVX2 static inline uint32_t sketch_total_avx2(__m256i lanes) {
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
    half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0x4E));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
}

FASTID_AVX2 static inline uint32_t sketch_sums_avx2(const SketchProbe *probe, const uint32_t *sketch) {
    __m256i total = _mm256_setzero_si256();
    for (int lane = 0; lane < probe->n_lanes; lane += 8) {
        __m256i given = sketch_costs_avx2(probe, 0, lane, sketch);
        __m256i swapped = probe->n_variants > 1 ? sketch_costs_avx2(probe, 1, lane, sketch) : given;
        total = _mm256_add_epi32(total, _mm256_or_si256(given, _mm256_slli_epi32(swapped, 16)));
    }
    return sketch_total_avx2(total);
}

/* Eight lanes of one variant, for costs that stop rising at level 2. That needs no count of bits. */
typedef struct {
    __m256i query, first, second, missing;
} SketchSteps;

FASTID_AVX2 static inline SketchSteps sketch_steps_avx2(const SketchProbe *probe, int variant, int lane) {
    const __m256i byte = _mm256_set1_epi32(255), costs = _mm256_loadu_si256((const __m256i *)(probe->costs + lane));
    SketchSteps steps;
    steps.query = _mm256_loadu_si256((const __m256i *)(probe->signatures[variant] + lane));
    steps.missing = _mm256_loadu_si256((const __m256i *)(probe->missing + lane));
    steps.first = _mm256_and_si256(costs, byte);
    steps.second = _mm256_sub_epi32(_mm256_and_si256(_mm256_srli_epi32(costs, 8), byte), steps.first);
    /* A value that the query lacks differs from any that a record has, and costs what a missing one does. */
    __m256i lacking = _mm256_cmpeq_epi32(steps.query, _mm256_setzero_si256());
    steps.first = _mm256_blendv_epi8(steps.first, steps.missing, lacking);
    steps.second = _mm256_andnot_si256(lacking, steps.second);
    return steps;
}

FASTID_AVX2 static inline __m256i sketch_climb_avx2(const SketchSteps *steps, __m256i record) {
    const __m256i zero = _mm256_setzero_si256(), less_one = _mm256_set1_epi32(-1);
    __m256i a = _mm256_andnot_si256(record, steps->query), b = _mm256_andnot_si256(steps->query, record);
    __m256i several = _mm256_or_si256(_mm256_and_si256(a, _mm256_add_epi32(a, less_one)),
                                      _mm256_and_si256(b, _mm256_add_epi32(b, less_one)));
    __m256i cost = _mm256_add_epi32(_mm256_andnot_si256(_mm256_cmpeq_epi32(record, steps->query), steps->first),
                                    _mm256_andnot_si256(_mm256_cmpeq_epi32(several, zero), steps->second));
    return _mm256_blendv_epi8(cost, steps->missing, _mm256_cmpeq_epi32(record, zero));
}

FASTID_AVX2 static inline uint32_t sketch_climbs_avx2(const SketchSteps *steps, const uint32_t *sketch) {
    __m256i low = _mm256_loadu_si256((const __m256i *)sketch);
    __m256i rest = sketch_climb_avx2(steps + 2, _mm256_loadu_si256((const __m256i *)(sketch + 8)));
    __m256i given = _mm256_add_epi32(sketch_climb_avx2(steps, low), rest);
    __m256i swapped = _mm256_add_epi32(sketch_climb_avx2(steps + 1, low), rest);
    return sketch_total_avx2(_mm256_or_si256(given, _mm256_slli_epi32(swapped, 16)));
}

/* Whether the costs are flat from level 2 on, and the variants differ in the first eight lanes only. */
static inline int sketch_has_two_steps(const SketchProbe *probe) {
    uint32_t other = 0;
    for (int lane = 0; lane < 16; lane++) other |= (probe->costs[lane] >> 8 & 255) ^ probe->costs[lane] >> 24;
    for (int lane = 8; lane < 16; lane++)
        other |= probe->signatures[0][lane] ^ probe->signatures[probe->n_variants - 1][lane];
    return !other;
}

FASTID_AVX2 static ptrdiff_t sketch_filter_avx2(SKETCH_ARGUMENTS) {
    if (sketch_has_two_steps(probe)) {
        const SketchSteps steps[3] = {sketch_steps_avx2(probe, 0, 0),
                                      sketch_steps_avx2(probe, probe->n_variants - 1, 0),
                                      sketch_steps_avx2(probe, 0, 8)};
        SKETCH_LOOP(sums = sketch_climbs_avx2(steps, sketch));
    }
    SKETCH_LOOP(sums = sketch_sums_avx2(probe, sketch));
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
    const __m512i given = _mm512_loadu_si512(probe->signatures[0]);
    const __m512i swapped = _mm512_loadu_si512(probe->signatures[probe->n_variants - 1]);
    const __m512i costs = _mm512_loadu_si512(probe->costs), missing = _mm512_loadu_si512(probe->missing);
    SKETCH_LOOP(__m512i record = _mm512_loadu_si512(sketch);
                sums = (uint32_t)_mm512_reduce_add_epi32(_mm512_or_si512(
                    sketch_costs_avx512(given, record, costs, missing),
                    _mm512_slli_epi32(sketch_costs_avx512(swapped, record, costs, missing), 16))));
}
#endif

static inline ptrdiff_t sketch_filter(int cpu, SKETCH_ARGUMENTS) {
#if FASTID_X86
    if (cpu == 2) return sketch_filter_avx512(probe, sketches, n_rows, rows, first, n, limit, kept);
    if (cpu == 1) return sketch_filter_avx2(probe, sketches, n_rows, rows, first, n, limit, kept);
#endif
    (void)cpu;
    return sketch_filter_portable(probe, sketches, n_rows, rows, first, n, limit, kept);
}

#endif
