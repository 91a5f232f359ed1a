## methane-check is an MPI program, so its source is outside the layers, in bench/check. It holds the
## few parts of the core that it needs, and is kept out of toolexec_SCRIPTS, which can be made
## without libmpi.

sitecheckexecdir = $(bindir)
sitecheckexec_SCRIPTS = $(methane_out)/methane-check
methane_check_src = $(methane_src)/../bench/check
methane_check_own_objects = $(patsubst $(methane_check_src)/%,$(methane_out)/check/%.lo, \
    $(sort $(wildcard $(methane_check_src)/*.cpp)))
methane_check_objects = $(methane_check_own_objects) $(patsubst %,$(methane_out)/%.cpp.lo, \
    base/error base/json/json base/log base/platform/modules base/text ch4/config/build \
    ch4/config/settings)

$(methane_out)/check/%.cpp.lo: $(methane_check_src)/%.cpp $(methane_out)/core.gch
	$(AM_V_CXX)$(call methane_compile,CXX,$(CXX) $(methane_core_flags) -include $(methane_out)/core)

$(methane_check_own_objects): | $(BUILT_SOURCES)
$(methane_check_own_objects): private methane_core_flags += \
    -isystem$(abspath src/include) -isystem$(abspath $(top_srcdir)/src/include)

$(methane_out)/check/methane_check.cpp.lo: config.status
$(methane_out)/check/methane_check.cpp.lo: private methane_core_flags += \
    -DMETHANE_MODULE_FOLDER='"$(shell realpath -m --relative-to='$(bindir)' '$(netmodexecdir)')"'

## `make install-lib` links a libmpi of its own, and the one from the last full build serves here.
$(methane_out)/methane-check: $(methane_check_objects) \
    $(if $(filter $(methane_out)/libmpi.la,$(MAKECMDGOALS)),,$(methane_library))
	$(AM_V_CCLD)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CC) -pthread \
	    -Wl,-rpath,'$$ORIGIN/$(methane_bin_to_lib)' $(LDFLAGS) $(methane_check_objects) -o $@ \
	    $(methane_link_libmpi) $(METHANE_CXX_LIBS) -ldl -lm

methane-objects: $(methane_check_own_objects)

-include $(methane_check_own_objects:.lo=.d)
