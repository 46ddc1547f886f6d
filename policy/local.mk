noinst_LIBRARIES += libpolicy.a
libpolicy_a_SOURCES = \
	policy/args.c policy/args.h \
	policy/commands.c policy/commands.h \
	policy/decision.c policy/decision.h \
	policy/directives.c policy/directives.h \
	policy/glob.c policy/glob.h \
	policy/hosts.c policy/hosts.h \
	policy/index.c policy/index.h \
	policy/match.c \
	policy/offers.c \
	policy/parse.c \
	policy/paths.c policy/paths.h \
	policy/policy.c policy/policy.h \
	policy/profile.c policy/profile.h \
	policy/programs.c policy/programs.h \
	policy/request.c policy/request.h \
	policy/review.c \
	policy/rule.c policy/rule.h \
	policy/secret.c policy/secret.h \
	policy/texts.h \
	policy/words.c policy/words.h
nodist_libpolicy_a_SOURCES = policy/texts.c

# Compiled into the program. Those under builtin/ apply in this order.
policy_texts = \
	policy/builtin/files.policy \
	policy/builtin/scratch.policy \
	policy/builtin/commands.policy \
	policy/builtin/network.policy

policy/texts.c: policy/embed.sh policy/local.mk $(policy_texts) \
		$(srcdir)/policy/profiles $(srcdir)/policy/profiles/*.policy
	$(AM_V_GEN)$(MKDIR_P) policy && \
	$(SHELL) $(srcdir)/policy/embed.sh $(srcdir) $(policy_texts) \
		$$(cd $(srcdir) && echo policy/profiles/*.policy) >$@.tmp && mv $@.tmp $@

EXTRA_DIST += policy/embed.sh policy/profiles $(policy_texts)
CLEANFILES += policy/texts.c

check_PROGRAMS += tests/unit/test_policy tests/unit/test_policy_exec tests/unit/test_policy_index
TESTS += tests/unit/test_policy tests/unit/test_policy_exec tests/unit/test_policy_index
EXTRA_DIST += tests/unit/policy_fixture.h
tests_unit_test_policy_LDADD = libpolicy.a libutil.a $(CMOCKA_LIBS)
tests_unit_test_policy_exec_LDADD = libpolicy.a libutil.a $(CMOCKA_LIBS)
tests_unit_test_policy_index_LDADD = libpolicy.a libutil.a $(CMOCKA_LIBS)
