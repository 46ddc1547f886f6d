noinst_LIBRARIES += libpolicy.a
libpolicy_a_SOURCES = \
	policy/pattern/args.c policy/pattern/args.h \
	policy/pattern/commands.c policy/pattern/commands.h \
	policy/types/decision.c policy/types/decision.h \
	policy/directives.c policy/directives.h \
	policy/pattern/glob.c policy/pattern/glob.h \
	policy/pattern/hosts.c policy/pattern/hosts.h \
	policy/pattern/index.c policy/pattern/index.h \
	policy/match.c \
	policy/suggested_rules.c \
	policy/parse.c \
	policy/path_operands.c \
	policy/pattern/paths.c policy/pattern/paths.h \
	policy/policy.c policy/policy.h \
	policy/program_name.c \
	policy/profile.c policy/profile.h \
	policy/pattern/invocations.c policy/pattern/invocations.h \
	policy/types/port.h policy/types/run.h policy/types/share.h \
	policy/types/request.c policy/types/request.h \
	policy/warnings.c \
	policy/rule.c policy/rule.h \
	policy/secret.c policy/secret.h \
	policy/settings.h \
	policy/texts.h \
	policy/decide.c policy/decide.h \
	policy/tables/table.c policy/tables/table.h \
	policy/pattern/services.c policy/pattern/services.h \
	policy/pattern/tools.c policy/pattern/tools.h \
	policy/pattern/wrappers.c policy/pattern/wrappers.h \
	policy/types/changes.c policy/types/changes.h \
	policy/pattern/words.c policy/pattern/words.h
nodist_libpolicy_a_SOURCES = policy/texts.c policy/tables/rows.c

# Compiled into the program. Those under builtin/ apply in this order.
policy_texts = \
	policy/builtin/files.policy \
	policy/builtin/protected.policy \
	policy/builtin/git.policy \
	policy/builtin/scratch.policy \
	policy/builtin/commands.policy \
	policy/builtin/network.policy \
	policy/builtin/hints.policy \
	policy/setup.policy

policy/texts.c: policy/embed.sh policy/local.mk $(policy_texts) \
		$(srcdir)/policy/profiles $(srcdir)/policy/profiles/*.policy
	$(AM_V_GEN)$(MKDIR_P) policy && \
	$(SHELL) $(srcdir)/policy/embed.sh $(srcdir) $(policy_texts) \
		$$(cd $(srcdir) && echo policy/profiles/*.policy) >$@.tmp && mv $@.tmp $@

policy/tables/rows.c: policy/tables/compile.awk $(wildcard $(srcdir)/policy/tables/*.table)
	$(AM_V_GEN)$(MKDIR_P) policy/tables && \
	$(AWK) -f $(srcdir)/policy/tables/compile.awk $(srcdir)/policy/tables/*.table >$@.tmp && mv $@.tmp $@

EXTRA_DIST += policy/embed.sh policy/profiles policy/tables $(policy_texts)
CLEANFILES += policy/texts.c policy/tables/rows.c

check_PROGRAMS += tests/unit/test_policy tests/unit/test_policy_exec tests/unit/test_policy_index
TESTS += tests/unit/test_policy tests/unit/test_policy_exec tests/unit/test_policy_index
EXTRA_DIST += tests/unit/policy_fixture.h
tests_unit_test_policy_LDADD = libpolicy.a libutil.a $(CMOCKA_LIBS)
tests_unit_test_policy_exec_LDADD = libpolicy.a libutil.a $(CMOCKA_LIBS)
tests_unit_test_policy_index_LDADD = libpolicy.a libutil.a $(CMOCKA_LIBS)
