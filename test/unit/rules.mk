## Test programs that need no MPICH. Makefile.am includes this file.

## Unit tests: the core and GoogleTest in one program ----------------------------------------------

## UNIT_SANITIZER=address or thread makes a build of its own, in a folder of that name. It uses
## Clang, which has libFuzzer and takes a third of GCC's time.
SANITIZER_CXX = clang++
unit = $(abs_builddir)/unit$(addprefix /,$(UNIT_SANITIZER))
unit_cxx = $(if $(UNIT_SANITIZER),$(SANITIZER_CXX),$(CXX))

## A dynamic window's addresses are offsets from a null pointer.
unit_flags_address = -fsanitize=address,undefined -fno-sanitize=pointer-overflow,vptr,function \
    -fno-sanitize-recover=all
unit_flags_thread = -fsanitize=thread
unit_sanitizer_flags = -O0 -g1 -fpch-instantiate-templates $(unit_flags_$(UNIT_SANITIZER))
unit_flags = -std=c++20 $(if $(UNIT_SANITIZER),$(unit_sanitizer_flags),-O1) -pthread -Wall -Wextra \
    $(METHANE_WERROR) -D_GLIBCXX_ASSERTIONS -DMETHANE_ASSERTIONS -I$(root)/src -I$(root)/test \
    $(if $(UNIT_SANITIZER),,$(methane_unity_flags)) $(CPPFLAGS) $(CXXFLAGS) $(UNIT_FLAGS)
unit_libs = -lgtest_main -lgtest -lhwloc -ldl

## ThreadSanitizer gets only the tests that start threads.
unit_omitted_thread = $(shell cd $(root) && \
    grep -LE 'in_threads|run_job|TeamJob|std::j?thread' $$(find test/unit -name '*_test.cpp')) \
    $(simulator_sources)
simulator_sources := $(sort $(shell cd $(root) && find test/simulator -name '*.cpp'))
simulator_program = $(addprefix test/simulator/,main.cpp options.cpp)
unit_sources := $(filter-out $(unit_omitted_$(UNIT_SANITIZER)) $(simulator_program), \
    $(sort $(shell cd $(root) && find test/unit -name '*.cpp')) $(simulator_sources))
## None of those runs the collectives' algorithms.
core_omitted_thread = coll $(addprefix coll/,algorithm pattern task topology)
core_added_thread = $(unit)/src/coll/comm_team.o
core_objects := $(core_added_$(UNIT_SANITIZER)) $(patsubst %,$(unit)/src/%.unity.o, \
    $(filter-out $(core_omitted_$(UNIT_SANITIZER)),$(methane_core_folders)))
unit_objects = $(core_objects) $(unit_sources:%.cpp=$(unit)/%.o)

$(unit)/flags.txt: FORCE
	@$(call record,$(unit_cxx) $(unit_flags))

$(unit)/objects.txt: FORCE
	@$(call record,$(unit_objects))

## Clang also instantiates the templates that a precompiled header uses, so it gets the core's too.
unit_headers = base/precompiled.hpp gtest/gtest.h $(if $(UNIT_SANITIZER),win/window/window.hpp)

$(unit)/common.gch: $(unit)/flags.txt
	@printf '#include "%s"\n' $(unit_headers) >$(unit)/common
	$(AM_V_GEN)$(unit_cxx) $(unit_flags) -MMD -MP -x c++-header $(unit)/common -o $@

unit_compile = mkdir -p $(@D) && $(unit_cxx) $(unit_flags) $(call fuzz_coverage,$1) \
    -include $(unit)/common -MMD -MP -c $< -o $@

$(unit)/%.o: $(root)/%.cpp $(unit)/common.gch
	$(AM_V_GEN)$(call unit_compile,$*)

$(unit)/src/%.unity.o: $(methane_out)/%.unity.cpp $(unit)/common.gch
	$(AM_V_GEN)$(call unit_compile,src/$*)

