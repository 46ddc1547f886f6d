# One line for each tests/fuzz/NAME.c: the libraries that it needs, in link order.
dns.fuzzer: libnet.a libutil.a
keys.fuzzer: libtui.a libutil.a
output.fuzzer: libtui.a libutil.a
policy.fuzzer: libpolicy.a libutil.a
recording.fuzzer: libtui.a libutil.a
services.fuzzer: libservices.a libsecrets.a libconfig.a libpolicy.a libutil.a
settings.fuzzer: libsandbox.a libpolicy.a libutil.a
tls.fuzzer: libnet.a libutil.a

# For the build that tests/fuzz/run configures.
%.fuzzer: tests/fuzz/%.c tests/fuzz/fuzz.h
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer $(AM_LDFLAGS) $(LDFLAGS) -o $@ $< $(filter %.a,$^) \
		$(VTERM_LIBS) $(EVENT_LIBS) $(JANSSON_LIBS)

FUZZ_SECONDS = 600
fuzz:
	$(top_srcdir)/tests/fuzz/run $(FUZZ_SECONDS)

.PHONY: fuzz
EXTRA_DIST += tests/fuzz
