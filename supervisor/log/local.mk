noinst_LIBRARIES += liblog.a
liblog_a_SOURCES = \
	supervisor/log/prune.h \
	supervisor/log/writer.c supervisor/log/writer.h
