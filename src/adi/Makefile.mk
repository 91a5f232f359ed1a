## Methane's part of MPICH's makefile. maint/add-to-mpich links it into MPICH's tree.
##
## The sources are found when make runs, so a new file needs no list and no new makefile. That is
## why the rules are written out: automake can only compile files that it was told about.

AUTOMAKE_OPTIONS = -Wno-portability
.PHONY: methane-objects methane-adapter-flags methane-clean methane-abi-link methane-abi-flags

if BUILD_METHANE

methane_src := $(realpath $(top_srcdir)/src/mpid/methane/src)
methane_out = src/mpid/methane/objects
methane_library = lib/lib$(MPILIBNAME).la
methane_mpich_objects = $(lib_lib@MPILIBNAME@_la_OBJECTS)

include $(top_srcdir)/src/mpid/methane/src/base/unity.mk
include $(top_srcdir)/src/mpid/methane/src/ch4/netmod/netmods.mk

## The loader finds the modules relative to libmpi.
netmodexecdir = $(libdir)/methane
netmodexec_DATA = $(methane_modules)
include $(top_srcdir)/src/mpid/methane/src/base/pmix/pmix.mk

include $(top_srcdir)/src/mpid/methane/src/tools/run/run.mk
include $(top_srcdir)/src/mpid/methane/src/adi/runpath.mk

methane_adapter_sources := $(sort $(shell cd $(methane_src) && find adi -name '*.c'))
methane_objects = $(methane_adapter_sources:%=$(methane_out)/%.lo) \
    $(methane_core_folders:%=$(methane_out)/%.unity.lo) $(methane_out)/bindings.lo

methane_flags = -O2 -g -pthread -fvisibility=hidden $(METHANE_CODEGEN_FLAGS) \
    -Wall -Wextra $(METHANE_WERROR)

## The core sees nothing of MPICH.
methane_core_flags = -std=c++20 -fvisibility-inlines-hidden -I$(methane_src) \
    $(METHANE_CORE_CPPFLAGS) $(methane_flags) $(methane_unity_flags) $(CXXFLAGS)

## The adapter takes MPICH's headers as system headers, whose warnings are not ours to fix. Its
## signatures are MPICH's too, hence the unused parameters.
methane_mpich_flags = $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS)
methane_mpich_folders = $(abspath $(patsubst -I%,%,$(filter -I%,$(methane_mpich_flags))))
methane_adapter_flags = $(filter-out -I% -iquote%,$(methane_mpich_flags)) \
    $(foreach folder,$(methane_mpich_folders), \
        $(if $(filter $(methane_src)%,$(folder)),-I,-isystem)$(folder)) \
    $(methane_flags) -Wno-unused-parameter $(CFLAGS)

AM_CPPFLAGS += -I$(methane_src)/adi/include -I$(methane_src)
pmpi_convenience_libs += $(methane_objects)
external_libs += $(METHANE_CXX_LIBS) -ldl -lm -lpthread

## libmpi exports no C++ symbol, so its copy of the C++ library never meets the program's.
external_ldflags += -Wl,--version-script=$(methane_out)/exports.map \
    -Wl,--exclude-libs=libstdc++.a -Wl,--gc-sections -Wl,--as-needed

## For adi/mpit/controls.c.
external_ldflags += -Wl,--wrap=MPIR_T_env_init,--wrap=MPIR_T_cvar_read_impl \
    -Wl,--wrap=MPIR_T_cvar_write_impl

## For adi/launcher/launcher.c.
external_ldflags += -Wl,--wrap=MPID_NS_Publish,--wrap=MPID_NS_Lookup,--wrap=MPID_NS_Unpublish

## $(call methane_compile,TAG,COMMAND)
## Objects for a static library are PIC too, since Clang refuses a header precompiled otherwise.
methane_compile = mkdir -p $(@D) && $(LIBTOOL) $(AM_V_lt) --tag=$1 --mode=compile \
    $2 -prefer-pic -MD -MP -MT $@ -MF $(@:.lo=.d) -c $< -o $@

## Keeps its time unless a flag has changed.
$(methane_out)/flags.txt: Makefile
	@mkdir -p $(@D) && echo $(methane_core_flags) $(methane_adapter_flags) >$@.new && \
	    { cmp -s $@.new $@ || mv $@.new $@; }

$(methane_out)/core.gch: $(methane_src)/base/precompiled.hpp $(methane_out)/flags.txt
	$(AM_V_GEN)$(call methane_precompile,$(methane_core_flags) -fPIC -DPIC)

methane_compile_core = $(call methane_compile,CXX, \
    $(CXX) $(methane_core_flags) -include $(methane_out)/core)

$(methane_out)/%.unity.lo: $(methane_out)/%.unity.cpp $(methane_out)/core.gch
	$(AM_V_CXX)$(methane_compile_core)

## For the tools, which take single files of some folders.
$(methane_out)/%.cpp.lo: $(methane_src)/%.cpp $(methane_out)/core.gch
	$(AM_V_CXX)$(methane_compile_core)

