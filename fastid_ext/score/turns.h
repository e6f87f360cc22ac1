/* Lets threads that look records up take turns at the GIL without sleeping.
 *
 * A thread that asks for the GIL while another holds it is put to sleep, and waking it takes longer than a
 * lookup. So a lookup that is done first waits a moment for the last one that took the GIL to give it up. This
 * is only a hint: whatever it says, Python's own lock decides.
 */
#ifndef FASTID_TURNS_H
#define FASTID_TURNS_H

#if defined(__GNUC__) && !defined(_WIN32)
#include <time.h>

#define TURN_PATIENCE_NS 50000

static int turn_taken;

static inline long long turn_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void turn_give(void) { __atomic_store_n(&turn_taken, 0, __ATOMIC_RELEASE); }

static inline void turn_take(void) {
    long long start = 0;
    while (__atomic_load_n(&turn_taken, __ATOMIC_RELAXED) || __atomic_exchange_n(&turn_taken, 1, __ATOMIC_ACQUIRE)) {
        if (!start) start = turn_now();
        else if (turn_now() - start > TURN_PATIENCE_NS) return;
    }
}
#else
#define turn_give()
#define turn_take()
#endif

#endif
