dnl Chooses the netmods to build. Both Methane's configure and MPICH's include this file.

dnl METHANE_FIND_NETMOD(NETMOD, OPTION, LIBRARY, MORE-LIBRARIES, HEADER, FUNCTION, PACKAGE)
dnl Looks for the library if the netmod is wanted, and leaves its flags in variables of their own:
dnl nothing but the module may link it.
AC_DEFUN([METHANE_FIND_NETMOD], [
AS_CASE([,${methane_wanted:-$1},], [*,$1,*], [
    methane_found=yes methane_cppflags= methane_libs="-l$3 $4"
    AS_CASE([$with_$2],
        [''|yes|/usr|/usr/], [],
        [no], [methane_found=no],
        [/*], [methane_folder=$with_$2/lib
               test -f "$with_$2/lib64/lib$3.so" && methane_folder=$with_$2/lib64
               # Or the system's copy would be taken without a word.
               for methane_file in "$with_$2/include/$5" "$methane_folder/lib$3.so"; do
                   test -f "$methane_file" || AC_MSG_ERROR([--with-$2: there is no $methane_file])
               done
               methane_cppflags="-isystem $with_$2/include"
               methane_libs="-L$methane_folder -Wl,-rpath,$methane_folder $methane_libs"],
        [AC_MSG_ERROR([--with-$2 takes the absolute path of an installation, not "$with_$2"])])

    AC_MSG_CHECKING([for $2, for the netmod $1])
    methane_saved_cppflags=$CPPFLAGS methane_saved_libs=$LIBS
    CPPFLAGS="$methane_cppflags $CPPFLAGS" LIBS="$methane_libs $LIBS"
    AS_IF([test $methane_found = yes],
        [AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <$5>]],
            [[void (*volatile used)(void) = (void (*)(void)) $6; return !used;]])],
            [], [methane_found=no])])
    CPPFLAGS=$methane_saved_cppflags LIBS=$methane_saved_libs
    AC_MSG_RESULT([$methane_found])

    AS_CASE([$methane_found:$methane_wanted:$with_$2],
        [yes:*], [methane_all_found=${methane_all_found:+$methane_all_found,}$1
                  AC_SUBST([METHANE_CPPFLAGS_$1], [$methane_cppflags])
                  AC_SUBST([METHANE_LIBS_$1], [$methane_libs])],
        [no::|no::no], [],
        [*:no], [AC_MSG_ERROR([the netmod $1 needs $2, which --without-$2 rules out])],
        [AC_MSG_ERROR(m4_normalize([the netmod $1 needs $5 and lib$3 with $6:
            install the package $7, or give their prefix with --with-$2=PREFIX]))])
])
])

dnl METHANE_CHOOSE_NETMODS(LIST)
dnl LIST has names between commas. It is "none" for a one-node build, or empty for all that are
dnl found. Sets METHANE_NETMODS to the list of those to build.
AC_DEFUN([METHANE_CHOOSE_NETMODS], [
methane_wanted=$1 methane_all_found=
AS_CASE([$methane_wanted], [''|none|ofi|ucx|ofi,ucx|ucx,ofi], [],
    [AC_MSG_ERROR([unknown netmod in "$methane_wanted": choose ofi, ucx, ofi,ucx, ucx,ofi or none])])
METHANE_FIND_NETMOD([ofi], [libfabric], [fabric], [], [rdma/fabric.h], [fi_getinfo],
    [libfabric-dev])
METHANE_FIND_NETMOD([ucx], [ucx], [ucp], [-luct -lucs], [ucp/api/ucp.h], [ucp_am_recv_data_nbx],
    [libucx-dev])
METHANE_NETMODS=${methane_wanted:-$methane_all_found}
METHANE_NETMODS=${METHANE_NETMODS%none}
AC_SUBST([METHANE_NETMODS])
])
