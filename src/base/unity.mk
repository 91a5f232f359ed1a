## A unity build: the C++ files of a folder are compiled together, so the compiler reads their headers
## once. That takes a third of the time. No two files of a folder may define the same local name.

## $(call methane_folders,SOURCES)
methane_folders = $(sort $(patsubst %/,%,$(dir $1)))

## $(call methane_unite,SOURCES) writes a target that includes them, or keeps its time if it does.
methane_unite = mkdir -p $(@D) && printf '\#include "%s"\n' $(sort $1) >$@.new && \
    if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

## GCC takes an included file for a header, where a member of a local type would be a mistake.
methane_unity_flags := $(if $(findstring clang,$(shell $(CXX) --version)),,-Wno-subobject-linkage)

## The core is all the C++ but the modules, which are the folders inside ch4/netmod and base/json.
methane_core_folders := $(call methane_folders,$(shell cd $(methane_src) && \
    find base request ch4 coll win ft -name '*.cpp' ! -path 'ch4/netmod/*/*' ! -path 'base/json/*/*'))

## A folder's time changes when a file comes or goes.
.PRECIOUS: $(methane_out)/%.unity.cpp
$(methane_out)/%.unity.cpp: $(methane_src)/%/.
	@$(call methane_unite,$(wildcard $(methane_src)/$*/*.cpp))
