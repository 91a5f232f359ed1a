[#] start of __file__
dnl Methane's part of MPICH's configure. maint/add-to-mpich links it into MPICH's tree.
dnl MPICH_SUBCFG_BEFORE=src/mpid/common/sched
dnl MPICH_SUBCFG_BEFORE=src/mpid/common/thread

m4_include([src/mpid/methane/src/ch4/netmod/netmods.m4])
m4_include([src/mpid/methane/src/base/pmix/pmix.m4])

dnl Runs once the compilers are known, and before MPICH acts on its options.
AC_DEFUN([PAC_SUBCFG_PREREQ_]PAC_SUBCFG_AUTO_SUFFIX, [
AM_CONDITIONAL([BUILD_METHANE], [test "$device_name" = methane])
AM_COND_IF([BUILD_METHANE], [
    # CH4 declares --with-libfabric and --with-ucx, and acts on them only if it is the device.
    METHANE_CHOOSE_NETMODS([$device_args])
    DEVICE=methane:${METHANE_NETMODS:-none}

    # MPICH would take the option to mean PMIx alone, and build neither PMI-1 nor mpiexec.
    METHANE_FIND_PMIX
    with_pmix=no

    # The limits are part of the MPICH ABI.
    MPID_MAX_ERROR_STRING=512
    MPID_MAX_PROCESSOR_NAME=128
    MPID_MAX_THREAD_LEVEL=MPI_THREAD_MULTIPLE
    build_mpid_common_thread=yes
    build_mpid_common_sched=yes

    AS_CASE([$enable_thread_cs],
        [default|per-vci|per_vci], [enable_thread_cs=per-vci],
        [AC_MSG_ERROR([the methane device needs --enable-thread-cs=per-vci])])

    # Counting references to MPI_COMM_WORLD would make all threads contend for one cache line.
    AS_IF([test "$enable_predefined_refcount" = default], [enable_predefined_refcount=no])

    # Calls and thread-local variables inside libmpi need no help from the dynamic linker.
    AS_IF([test "$GCC" = yes], [
        METHANE_CODEGEN_FLAGS="-fno-semantic-interposition -ftls-model=initial-exec"
        # With fused multiply-add, as on Arm, a complex product depends on the order of its factors,
        # and the ranks of an MPI_Allreduce would get different results.
        METHANE_CODEGEN_FLAGS="$METHANE_CODEGEN_FLAGS -ffp-contract=off"
        CFLAGS="$CFLAGS $METHANE_CODEGEN_FLAGS"
    ])

    # mpif.h passes buffers of any type to one routine, which gfortran refuses by default.
    AS_IF([test "$ac_cv_fc_compiler_gnu" = yes], [
        PAC_APPEND_FLAG([-fallow-argument-mismatch], [FFLAGS])
        PAC_APPEND_FLAG([-fallow-argument-mismatch], [FCFLAGS])
        PAC_APPEND_FLAG([-fallow-argument-mismatch], [WRAPPER_FFLAGS])
        PAC_APPEND_FLAG([-fallow-argument-mismatch], [WRAPPER_FCFLAGS])

        # Without gfortran's header, which Clang does not find, MPICH would leave out mpi_f08. The
        # other headers in its folder are for GCC alone.
        methane_header=$($FC -print-file-name=include/ISO_Fortran_binding.h)
        AS_IF([test -f "$methane_header"], [
            AS_MKDIR_P([src/mpid/methane/fortran])
            ln -sf "$methane_header" src/mpid/methane/fortran
            PAC_APPEND_FLAG([-I$main_top_builddir/src/mpid/methane/fortran], [CPPFLAGS])
        ])
    ])
])
AC_SUBST([METHANE_CODEGEN_FLAGS])
])

dnl Runs after MPICH's own checks.
AC_DEFUN([PAC_SUBCFG_BODY_]PAC_SUBCFG_AUTO_SUFFIX, [
AM_COND_IF([BUILD_METHANE], [
    AS_IF([test "$pac_have_hwloc" != yes || test "$with_hwloc" = embedded],
        [AC_MSG_ERROR([the methane device needs hwloc 2: install the package libhwloc-dev])])

    # The core is compiled without MPICH's include paths, so it is told where hwloc is.
    METHANE_CORE_CPPFLAGS=$USER_CPPFLAGS
    AS_IF([test -d "$with_hwloc/include"],
        [METHANE_CORE_CPPFLAGS="$METHANE_CORE_CPPFLAGS -I$with_hwloc/include"])

    # Loading the shared C++ library would cost every rank start-up time and resident memory.
    AC_MSG_CHECKING([how to link the C++ library])
    AS_IF([test -f "$($CXX -print-file-name=libstdc++.a)"],
        [METHANE_CXX_LIBS=-l:libstdc++.a], [METHANE_CXX_LIBS=-lstdc++])
    AC_MSG_RESULT([$METHANE_CXX_LIBS])

    # Of a compiler's own "-L FOLDER", as conda-forge's GCC has, libtool 2.4.7 keeps only the -L,
    # which swallows the next word of a link. The compiler adds the folder again by itself.
    for methane_libraries in postdeps_CXX postdeps_F77 postdeps_FC; do
        AS_VAR_COPY([methane_words], [$methane_libraries])
        methane_words=$(printf '%s\n' $methane_words | grep -vx -e -L | paste -sd ' ')
        AS_VAR_COPY([$methane_libraries], [methane_words])
    done
])
AC_SUBST([METHANE_CORE_CPPFLAGS])
AC_SUBST([METHANE_CXX_LIBS])
])
[#] end of __file__
