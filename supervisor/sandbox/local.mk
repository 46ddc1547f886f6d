noinst_LIBRARIES += libsandbox.a
libsandbox_a_SOURCES = \
	supervisor/sandbox/advice.c supervisor/sandbox/advice.h \
	supervisor/sandbox/authorities.c \
	supervisor/sandbox/checkout.c \
	supervisor/sandbox/environment.c \
	supervisor/sandbox/etc.c \
	supervisor/sandbox/gitconfig.c supervisor/sandbox/gitconfig.h \
	supervisor/sandbox/hide.c \
	supervisor/sandbox/home.c \
	supervisor/sandbox/kernelfs.c supervisor/sandbox/kernelfs.h \
	supervisor/sandbox/landlock.c supervisor/sandbox/landlock.h \
	supervisor/sandbox/limits.c supervisor/sandbox/limits.h \
	supervisor/sandbox/mounts.c supervisor/sandbox/mounts.h \
	supervisor/sandbox/plan.c supervisor/sandbox/plan.h \
	supervisor/sandbox/program.c supervisor/sandbox/program.h \
	supervisor/sandbox/secrets.c supervisor/sandbox/secretive.c supervisor/sandbox/secretive.h \
	supervisor/sandbox/toolchains.c \
	supervisor/sandbox/report.c supervisor/sandbox/report.h \
	supervisor/sandbox/sandbox.c supervisor/sandbox/sandbox.h \
	supervisor/sandbox/stages.c supervisor/sandbox/stages.h \
	supervisor/sandbox/state.c supervisor/sandbox/seed.c supervisor/sandbox/seed.h \
	supervisor/sandbox/system.c \
	supervisor/sandbox/trail.c supervisor/sandbox/trail.h \
	supervisor/sandbox/trees.c \
	supervisor/sandbox/zones.c

# No sanitizers: it starts inside the sandbox, where only libc is sure to be found.
pkglibexec_PROGRAMS += agentsup-init
agentsup_init_SOURCES = supervisor/sandbox/init.c supervisor/sandbox/init.h
agentsup_init_CFLAGS = -std=gnu11 $(WARN_CFLAGS) $(HARDEN_CFLAGS) $(FORTIFY_CFLAGS)
