noinst_LIBRARIES += libundo.a
libundo_a_SOURCES = \
	supervisor/undo/close_watch.c supervisor/undo/close_watch.h \
	supervisor/undo/copy.c supervisor/undo/copy.h \
	supervisor/undo/copy_quota.c supervisor/undo/copy_quota.h \
	supervisor/undo/file_state.c supervisor/undo/file_state.h \
	supervisor/undo/journal.c supervisor/undo/journal.h \
	supervisor/undo/journal_writer.c supervisor/undo/journal_writer.h
