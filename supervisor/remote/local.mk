noinst_LIBRARIES += libremote.a
libremote_a_SOURCES = \
	supervisor/remote/all_runs.c \
	supervisor/remote/remote.h \
	supervisor/remote/run_link.c supervisor/remote/run_link.h \
	supervisor/remote/shell.c \
	supervisor/remote/stop.c