$(methane_out)/%.c.lo: $(methane_src)/%.c $(methane_out)/flags.txt | $(BUILT_SOURCES)
	$(AM_V_CC)$(call methane_compile,CC,$(CC) $(methane_adapter_flags))

-include $(methane_objects:.lo=.d)

if !BUILD_FC_BINDING
$(methane_out)/adi/errors/unsupported.c.lo: private methane_adapter_flags += -DMETHANE_WITHOUT_F90
endif

methane_version = $(shell awk -F'[][]' '/^AC_INIT/ { print $$4 }' $(methane_src)/../configure.ac)
methane_build_objects = $(addprefix $(methane_out)/ch4/config,.unity.lo /build.cpp.lo)
$(methane_build_objects): config.status $(methane_src)/../configure.ac
$(methane_build_objects): private methane_core_flags += \
    -DMETHANE_VERSION='"$(methane_version)"' -DMETHANE_NETMODS='"$(METHANE_NETMODS)"'

include $(top_srcdir)/src/mpid/methane/src/adi/bindings/bindings.mk
include $(top_srcdir)/src/mpid/methane/src/adi/bindings/fortran.mk
include $(top_srcdir)/src/mpid/methane/src/abi/abi.mk

## methane-info holds the few parts of the core that it needs, and nothing of MPICH.
toolexecdir = $(bindir)
toolexec_SCRIPTS = $(methane_out)/methane-info
methane_info_objects = $(patsubst %,$(methane_out)/%.unity.lo,tools base base/datatype base/json \
    base/platform ch4/config ch4/netmod $(addprefix coll/,algorithm call pattern task topology)) \
    $(patsubst %,$(methane_out)/coll/%.cpp.lo,intercomm selection)

$(methane_out)/tools.unity.lo: config.status
$(methane_out)/tools.unity.lo: private methane_core_flags += \
    -DMETHANE_MODULE_FOLDER='"$(shell realpath -m --relative-to='$(bindir)' '$(netmodexecdir)')"'

$(methane_out)/methane-info: $(methane_info_objects)
	$(AM_V_CCLD)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CC) -pthread $(LDFLAGS) $^ -o $@ \
	    $(METHANE_CXX_LIBS) -lhwloc -ldl -lm

-include $(methane_info_objects:.lo=.d)

include $(top_srcdir)/src/mpid/methane/src/tools/why/why.mk
include $(top_srcdir)/src/mpid/methane/src/tools/check.mk

## A folder's time changes when a file leaves it, and then the library must be linked again.
$(methane_library): $(methane_out)/exports.map
$(methane_out)/exports.map: $(addprefix $(methane_src)/, \
    $(call methane_folders,$(methane_adapter_sources)) $(methane_core_folders))
	$(AM_V_GEN)mkdir -p $(@D) && echo '{ local: _Z*; };' >$@

## Precompiling the header that MPICH's 700 files all start with takes minutes off a clean build.
## GCC looks for it beside the first mpiimpl.h on its path, hence the link. Clang does without.
methane_header = $(methane_out)/precompiled/mpiimpl.h
AM_CPPFLAGS += -iquote$(dir $(methane_header))
methane_pch_flag := $(shell $(CC) -fpch-deps -E -x c /dev/null >/dev/null 2>&1 && echo -fpch-deps)
AM_CFLAGS += $(methane_pch_flag)
BUILT_SOURCES += $(methane_header).gch
$(methane_mpich_objects): | $(methane_header).gch
$(methane_header).gch: $(top_srcdir)/src/include/mpiimpl.h src/include/mpi_methane.h
	@mkdir -p $(@D) && ln -sf $(abspath $<) $(methane_header)
	$(AM_V_GEN)$(COMPILE) -fPIC -DPIC -MD -MP -MT $@ -MF $(methane_header).d -c $< -o $@

-include $(methane_header).d

## The same library, for `make install-lib`. libtool takes 10 s to look at MPICH's objects one by
## one, so here they reach the linker in a file.
$(methane_out)/libmpi.la: $(methane_mpich_objects) $(methane_objects) $(methane_out)/exports.map
	@echo $(foreach lo,$(methane_mpich_objects),$(dir $(lo)).libs/$(notdir $(lo:.lo=.o))) >$@.txt
	$(AM_V_CCLD)$(lib_lib@MPILIBNAME@_la_LINK) -rpath $(libdir) -Wl,@$@.txt \
	    $(lib_lib@MPILIBNAME@_la_LIBADD) $(LIBS)

methane-objects: $(methane_objects) $(methane_modules) $(toolexec_SCRIPTS)

## For maint/lint.
methane-adapter-flags:
	@echo $(filter -D% -I% -isystem% -W%,$(methane_adapter_flags))

CLEAN_LOCAL_TARGETS += methane-clean
methane-clean:
	rm -rf $(methane_out)

endif BUILD_METHANE
