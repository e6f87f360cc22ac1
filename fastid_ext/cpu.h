/* Which vector instructions this compiler can emit and this processor can run. */
#ifndef FASTID_CPU_H
#define FASTID_CPU_H

#if defined(__GNUC__)
#define FASTID_INLINE static inline __attribute__((always_inline))
#define FASTID_OUT_OF_LINE static __attribute__((noinline, unused))
#elif defined(_MSC_VER)
#define FASTID_INLINE static __forceinline
#define FASTID_OUT_OF_LINE static __declspec(noinline)
#else
#define FASTID_INLINE static inline
#define FASTID_OUT_OF_LINE static
#endif

/* Define FASTID_PORTABLE to compile on x86 just what other processors get. .ci/avx512 defines FASTID_EMULATED,
 * and supplies the intrinsics in plain C. */
#if defined(FASTID_EMULATED)
#include "emulated.h"

#define FASTID_X86 1
#define FASTID_AVX2
#define FASTID_AVX512

static inline int fastid_best_cpu_level(void) { return 2; }
#elif defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32) && !defined(FASTID_PORTABLE)
#include <cpuid.h>
#include <immintrin.h>

#define FASTID_X86 1
#define FASTID_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define FASTID_AVX512 \
    __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512vl,avx512dq,avx512vpopcntdq")))

static inline int fastid_has_all(unsigned found, unsigned wanted) { return (found & wanted) == wanted; }

/* 0 portable, 1 AVX2, 2 AVX-512. The operating system must also save the wide registers. */
static inline int fastid_best_cpu_level(void) {
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !fastid_has_all(c, bit_OSXSAVE | bit_AVX | bit_POPCNT)) return 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!fastid_has_all(saved, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 0;
    if (!fastid_has_all(b, bit_AVX2 | bit_BMI | bit_BMI2)) return 0;
    if (!fastid_has_all(saved, 0xE6) || !fastid_has_all(c, bit_AVX512VPOPCNTDQ)) return 1;
    return fastid_has_all(b, bit_AVX512F | bit_AVX512BW | bit_AVX512VL | bit_AVX512DQ) ? 2 : 1;
}
#else
#define FASTID_X86 0
#define FASTID_AVX2
#define FASTID_AVX512

static inline int fastid_best_cpu_level(void) { return 0; }
#endif

#endif