## As a C++ driver, Clang would link ThreadSanitizer's `new`, which the tests' own cannot replace.
unit_link_thread = --driver-mode=gcc -lstdc++ -lm

$(unit)/tests: $(unit_objects) $(unit)/objects.txt
	$(AM_V_GEN)$(unit_cxx) $(unit_flags) $(LDFLAGS) $(unit_objects) -o $@ $(unit_libs) \
	    $(unit_link_$(UNIT_SANITIZER))

-include $(unit)/common.d $(unit_objects:.o=.d)

## The program behind maint/simulate. It shares the objects of the unit tests without a sanitizer --

simulated = $(addprefix coll/,algorithm call pattern task topology) base/datatype
simulator_objects = $(simulated:%=$(unit)/src/%.unity.o) $(patsubst %.cpp,$(unit)/%.o, \
    $(simulator_sources) $(addprefix src/,coll/intercomm.cpp coll/selection.cpp base/error.cpp \
        base/text.cpp))

$(unit)/simulate: $(simulator_objects) $(unit)/objects.txt
	$(AM_V_GEN)$(unit_cxx) $(unit_flags) $(LDFLAGS) $(simulator_objects) -o $@

-include $(filter-out $(unit_objects:.o=.d),$(simulator_objects:.o=.d))

## The unit tests for 64-bit Arm, which test/arm runs under QEMU -----------------------------------

## Clang without optimization is by far the quickest, and takes the cross GCC's libraries.
ARM_TARGET = aarch64-linux-gnu
GTEST_SOURCE = /usr/src/googletest/googletest
arm = $(abs_builddir)/unit/aarch64
arm_clang = $(SANITIZER_CXX) --target=$(ARM_TARGET)
arm_flags = -std=c++20 -pthread -Wall -Wextra $(METHANE_WERROR) -I$(root)/src
arm_test_flags = $(arm_flags) -O0 -fno-global-isel -fpch-instantiate-templates \
    -DMETHANE_ASSERTIONS -I$(root)/test -isystem $(GTEST_SOURCE)/include

## These simulate for long in one thread, and depend on nothing of the processor.
arm_omitted = %/algorithms_test.cpp %/heartbeat_test.cpp %/matching_test.cpp \
    %/random_program_test.cpp
arm_sources = test/arm/stand_ins.cpp $(filter-out $(arm_omitted),$(unit_sources))
arm_objects = $(arm_sources:%.cpp=$(arm)/%.o) $(methane_core_folders:%=$(arm)/%.unity.o)

$(arm)/flags.txt: FORCE
	@$(call record,$(arm_clang) $(arm_test_flags))

$(arm)/objects.txt: FORCE
	@$(call record,$(arm_objects))

$(arm)/common.gch: $(arm)/flags.txt
	@printf '#include "%s"\n' base/precompiled.hpp gtest/gtest.h win/window/window.hpp >$(arm)/common
	$(AM_V_GEN)$(arm_clang) $(arm_test_flags) -MMD -MP -x c++-header $(arm)/common -o $@

arm_compile = mkdir -p $(@D) && $(arm_clang) $(arm_test_flags) -include $(arm)/common -MMD -MP \
    -c $< -o $@

$(arm_sources:%.cpp=$(arm)/%.o): $(arm)/%.o: $(root)/%.cpp $(arm)/common.gch
	$(AM_V_GEN)$(arm_compile)

$(methane_core_folders:%=$(arm)/%.unity.o): %.o: %.cpp $(arm)/common.gch
	$(AM_V_GEN)$(arm_compile)

