## methane-why holds the few parts of the core that it needs, and nothing of MPICH.

toolexec_SCRIPTS += $(methane_out)/methane-why
methane_why_objects = $(patsubst %,$(methane_out)/%.unity.lo,tools/why base base/platform) \
    $(patsubst %,$(methane_out)/%.cpp.lo, \
        $(addprefix ch4/diag/inquiry/,collector grouping process shape status stream) \
        ch4/config/build ch4/failure/ip_address ch4/shm/posix/segment)

$(methane_out)/methane-why: $(methane_why_objects)
	$(AM_V_CCLD)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CC) -pthread $(LDFLAGS) $^ -o $@ \
	    $(METHANE_CXX_LIBS) -lm

-include $(methane_why_objects:.lo=.d)
