## methane-run, and the module that it has the dynamic linker load.

runexecdir = $(bindir)
runexec_SCRIPTS = $(methane_out)/methane-run
netmodexec_DATA += $(methane_out)/redirect.so

$(methane_out)/methane-run: $(methane_src)/tools/run/methane-run.in config.status
	$(AM_V_GEN)mkdir -p $(@D) && \
	    folder=$$(realpath -ms --relative-to='$(bindir)' '$(netmodexecdir)') && \
	    sed "s|[@]MODULE_FOLDER@|$$folder|" $< >$@

$(methane_out)/redirect.so: $(methane_src)/tools/run/redirect.c
	$(AM_V_GEN)mkdir -p $(@D) && $(CC) -O2 -Wall -Wextra $(METHANE_WERROR) -fPIC -shared $< -o $@ \
	    -Wl,--as-needed -ldl
