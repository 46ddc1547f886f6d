noinst_LIBRARIES += liblive.a
liblive_a_SOURCES = \
	supervisor/live/comparing.c \
	supervisor/live/counting.c \
	supervisor/live/going_back.c \
	supervisor/live/live.c supervisor/live/live.h \
	supervisor/live/running.c \
	supervisor/live/sharing.c supervisor/live/sharing.h \
	supervisor/live/state.h
