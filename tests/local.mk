EXTRA_DIST += tests/run tests/pytest.ini tests/e2e tests/agents tests/unit/unit.h

# Show a failed unit test's output.
export VERBOSE = 1

check-local: all check-TESTS
	$(top_srcdir)/tests/run --build .

# Real agents, installed from npm, against a scripted model.
check-agents: all
	$(top_srcdir)/tests/agents/run --build .

# For contrib/lint.
print-lint-flags:
	$(info $(DEFS) -I. $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11 $(WARN_CFLAGS) -Wno-unknown-warning-option)

.PHONY: check-agents print-lint-flags
