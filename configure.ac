AC_INIT([agentsup], [0.2.0])
AC_CONFIG_SRCDIR([util/err.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CANONICAL_HOST
AS_CASE([$host],
    [x86_64-*linux*|aarch64-*linux*], [],
    [AC_MSG_ERROR([agentsup runs on Linux for x86-64 and aarch64, not on $host])])

AS_IF([test "$program_transform_name" != s,x,x,],
    [AC_MSG_ERROR([agentsup finds its helpers by name, so its programs cannot be renamed])])

dnl NEED(PREFIX, MODULE, DEBIAN-PACKAGE)
AC_DEFUN([NEED], [PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([$2 is missing; on Debian and Ubuntu install $3])])])
PKG_PROG_PKG_CONFIG
NEED([NCURSES], [ncursesw >= 6.1], [libncurses-dev])
NEED([VTERM], [vterm >= 0.1.4], [libvterm-dev])
NEED([SECCOMP], [libseccomp >= 2.5], [libseccomp-dev])
NEED([CAP], [libcap], [libcap-dev])
NEED([SQLITE], [sqlite3 >= 3.35], [libsqlite3-dev])
NEED([EVENT], [libevent_core >= 2.1], [libevent-dev])
NEED([JANSSON], [jansson >= 2.11], [libjansson-dev])
NEED([GIT2], [libgit2 >= 1.5], [libgit2-dev])
NEED([CURL], [libcurl >= 7.68], [libcurl4-openssl-dev])
NEED([MHD], [libmicrohttpd >= 0.9.71], [libmicrohttpd-dev])
AC_CHECK_HEADER([uthash.h], [],
    [AC_MSG_ERROR([uthash.h is missing; on Debian and Ubuntu install uthash-dev])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
    [AC_MSG_NOTICE([cmocka is missing: "make check" needs libcmocka-dev])])

dnl TRY_FLAGS(VARIABLE, FLAGS): append each flag that compiles and links without a warning.
AC_DEFUN([TRY_FLAGS], [
for flag in $2; do
    AC_MSG_CHECKING([whether $CC takes $flag])
    saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS $$1 -Werror $flag"
    AC_LINK_IFELSE([AC_LANG_SOURCE([[#include <string.h>
        int main(int argc, char **argv) { return (int)strlen(argv[argc - 1]); }]])],
        [AC_MSG_RESULT([yes]); $1="$$1 $flag"], [AC_MSG_RESULT([no])])
    CFLAGS=$saved_CFLAGS
done
AC_SUBST([$1])])

TRY_FLAGS([WARN_CFLAGS], [-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
    -Wmissing-prototypes -Wvla -Wimplicit-fallthrough=3 -Wno-format-truncation])
TRY_FLAGS([HARDEN_CFLAGS], [-fPIE -fstack-protector-strong -fstack-clash-protection \
    -fcf-protection -mbranch-protection=standard -ftrivial-auto-var-init=zero])
TRY_FLAGS([HARDEN_LDFLAGS], [-Wl,-z,relro -Wl,-z,now -Wl,-z,noexecstack -Wl,--as-needed])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@], [build with -fsanitize=LIST (address,undefined)])])
AS_CASE([$enable_sanitizers],
    [""|no], [TRY_FLAGS([FORTIFY_CFLAGS], [-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3])],
    [yes], [SANITIZE_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"],
    [SANITIZE_FLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all"])
AC_SUBST([SANITIZE_FLAGS])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
