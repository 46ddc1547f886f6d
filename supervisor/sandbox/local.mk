noinst_LIBRARIES += libsandbox.a
libsandbox_a_SOURCES = \
	supervisor/sandbox/add_tree.c supervisor/sandbox/add_tree.h \
	supervisor/sandbox/cover.c supervisor/sandbox/cover.h \
	supervisor/sandbox/sandbox.c supervisor/sandbox/sandbox.h \
	supervisor/sandbox/secret_names.c supervisor/sandbox/secret_names.h \
	supervisor/sandbox/carry/follow.c \
	supervisor/sandbox/carry/git_condition.c \
	supervisor/sandbox/carry/git_config.c \
	supervisor/sandbox/carry/git_identity.c \
	supervisor/sandbox/carry/git_missing.c \
	supervisor/sandbox/carry/git_setup.h \
	supervisor/sandbox/carry/named.c \
	supervisor/sandbox/carry/places.c supervisor/sandbox/carry/places.h \
	supervisor/sandbox/carry/seed.c supervisor/sandbox/carry/seed.h \
	supervisor/sandbox/carry/state.c \
	supervisor/sandbox/enter/exec.c supervisor/sandbox/enter/exec.h \
	supervisor/sandbox/enter/feature_errors.c supervisor/sandbox/enter/feature_errors.h \
	supervisor/sandbox/enter/landlock.c supervisor/sandbox/enter/landlock.h \
	supervisor/sandbox/enter/limits.c supervisor/sandbox/enter/limits.h \
	supervisor/sandbox/enter/mounts.c supervisor/sandbox/enter/mounts.h \
	supervisor/sandbox/enter/nodes.c supervisor/sandbox/enter/nodes.h \
	supervisor/sandbox/enter/report.c supervisor/sandbox/enter/report.h \
	supervisor/sandbox/enter/stages.c supervisor/sandbox/enter/stages.h \
	supervisor/sandbox/plan/ca_certs.c \
	supervisor/sandbox/plan/environment.c \
	supervisor/sandbox/plan/etc.c \
	supervisor/sandbox/plan/hide.c \
	supervisor/sandbox/plan/home.c \
	supervisor/sandbox/plan/kernelfs.c supervisor/sandbox/plan/kernelfs.h \
	supervisor/sandbox/plan/notices.c \
	supervisor/sandbox/plan/plan.c supervisor/sandbox/plan/plan.h \
	supervisor/sandbox/plan/program.c supervisor/sandbox/plan/program.h \
	supervisor/sandbox/plan/secrets.c \
	supervisor/sandbox/plan/spec.h \
	supervisor/sandbox/plan/system.c \
	supervisor/sandbox/plan/toolchains.c \
	supervisor/sandbox/plan/trees.c \
	supervisor/sandbox/plan/zones.c \
	supervisor/sandbox/settings/credentials.c supervisor/sandbox/settings/credentials.h \
	supervisor/sandbox/settings/filter.c supervisor/sandbox/settings/filter.h \
	supervisor/sandbox/settings/json.c supervisor/sandbox/settings/json.h \
	supervisor/sandbox/settings/lines.c supervisor/sandbox/settings/lines.h \
	supervisor/sandbox/settings/mask.c \
	supervisor/sandbox/settings/merge.c supervisor/sandbox/settings/merge.h \
	supervisor/sandbox/settings/patterns.c \
	supervisor/sandbox/settings/urls.c \
	supervisor/sandbox/settings/xml.c supervisor/sandbox/settings/xml.h

check_PROGRAMS += tests/unit/test_settings
TESTS += tests/unit/test_settings
tests_unit_test_settings_LDADD = libsandbox.a libpolicy.a libutil.a $(JANSSON_LIBS) $(CMOCKA_LIBS)

# No sanitizers: it starts inside the sandbox, where only libc is sure to be found.
pkglibexec_PROGRAMS += agentsup-init
agentsup_init_SOURCES = supervisor/sandbox/enter/init.c supervisor/sandbox/enter/init.h \
	supervisor/sandbox/enter/shell.c supervisor/sandbox/enter/shell.h \
	supervisor/sandbox/enter/exec.c $(packet_sources)
agentsup_init_CFLAGS = -std=gnu11 $(WARN_CFLAGS) $(HARDEN_CFLAGS) $(FORTIFY_CFLAGS)
