noinst_LIBRARIES += libconfig.a
libconfig_a_SOURCES = \
	supervisor/config/git_config_parse.c supervisor/config/git_config_parse.h \
	supervisor/config/git_layout.c supervisor/config/git_layout.h \
	supervisor/config/host_command.c supervisor/config/host_command.h \
	supervisor/config/host_obeyed.c supervisor/config/host_obeyed.h \
	supervisor/config/load_policy.c supervisor/config/load_policy.h \
	supervisor/config/options.c supervisor/config/options.h \
	supervisor/config/policy_file.h \
	supervisor/config/profiles.c supervisor/config/profiles.h \
	supervisor/config/project.c supervisor/config/project.h \
	supervisor/config/ssh_config.c supervisor/config/ssh_config.h \
	supervisor/config/symlink_chain.c supervisor/config/symlink_chain.h \
	supervisor/config/trust.c supervisor/config/trust.h

check_PROGRAMS += tests/unit/test_git_config_parse
TESTS += tests/unit/test_git_config_parse
tests_unit_test_git_config_parse_LDADD = libconfig.a libutil.a $(CMOCKA_LIBS)
