dnl Checks that stop configure with the name of the Debian package to install.

dnl METHANE_MISSING(WHAT, PACKAGE)
AC_DEFUN([METHANE_MISSING], [AC_MSG_ERROR([$1 is missing: install the package $2])])

dnl METHANE_NEED_PROGRAM(PROGRAM, PACKAGE)
AC_DEFUN([METHANE_NEED_PROGRAM], [
    AC_CHECK_PROG([methane_have_]AS_TR_SH([$1]), [$1], [yes], [no])
    AS_IF([test "$methane_have_]AS_TR_SH([$1])[" = no], [METHANE_MISSING([$1], [$2])])
])

dnl METHANE_NEED_COMPILER(VARIABLE, CANDIDATES, PACKAGE)
dnl Goes before AC_PROG_CC and its kin, whose own errors name no package.
AC_DEFUN([METHANE_NEED_COMPILER], [
    AC_CHECK_TOOLS([$1], [$2])
    AS_IF([! $$1 --version >/dev/null 2>&1], [METHANE_MISSING([a compiler for $1], [$3])])
])
