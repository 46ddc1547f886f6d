noinst_LIBRARIES += libundo.a
libundo_a_SOURCES = \
	supervisor/undo/journal.c supervisor/undo/journal.h \
	supervisor/undo/archive.c supervisor/undo/archive.h \
	supervisor/undo/picture.c supervisor/undo/picture.h \
	supervisor/undo/plan.c supervisor/undo/plan.h \
	supervisor/undo/progress.c supervisor/undo/progress.h \
	supervisor/undo/restore.c supervisor/undo/restore.h \
	supervisor/undo/rewind.c supervisor/undo/rewind.h

noinst_LIBRARIES += libcli_undo.a
libcli_undo_a_SOURCES = \
	supervisor/cli/changes.c supervisor/cli/changes.h \
	supervisor/cli/diff.c \
	supervisor/cli/undo.c
