noinst_LIBRARIES += libgate.a
libgate_a_SOURCES = \
	supervisor/gate/assess.c supervisor/gate/assess.h \
	supervisor/gate/call.c supervisor/gate/call.h \
	supervisor/gate/caller.c supervisor/gate/caller.h \
	supervisor/gate/calls.c supervisor/gate/calls.h \
	supervisor/gate/census.c supervisor/gate/census.h \
	supervisor/gate/connect.c \
	supervisor/gate/exec.c \
	supervisor/gate/filter.c \
	supervisor/gate/gate.c supervisor/gate/gate.h \
	supervisor/gate/gitconfig.c supervisor/gate/gitconfig.h \
	supervisor/gate/gitfolder.c supervisor/gate/gitfolder.h \
	supervisor/gate/grant.c supervisor/gate/grant.h \
	supervisor/gate/headroom.c supervisor/gate/headroom.h \
	supervisor/gate/huddle.c supervisor/gate/huddle.h \
	supervisor/gate/judge.c supervisor/gate/judge.h \
	supervisor/gate/keep.c supervisor/gate/keep.h \
	supervisor/gate/ledger.c supervisor/gate/ledger.h \
	supervisor/gate/lookup.c supervisor/gate/lookup.h \
	supervisor/gate/modes.c supervisor/gate/modes.h \
	supervisor/gate/names.c \
	supervisor/gate/nested.c \
	supervisor/gate/open.c \
	supervisor/gate/passage.c supervisor/gate/passage.h \
	supervisor/gate/place.c supervisor/gate/place.h \
	supervisor/gate/proc.c supervisor/gate/proc.h \
	supervisor/gate/rename.c \
	supervisor/gate/scope.c supervisor/gate/scope.h \
	supervisor/gate/signals.c supervisor/gate/signals.h \
	supervisor/gate/state.h \
	supervisor/gate/survey.c supervisor/gate/survey.h \
	supervisor/gate/symlinks.c supervisor/gate/symlinks.h \
	supervisor/gate/tally.c supervisor/gate/tally.h \
	supervisor/gate/tree.c supervisor/gate/tree.h \
	supervisor/gate/worker.c supervisor/gate/worker.h

check_PROGRAMS += tests/unit/test_filter
TESTS += tests/unit/test_filter
tests_unit_test_filter_LDADD = $(agentsup_LDADD) $(SECCOMP_LIBS) $(CMOCKA_LIBS)
