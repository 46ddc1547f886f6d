noinst_LIBRARIES += libundo.a
libundo_a_SOURCES = \
	supervisor/undo/journal.c supervisor/undo/journal.h \
	supervisor/undo/journal_writer.c supervisor/undo/journal_writer.h \
	supervisor/undo/past_tree.c supervisor/undo/past_tree.h \
	supervisor/undo/plan_file.c supervisor/undo/plan_file.h \
	supervisor/undo/resume.c supervisor/undo/resume.h \
	supervisor/undo/restore.c supervisor/undo/restore.h \
	supervisor/undo/selection.c supervisor/undo/selection.h \
	supervisor/undo/plan.c supervisor/undo/plan.h
