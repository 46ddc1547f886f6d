# What is installed besides the programs, the release tarball, and the Debian package.

dist_man_MANS = docs/man/agentsup.1 docs/man/agentsup-policy.5 \
	docs/man/agentsup-sandbox.7 docs/man/agentsup-screen.7
dist_doc_DATA = README.md SECURITY.md

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
zshcompletion_DATA = contrib/completions/_agentsup
fishcompletion_DATA = contrib/completions/agentsup.fish
bashcompletion_DATA = contrib/completions/agentsup.bash

apparmordir = $(pkgdatadir)/apparmor

# The manual keeps the source's layout, so that its links work.
manual_files = docs/*.md docs/*/*.md docs/man/*.[1-9] docs/pictures/*.svg \
	policy/*.policy policy/*/*.policy policy/tables/judge.table

# The AppArmor profile goes by the program's path.
install-data-local:
	for file in $$(cd $(srcdir) && echo $(manual_files)); do \
		$(MKDIR_P) "$(DESTDIR)$(docdir)/$${file%/*}" && \
		$(INSTALL_DATA) "$(srcdir)/$$file" "$(DESTDIR)$(docdir)/$$file" || exit; \
	done
	$(MKDIR_P) "$(DESTDIR)$(apparmordir)"
	$(INSTALL_DATA) $(srcdir)/contrib/apparmor/agentsup "$(DESTDIR)$(apparmordir)/agentsup"
	case "$(bindir)" in /usr/bin | /usr/local/bin) ;; *) \
		sed -i 's|^profile agentsup [^ ]*|profile agentsup "$(bindir)/agentsup"|' \
			"$(DESTDIR)$(apparmordir)/agentsup" ;; \
	esac

uninstall-local:
	for file in $$(cd $(srcdir) && echo $(manual_files)); do rm -f "$(DESTDIR)$(docdir)/$$file"; done
	rm -f "$(DESTDIR)$(apparmordir)/agentsup"

uninstall-hook:
	for folder in "$(pkglibexecdir)" "$(pkgdatadir)" "$(docdir)"; do \
		[ ! -d "$(DESTDIR)$$folder" ] || find "$(DESTDIR)$$folder" -type d -empty -delete; \
	done

# These hold folders that configure chose, and make does not notice a changed flag.
util/os/helper.$(OBJEXT) supervisor/sandbox/enter/feature_errors.$(OBJEXT): Makefile

# Whole folders are distributed, with whatever a build in the source tree has left in them.
dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \
		-o -name '*.log' -o -name '*.trs' -o -name '*~' \) -prune -exec rm -rf {} +
	cd $(distdir) && rm -f $(check_PROGRAMS) $(EXTRA_PROGRAMS)

# Built from the tarball, in deb/.
deb: dist
	grep -q '^$(PACKAGE) ($(VERSION))' $(srcdir)/contrib/debian/changelog || \
		{ echo "contrib/debian/changelog has no entry for $(VERSION)" >&2; exit 1; }
	rm -rf deb && mkdir deb && tar -xzf $(distdir).tar.gz -C deb
	cp -R deb/$(distdir)/contrib/debian deb/$(distdir)/debian
	cd deb/$(distdir) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign
	rm -rf deb/$(distdir)
	@ls $(abs_builddir)/deb/$(PACKAGE)_*.deb

clean-local:
	rm -rf deb

.PHONY: deb
