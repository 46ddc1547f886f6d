EXTRA_DIST += tests/run tests/threads tests/npm-tools tests/pytest.ini tests/conftest.py tests/e2e tests/agents tests/tools tests/faults tests/bench tests/unit/unit.h

# Show a failed unit test's output.
export VERBOSE = 1

# TESTS picks unit tests, and E2E holds arguments for tests/run. Both reach distcheck too.
check-local: all check-TESTS
	$(top_srcdir)/tests/run --build . $(E2E)

# The fault tests that are too long for `make check`.
check-faults: all
	$(top_srcdir)/tests/run --build . tests/faults $(E2E)

# The tests that keep every thread busy, under ThreadSanitizer.
check-threads:
	$(top_srcdir)/tests/threads

# Developers' tools from npm and conda-forge.
check-tools: all
	$(top_srcdir)/tests/tools/run --build . $(E2E)

# Real agents, installed from npm, against a scripted model.
check-agents: all
	$(top_srcdir)/tests/agents/run --build .

# Ratios to native work and to peers. See docs/internals/performance.md.
check_PROGRAMS += agentsup-floor
agentsup_floor_SOURCES = tests/bench/floor.c
agentsup_floor_LDADD = $(agentsup_LDADD)
bench: all
	$(top_srcdir)/tests/bench/run .

# Ratios between a small and a large store, and a small and a large repository.
bench-scale: all
	$(top_srcdir)/tests/bench/scale.py ./agentsup

# The package, the tarball and a clone, each installed and used. Needs root.
check-install: dist
	$(top_srcdir)/tests/install/run $(distdir).tar.gz
.PHONY: check-install

# For contrib/lint.
print-lint-flags:
	$(info $(DEFS) -I. $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11 $(WARN_CFLAGS) -Wno-unknown-warning-option)

.PHONY: bench bench-scale check-agents check-faults check-threads check-tools print-lint-flags
