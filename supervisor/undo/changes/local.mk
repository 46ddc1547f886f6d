libundo_a_SOURCES += \
	supervisor/undo/changes/databases.c supervisor/undo/changes/databases.h \
	supervisor/undo/changes/diff.c supervisor/undo/changes/diff.h \
	supervisor/undo/changes/git_state.c supervisor/undo/changes/git_state.h \
	supervisor/undo/changes/past_tree.c supervisor/undo/changes/past_tree.h \
	supervisor/undo/changes/plan_file.c supervisor/undo/changes/plan_file.h \
	supervisor/undo/changes/planner.c supervisor/undo/changes/planner.h \
	supervisor/undo/changes/restore.c supervisor/undo/changes/restore.h \
	supervisor/undo/changes/resume.c supervisor/undo/changes/resume.h \
	supervisor/undo/changes/rewind.c supervisor/undo/changes/rewind.h \
	supervisor/undo/changes/selection.c supervisor/undo/changes/selection.h \
	supervisor/undo/changes/undo_plan.c supervisor/undo/changes/undo_plan.h \
	supervisor/undo/changes/undo_session.c supervisor/undo/changes/undo_session.h

check_PROGRAMS += test_undo
TESTS += test_undo
test_undo_SOURCES = tests/unit/test_undo.c
test_undo_LDADD = libundo.a libpolicy.a libutil.a $(CMOCKA_LIBS)