$(methane_core_folders:%=$(arm)/%.unity.cpp): $(arm)/%.unity.cpp: $(methane_src)/%
	@$(call methane_unite,$(filter-out %/reduction.cpp %/nic_distance.cpp,$(wildcard $</*.cpp)))

$(arm)/gtest.o: $(arm)/flags.txt
	$(AM_V_GEN)$(arm_clang) $(arm_test_flags) -w -I$(GTEST_SOURCE) -include src/gtest-all.cc \
	    -c $(GTEST_SOURCE)/src/gtest_main.cc -o $@

## The reductions are optimized as in the product, and each compiler's have a program of their own.
arm_compilers = gcc clang
arm_gcc = $(ARM_TARGET)-g++
arm_reductions = $(arm_compilers:%=$(arm)/reduction-%.o)
arm_programs = $(arm_compilers:%=$(arm)/tests-%)

$(arm_reductions): $(arm)/reduction-%.o: $(root)/src/base/datatype/reduction.cpp $(arm)/flags.txt
	$(AM_V_GEN)$(arm_$*) $(arm_flags) -O2 -MMD -MP -c $< -o $@

$(arm_programs): $(arm)/tests-%: $(arm)/reduction-%.o $(arm_objects) $(arm)/gtest.o \
    $(arm)/objects.txt
	$(AM_V_GEN)$(arm_gcc) -fuse-ld=gold -pthread $(filter %.o,$^) -o $@

-include $(arm)/common.d $(arm_objects:.o=.d) $(arm_reductions:.o=.d)

.PHONY: arm-tests
arm-tests: $(arm_programs)

## Fuzzers, for UNIT_SANITIZER=address. They share the unit tests' objects -------------------------

## The code that reads what others have sent. Its coverage guides them.
fuzz_decoders = src/base src/ch4 src/ch4/am src/ch4/net% src/ch4/p2p src/win% test/fuzz/%
fuzz_coverage_flags = -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp
fuzz_coverage = $(and $(filter address,$(UNIT_SANITIZER)),$(filter $(fuzz_decoders),$1), \
    $(fuzz_coverage_flags))
fuzz_names = $(basename $(notdir $(wildcard $(root)/test/fuzz/*.cpp)))
fuzzers = $(fuzz_names:%=$(unit)/fuzz-%)

$(fuzzers): $(unit)/fuzz-%: $(unit)/test/fuzz/%.o $(core_objects)
	$(AM_V_GEN)$(unit_cxx) $(unit_flags) -fsanitize=fuzzer $(LDFLAGS) $^ -o $@ \
	    $(filter-out -lgtest_main,$(unit_libs))

-include $(fuzz_names:%=$(unit)/test/fuzz/%.d)

## The netmods' conformance suite ------------------------------------------------------------------

## It loads the modules at run time. The shim goes between them and libfabric.
shim_sources = $(wildcard $(root)/test/netmod/ofi_shim*.cpp)
conformance_sources = $(filter-out $(shim_sources),$(wildcard $(root)/test/netmod/*.cpp))
conformance_objects = $(conformance_sources:$(root)/%.cpp=$(unit)/%.o)

$(unit)/conformance: $(conformance_objects) $(root)/test/netmod
	$(AM_V_GEN)$(unit_cxx) $(unit_flags) $(LDFLAGS) $(conformance_objects) -o $@ $(unit_libs)

-include $(conformance_objects:.o=.d)

$(unit)/ofi-shim.so: $(shim_sources) $(wildcard $(root)/test/netmod/*.hpp) $(unit)/flags.txt \
    config.status
	$(AM_V_GEN)$(unit_cxx) $(METHANE_CPPFLAGS_ofi) $(unit_flags) -fPIC -shared $(shim_sources) -o $@ \
	    -Wl,--no-as-needed $(METHANE_LIBS_ofi) $(LDFLAGS) -ldl

.PHONY: unit-tests simulator fuzzers netmod-tests
if HAVE_GTEST
unit-tests: $(unit)/tests
simulator: $(unit)/simulate
fuzzers: $(fuzzers)
netmod-tests: $(unit)/conformance $(if $(filter ofi,$(methane_netmods)),$(unit)/ofi-shim.so)
else
unit-tests simulator fuzzers netmod-tests:
	@echo 'GoogleTest is missing: install libgtest-dev, then configure' >&2; exit 1
endif

check-local: unit-tests
	$(unit)/tests --gtest_brief=1
