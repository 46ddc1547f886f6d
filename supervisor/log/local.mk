noinst_LIBRARIES += liblog.a
liblog_a_SOURCES = \
	supervisor/log/prune.c supervisor/log/prune.h \
	supervisor/log/log.c supervisor/log/log.h \
	supervisor/log/recent.c supervisor/log/recent.h \
	supervisor/log/store_watch.c supervisor/log/store_watch.h \
	supervisor/log/writer.c supervisor/log/writer.h
