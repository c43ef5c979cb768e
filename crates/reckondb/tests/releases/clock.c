// Preloaded into a server, it moves the time of day by CLOCK_SHIFT_SECONDS. Other clocks stay.

#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long shift_seconds;

__attribute__((constructor)) static void read_shift(void) {
    const char *text = getenv("CLOCK_SHIFT_SECONDS");
    shift_seconds = text ? atol(text) : 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int failure = syscall(SYS_clock_gettime, clock, time);
    if (!failure && clock == CLOCK_REALTIME) {
        time->tv_sec += shift_seconds;
    }
    return failure;
}
