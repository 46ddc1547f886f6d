libundo_a_SOURCES += \
	supervisor/undo/changes/databases.c supervisor/undo/changes/databases.h \
	supervisor/undo/changes/git_state.c supervisor/undo/changes/git_state.h \
	supervisor/undo/changes/outline.c supervisor/undo/changes/outline.h \
	supervisor/undo/changes/past_tree.c supervisor/undo/changes/past_tree.h \
	supervisor/undo/changes/planner.c supervisor/undo/changes/planner.h \
	supervisor/undo/changes/rewind.c supervisor/undo/changes/rewind.h \
	supervisor/undo/changes/selection.c supervisor/undo/changes/selection.h \
	supervisor/undo/changes/session_journal.c supervisor/undo/changes/session_journal.h \
	supervisor/undo/changes/steps.c supervisor/undo/changes/steps.h \
	supervisor/undo/changes/undo_plan.c supervisor/undo/changes/undo_plan.h

check_PROGRAMS += test_journal test_undo
TESTS += test_journal test_undo
test_journal_SOURCES = tests/unit/test_journal.c tests/unit/undo_fixture.h
test_journal_LDADD = $(test_undo_LDADD)
test_undo_SOURCES = tests/unit/test_undo.c tests/unit/undo_fixture.h
test_undo_LDADD = libundo.a libpolicy.a libutil.a $(CMOCKA_LIBS)
