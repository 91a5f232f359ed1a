## Builds MPICH with Methane as its device, the way a site would by hand: unpack, run
## maint/add-to-mpich, configure, make. The device's own rules are in src/adi/Makefile.mk.
## Targets have absolute paths, so that VPATH never finds those of another build.

EXTRA_DIST = autogen.sh bench docs examples maint src test

## $(call record,TEXT) writes TEXT to the target, and keeps its time if it holds TEXT already.
record = mkdir -p $(@D); text='$(subst ','\'',$1)'; \
    { [ -f $@ ] && [ "$$text" = "$$(cat $@)" ]; } || printf '%s\n' "$$text" >$@

.PHONY: FORCE
FORCE:

## MPICH ------------------------------------------------------------------------------------------

mpich = $(abs_builddir)/mpich
make_mpich = $(MAKE) -C $(mpich)/obj --no-print-directory METHANE_WERROR=$(METHANE_WERROR)

## The device moves host memory only, and a library found by chance would slow every start.
## Flags are configure's, not make's: a one-off `make CXXFLAGS=...` must not start MPICH afresh.
mpich_options = --with-device=methane --disable-static \
    --enable-fortran=all --enable-cxx --enable-romio --with-pm=hydra \
    --without-cuda --without-hip --without-ze --without-hcoll \
    --prefix='$(prefix)' --exec-prefix='$(exec_prefix)' --bindir='$(bindir)' \
    --libdir='$(libdir)' --includedir='$(includedir)' --sysconfdir='$(sysconfdir)' \
    --datarootdir='$(datarootdir)' --mandir='$(mandir)' --docdir='$(docdir)' \
    CC='@CC@' CXX='@CXX@' FC='@FC@' CPPFLAGS='@CPPFLAGS@' LDFLAGS='@LDFLAGS@' \
    MPICHLIB_CFLAGS='@CFLAGS@' MPICHLIB_CXXFLAGS='@CXXFLAGS@' \
    MPICHLIB_FFLAGS='@FCFLAGS@' MPICHLIB_FCFLAGS='@FCFLAGS@'

$(mpich)/source.txt: FORCE
	@$(call record,$(MPICH_SRC))

$(mpich)/options.txt: FORCE
	@$(call record,$(mpich_options))

$(mpich)/unpacked.stamp: $(mpich)/source.txt
	rm -rf $(mpich)/src
	$(srcdir)/maint/get-mpich $(mpich)/src $(MPICH_SRC)
	@touch $@

$(mpich)/added.stamp: $(mpich)/unpacked.stamp
	$(srcdir)/maint/add-to-mpich $(mpich)/src
	@touch $@

## --no-recursion skips MPICH's test suite, which maint/mpich-suite configures when it is needed.
$(mpich)/configured.stamp: $(mpich)/added.stamp $(mpich)/options.txt
	rm -rf $(mpich)/obj
	mkdir $(mpich)/obj
	cd $(mpich)/obj && $(mpich)/src/configure --no-recursion $(mpich_options)
	@touch $@

.PHONY: mpich-source mpich-configure mpich-build device install-lib
mpich-source: $(mpich)/added.stamp
mpich-configure: $(mpich)/configured.stamp

mpich-build: mpich-configure
	+$(make_mpich) all

## Automake makes `check` depend on `all`, but the unit tests need no MPICH.
all-local: $(if $(filter-out check,$(or $(MAKECMDGOALS),all)),mpich-build)

## Debian renames MPICH's libraries. Programs built there find ours under the same names.
debian_aliases = mpi:mpich mpifort:mpichfort mpicxx:mpichcxx

install-exec-local: mpich-configure
	+$(make_mpich) install
	for pair in $(debian_aliases); do \
	    ln -sf lib$${pair%:*}.so.12 '$(DESTDIR)$(libdir)'/lib$${pair#*:}.so.12 || exit; \
	done

uninstall-local:
	+$(make_mpich) uninstall
	for pair in $(debian_aliases); do rm -f '$(DESTDIR)$(libdir)'/lib$${pair#*:}.so.12; done

## Shortcuts for work on the device, after one full `make install`.
device_objects = src/mpid/methane/objects

device: mpich-configure
	+$(make_mpich) methane-objects

install-lib: mpich-configure
	+$(make_mpich) $(device_objects)/libmpi.la
	$(INSTALL_PROGRAM) $(mpich)/obj/$(device_objects)/.libs/libmpi.so.12.*.* '$(DESTDIR)$(libdir)'

## Unit tests: the core and GoogleTest in one program, with no MPICH -------------------------------

unit = $(abs_builddir)/unit
root := $(realpath $(srcdir))
unit_sources := $(sort $(shell cd $(root) && \
    find src/base src/request src/ch4 test/unit -name '*.cpp'))
unit_objects = $(unit_sources:%.cpp=$(unit)/%.o)
unit_flags = -std=c++20 -O1 -g -pthread -Wall -Wextra $(METHANE_WERROR) -D_GLIBCXX_ASSERTIONS \
    -I$(root)/src $(CPPFLAGS) $(CXXFLAGS) $(UNIT_FLAGS)

$(unit)/flags.txt: FORCE
	@$(call record,$(CXX) $(unit_flags))

$(unit)/objects.txt: FORCE
	@$(call record,$(unit_objects))

$(unit)/%.o: $(root)/%.cpp $(unit)/flags.txt
	@mkdir -p $(@D)
	$(AM_V_GEN)$(CXX) $(unit_flags) -MMD -MP -c $< -o $@

$(unit)/tests: $(unit_objects) $(unit)/objects.txt
	$(AM_V_GEN)$(CXX) $(unit_flags) $(LDFLAGS) $(unit_objects) -o $@ \
	    -lgmock -lgtest_main -lgtest -lhwloc

-include $(unit_objects:.o=.d)

.PHONY: unit-tests
if HAVE_GTEST
unit-tests: $(unit)/tests
else
unit-tests:
	@echo 'GoogleTest is missing: install libgtest-dev and libgmock-dev, then configure' >&2; exit 1
endif

check-local: unit-tests
	$(unit)/tests --gtest_brief=1

clean-local:
	rm -rf $(unit) $(mpich)/obj $(mpich)/configured.stamp

distclean-local:
	rm -rf $(mpich)
