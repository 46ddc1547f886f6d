/* tui/tty/fatal_signals.h - restore the terminal when a signal is about to end the process.
 * Promises: whichever thread faults, `restore` runs on the thread that draws, and that thread
 *           draws nothing afterwards. The process then dies of the first signal.
 * Caller:   call both functions on the thread that draws. Every other thread must come from
 *           thread_start, which prepares it to run a handler. */
#pragma once

/* `restore` must be safe in a signal handler. */
void fatal_signals_catch(void (*restore)(void));
void fatal_signals_release(void);
