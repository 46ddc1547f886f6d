noinst_LIBRARIES += libgitfacts.a
libgitfacts_a_SOURCES = \
	supervisor/git/channel.c supervisor/git/channel.h \
	supervisor/git/git.c supervisor/git/git.h \
	supervisor/git/ignore_history.c supervisor/git/ignore_history.h \
	supervisor/git/ignored_folder.c supervisor/git/ignored_folder.h \
	supervisor/git/moved_folders.c supervisor/git/moved_folders.h \
	supervisor/git/wire.c supervisor/git/wire.h

pkglibexec_PROGRAMS += agentsup-git
agentsup_git_SOURCES = \
	supervisor/git/helper/command.c supervisor/git/helper/command.h \
	supervisor/git/helper/compare.c \
	supervisor/git/helper/confine.c \
	supervisor/git/helper/facts.c \
	supervisor/git/helper/helper.h \
	supervisor/git/helper/ignore.c \
	supervisor/git/helper/index.c supervisor/git/helper/index.h \
	supervisor/git/helper/loss.h supervisor/git/helper/lost_commits.c supervisor/git/helper/lost_files.c \
	supervisor/git/helper/main.c \
	supervisor/git/helper/patterns.c \
	supervisor/git/helper/push.c \
	supervisor/git/helper/ref_update.c \
	supervisor/git/helper/repo.c \
	supervisor/git/helper/at_risk.c
agentsup_git_LDADD = libgitfacts.a libpolicy.a libutil.a $(GIT2_LIBS) $(SECCOMP_LIBS)

# Beside the helper, where helper_open looks for it.
check_PROGRAMS += test_git
TESTS += test_git
test_git_SOURCES = tests/unit/test_git.c
test_git_LDADD = libgitfacts.a libsandbox.a libconfig.a libpolicy.a libutil.a $(JANSSON_LIBS) $(CMOCKA_LIBS)
EXTRA_test_git_DEPENDENCIES = agentsup-git
