## methane-check is an MPI program, so its source is outside the layers, in bench/check. It holds the
## few parts of the core that it needs, and is kept out of toolexec_SCRIPTS, which can be made
## without libmpi.

sitecheckexecdir = $(bindir)
sitecheckexec_SCRIPTS = $(methane_out)/methane-check
methane_check_src = $(methane_src)/../bench/check
methane_check_own_object = $(methane_out)/check.unity.lo
methane_check_objects = $(methane_check_own_object) \
    $(patsubst %,$(methane_out)/%.unity.lo,base base/json base/platform ch4/config)

$(methane_out)/check.unity.cpp: $(methane_check_src)
	@$(call methane_unite,$(wildcard $</*.cpp))

$(methane_check_own_object): config.status | $(BUILT_SOURCES)
$(methane_check_own_object): private methane_core_flags += \
    -isystem$(abspath src/include) -isystem$(abspath $(top_srcdir)/src/include) \
    -DMETHANE_MODULE_FOLDER='"$(shell realpath -m --relative-to='$(bindir)' '$(netmodexecdir)')"'

## `make install-lib` links a libmpi of its own, and the one from the last full build serves here.
$(methane_out)/methane-check: $(methane_check_objects) \
    $(if $(filter $(methane_out)/libmpi.la,$(MAKECMDGOALS)),,$(methane_library))
	$(AM_V_CCLD)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CC) -pthread \
	    -Wl,-rpath,'$$ORIGIN/$(methane_bin_to_lib)' $(LDFLAGS) $(methane_check_objects) -o $@ \
	    $(methane_link_libmpi) $(METHANE_CXX_LIBS) -ldl -lm

methane-objects: $(methane_check_own_object)

-include $(methane_check_own_object:.lo=.d)
