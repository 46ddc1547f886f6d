noinst_LIBRARIES += libgate.a
libgate_a_SOURCES = \
	supervisor/gate/judge/facts.c supervisor/gate/judge/facts.h \
	supervisor/gate/call/call.c supervisor/gate/call/call.h \
	supervisor/gate/call/caller.c supervisor/gate/call/caller.h \
	supervisor/gate/syscall_table.c supervisor/gate/syscall_table.h \
	supervisor/gate/judge/question_text.c supervisor/gate/judge/question_text.h \
	supervisor/gate/broker/connect.c \
	supervisor/gate/broker/exec.c \
	supervisor/gate/filter.c \
	supervisor/gate/gate.c supervisor/gate/gate.h \
	supervisor/gate/judge/git_config.c supervisor/gate/judge/git_config.h \
	supervisor/gate/judge/git_folder.c supervisor/gate/judge/git_folder.h \
	supervisor/gate/judge/answers.c supervisor/gate/judge/answers.h \
	supervisor/gate/fd_reserve.c supervisor/gate/fd_reserve.h \
	supervisor/gate/broker/cpu_pin.c supervisor/gate/broker/cpu_pin.h \
	supervisor/gate/judge/judge.c supervisor/gate/judge/judge.h \
	supervisor/gate/broker/backup.c supervisor/gate/broker/backup.h \
	supervisor/gate/judge/ownership.c supervisor/gate/judge/ownership.h \
	supervisor/gate/judge/git_facts.c supervisor/gate/judge/git_facts.h \
	supervisor/gate/broker/chmod.c supervisor/gate/broker/chmod.h \
	supervisor/gate/broker/create.c \
	supervisor/gate/broker/landlock_notice.c \
	supervisor/gate/broker/open.c \
	supervisor/gate/broker/connection.c supervisor/gate/broker/connection.h \
	supervisor/gate/call/resolve.c supervisor/gate/call/resolve.h \
	supervisor/gate/call/proc.c supervisor/gate/call/proc.h \
	supervisor/gate/broker/rename.c \
	supervisor/gate/judge/scope.c supervisor/gate/judge/scope.h \
	supervisor/gate/broker/signals.c supervisor/gate/broker/signals.h \
	supervisor/gate/state.h \
	supervisor/gate/judge/prescan.c supervisor/gate/judge/prescan.h \
	supervisor/gate/judge/symlinks.c supervisor/gate/judge/symlinks.h \
	supervisor/gate/judge/log_batch.c supervisor/gate/judge/log_batch.h \
	supervisor/gate/call/zones.c supervisor/gate/call/zones.h \
	supervisor/gate/call/worker.c supervisor/gate/call/worker.h

check_PROGRAMS += tests/unit/test_filter
TESTS += tests/unit/test_filter
tests_unit_test_filter_LDADD = $(agentsup_LDADD) $(SECCOMP_LIBS) $(CMOCKA_LIBS)
