noinst_LIBRARIES += libgate.a
libgate_a_SOURCES = \
	supervisor/gate/filter.c \
	supervisor/gate/gate.c supervisor/gate/gate.h \
	supervisor/gate/syscall_table.c supervisor/gate/syscall_table.h \
	supervisor/gate/broker/backup.c supervisor/gate/broker/backup.h \
	supervisor/gate/broker/broker.c supervisor/gate/broker/broker.h \
	supervisor/gate/broker/chmod.c \
	supervisor/gate/broker/connect.c \
	supervisor/gate/broker/copy_job.c supervisor/gate/broker/copy_job.h \
	supervisor/gate/broker/cpu_pin.c supervisor/gate/broker/cpu_pin.h \
	supervisor/gate/broker/create.c \
	supervisor/gate/broker/exec.c \
	supervisor/gate/broker/link.c \
	supervisor/gate/broker/observe.c \
	supervisor/gate/broker/open.c \
	supervisor/gate/broker/rename.c \
	supervisor/gate/broker/reply.c supervisor/gate/broker/reply.h \
	supervisor/gate/broker/set_id.c supervisor/gate/broker/set_id.h \
	supervisor/gate/broker/task.h \
	supervisor/gate/broker/unlink.c \
	supervisor/gate/call/call.c supervisor/gate/call/call.h \
	supervisor/gate/process/caller.c supervisor/gate/process/caller.h \
	supervisor/gate/broker/steps.c supervisor/gate/broker/steps.h \
	supervisor/gate/process/agent_commands.c supervisor/gate/process/agent_commands.h \
	supervisor/gate/call/context.h \
	supervisor/gate/call/fd_reserve.c supervisor/gate/call/fd_reserve.h \
	supervisor/gate/call/folder_cache.c supervisor/gate/call/folder_cache.h \
	supervisor/gate/call/installed.c supervisor/gate/call/installed.h \
	supervisor/gate/call/late_close.c supervisor/gate/call/late_close.h \
	supervisor/gate/call/loop.c supervisor/gate/call/loop.h \
	supervisor/gate/process/proc.c supervisor/gate/process/proc.h \
	supervisor/gate/call/resolve.c supervisor/gate/call/resolve.h \
	supervisor/gate/process/signals.c supervisor/gate/process/signals.h \
	supervisor/gate/call/worker.c supervisor/gate/call/worker.h \
	supervisor/gate/call/zones.c supervisor/gate/call/zones.h \
	supervisor/gate/judge/agent_state.c \
	supervisor/gate/judge/connect.c \
	supervisor/gate/judge/connection.c supervisor/gate/judge/connection.h \
	supervisor/gate/judge/exec.c \
	supervisor/gate/judge/file_question.c supervisor/gate/judge/file_question.h \
	supervisor/gate/judge/files.c \
	supervisor/gate/judge/judge.c supervisor/gate/judge/judge.h \
	supervisor/gate/judge/keeping.c \
	supervisor/gate/judge/notes.c \
	supervisor/gate/judge/prescan.c supervisor/gate/judge/prescan.h \
	supervisor/gate/judge/ask/answers.c supervisor/gate/judge/ask/answers.h \
	supervisor/gate/judge/ask/coverage.c supervisor/gate/judge/ask/coverage.h \
	supervisor/gate/judge/ask/denial.c supervisor/gate/judge/ask/denial.h \
	supervisor/gate/judge/ask/log_batch.c supervisor/gate/judge/ask/log_batch.h \
	supervisor/gate/judge/ask/pending_question.c supervisor/gate/judge/ask/pending_question.h \
	supervisor/gate/judge/ask/question_count.c supervisor/gate/judge/ask/question_count.h \
	supervisor/gate/judge/ask/question_text.c supervisor/gate/judge/ask/question_text.h \
	supervisor/gate/judge/ask/review.h \
	supervisor/gate/judge/facts/facts.h \
	supervisor/gate/judge/facts/git_config.c supervisor/gate/judge/facts/git_config.h \
	supervisor/gate/judge/facts/git_folder.c supervisor/gate/judge/facts/git_folder.h \
	supervisor/gate/judge/facts/git_lookup.c supervisor/gate/judge/facts/git_lookup.h \
	supervisor/gate/judge/facts/git_program.c supervisor/gate/judge/facts/git_program.h \
	supervisor/gate/judge/facts/judgement.h \
	supervisor/gate/judge/facts/match.c supervisor/gate/judge/facts/match.h \
	supervisor/gate/judge/facts/own_git.c supervisor/gate/judge/facts/own_git.h \
	supervisor/gate/judge/facts/ownership.c supervisor/gate/judge/facts/ownership.h \
	supervisor/gate/judge/facts/regenerable.c supervisor/gate/judge/facts/regenerable.h \
	supervisor/gate/judge/facts/scope.c supervisor/gate/judge/facts/scope.h \
	supervisor/gate/judge/facts/symlinks.c supervisor/gate/judge/facts/symlinks.h \
	supervisor/gate/judge/facts/walk.c supervisor/gate/judge/facts/walk.h

check_PROGRAMS += tests/unit/test_filter
TESTS += tests/unit/test_filter
tests_unit_test_filter_LDADD = $(agentsup_LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_judge
TESTS += tests/unit/test_judge
tests_unit_test_judge_LDADD = $(agentsup_LDADD) $(CMOCKA_LIBS)
