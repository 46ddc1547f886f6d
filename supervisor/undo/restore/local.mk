libundo_a_SOURCES += \
	supervisor/undo/restore/plan_file.c supervisor/undo/restore/plan_file.h \
	supervisor/undo/restore/restore.c supervisor/undo/restore/restore.h \
	supervisor/undo/restore/resume.c supervisor/undo/restore/resume.h \
	supervisor/undo/restore/undo_session.c supervisor/undo/restore/undo_session.h
