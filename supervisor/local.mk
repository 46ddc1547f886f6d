noinst_LIBRARIES += libproject.a
libproject_a_SOURCES = supervisor/project.c supervisor/project.h

noinst_LIBRARIES += librun.a
librun_a_SOURCES = \
	supervisor/cli/cli.h \
	supervisor/cli/layers.c \
	supervisor/cli/options.c supervisor/cli/options.h \
	supervisor/cli/run.c \
	supervisor/run/front.c supervisor/run/front.h \
	supervisor/run/streams.c supervisor/run/streams.h \
	supervisor/run/watch.c supervisor/run/watch.h
