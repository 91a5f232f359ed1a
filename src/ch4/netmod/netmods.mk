## Builds each netmod's folder into a module, and the code that calls json-c into another. Both
## Methane's makefile and MPICH's include this file, after they set methane_src and methane_out.

methane_comma = ,
methane_netmods = $(subst $(methane_comma), ,$(METHANE_NETMODS))
methane_modules = $(methane_netmods:%=$(methane_out)/netmod-%.so) \
    $(if $(methane_has_json),$(methane_out)/json.so)

methane_has_json := $(shell $(CXX) $(METHANE_CORE_CPPFLAGS) -E -include json-c/json_c_version.h \
    -x c++ /dev/null >/dev/null 2>&1 && echo yes)

## $(call methane_module_objects,NETMOD)
methane_module_objects = $(patsubst %,$(methane_out)/modules/%.unity.o, \
    $(call methane_folders,$(shell cd $(methane_src)/ch4/netmod && find $1 -name '*.cpp')))

methane_module_flags = -std=c++20 -O2 -g -pthread -fPIC -fvisibility=hidden \
    -fvisibility-inlines-hidden -Wall -Wextra $(METHANE_WERROR) -I$(methane_src) \
    $(METHANE_CORE_CPPFLAGS) $(methane_unity_flags) $(CXXFLAGS)

## Like libmpi, a module holds a hidden copy of the C++ library where there is a static one.
methane_module_ldflags = -shared -Wl,-z,defs -Wl,--gc-sections -Wl,--as-needed \
    -Wl,--version-script=$(methane_src)/ch4/netmod/exports.map \
    $(if $(wildcard $(shell $(CXX) -print-file-name=libstdc++.a)),-static-libstdc++)

## $(call methane_precompile,FLAGS) makes NAME.gch, for `-include NAME`. NAME itself serves a
## compiler that cannot use the result.
methane_precompile = mkdir -p $(@D) && cp $< $(@:.gch=) && \
    $(CXX) $1 -x c++-header $(@:.gch=) -o $@

$(methane_out)/module.gch: $(methane_src)/base/precompiled.hpp config.status
	$(AM_V_GEN)$(call methane_precompile,$(methane_module_flags))

$(methane_out)/modules/%.unity.o: $(methane_out)/ch4/netmod/%.unity.cpp $(methane_out)/module.gch
	@mkdir -p $(@D)
	$(AM_V_GEN)$(CXX) $(METHANE_CPPFLAGS_$(firstword $(subst /, ,$*))) $(methane_module_flags) \
	    -include $(methane_out)/module -MMD -MP -c $< -o $@

## A folder's time changes when a file leaves it, and then the module must be linked again.
$(foreach netmod,$(methane_netmods),$(eval $(methane_out)/netmod-$(netmod).so: \
    $(call methane_module_objects,$(netmod)) $(shell find $(methane_src)/ch4/netmod/$(netmod) -type d)))

$(methane_out)/netmod-%.so: $(methane_src)/ch4/netmod/exports.map
	$(AM_V_GEN)$(CXX) $(methane_module_flags) $(methane_module_ldflags) $(filter %.o,$^) -o $@ \
	    $(METHANE_LIBS_$*) $(LDFLAGS) -ldl

$(methane_out)/json.so: $(addprefix $(methane_src)/, \
    base/json/json_c/module.cpp base/json/module.hpp ch4/netmod/exports.map) $(methane_out)/module.gch
	$(AM_V_GEN)$(CXX) $(methane_module_flags) $(methane_module_ldflags) \
	    -include $(methane_out)/module $< -o $@ $(LDFLAGS) -ljson-c

-include $(foreach netmod,$(methane_netmods), \
    $(patsubst %.o,%.d,$(call methane_module_objects,$(netmod))))
