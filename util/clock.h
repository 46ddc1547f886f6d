/* util/clock.h - time in milliseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* For measuring durations. This clock keeps counting while the machine is suspended. */
static inline int64_t clock_steady_ms(void)
{
    return clock_ms(CLOCK_BOOTTIME);
}

/* The time since the epoch, for timestamps that are stored. */
static inline int64_t clock_wall_ms(void)
{
    return clock_ms(CLOCK_REALTIME);
}
