noinst_LIBRARIES += libverify.a
libverify_a_SOURCES = \
	supervisor/verify/fixture.c supervisor/verify/fixture.h \
	supervisor/verify/doctor.c \
	supervisor/verify/verify.c supervisor/verify/verify.h

# No sanitizers: it starts inside the sandbox, where only libc is sure to be found.
pkglibexec_PROGRAMS += agentsup-probe
agentsup_probe_SOURCES = \
	supervisor/verify/probe.c supervisor/verify/probe.h \
	supervisor/verify/probe_network.c \
	supervisor/verify/probe_system.c \
	supervisor/verify/protocol.h \
	$(packet_sources)
agentsup_probe_CFLAGS = -std=gnu11 $(WARN_CFLAGS) $(HARDEN_CFLAGS) $(FORTIFY_CFLAGS)
