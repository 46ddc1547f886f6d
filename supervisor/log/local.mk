noinst_LIBRARIES += liblog.a
liblog_a_SOURCES = \
	supervisor/log/prune.c supervisor/log/prune.h \
	supervisor/log/log.c \
	supervisor/log/recent.c \
	supervisor/log/writer.c supervisor/log/writer.h
