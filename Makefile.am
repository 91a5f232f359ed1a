## Builds MPICH with Methane as its device, the way a site would by hand: unpack, run
## maint/add-to-mpich, configure, make. The device's own rules are in src/adi/Makefile.mk.
## Targets have absolute paths, so that VPATH never finds those of another build.

EXTRA_DIST = .ci .clang-format .clang-tidy CHANGELOG.md README.md autogen.sh pytest.ini

## In EXTRA_DIST, a folder would bring along its namesake in the build folder.
dist-hook:
	tar -C $(srcdir) -c --exclude=__pycache__ --exclude='*~' \
	    bench docs examples maint patches src test | tar -C $(distdir) -x

## $(call record,TEXT) writes TEXT to the target, and keeps its time if it holds TEXT already.
record = mkdir -p $(@D); text='$(subst ','\'',$1)'; \
    { [ -f $@ ] && [ "$$text" = "$$(cat $@)" ]; } || printf '%s\n' "$$text" >$@

.PHONY: FORCE
FORCE:

## MPICH ------------------------------------------------------------------------------------------

mpich = $(abs_builddir)/mpich
make_mpich = $(MAKE) -C $(mpich)/obj --no-print-directory METHANE_WERROR=$(METHANE_WERROR)

## The device moves host memory only, and a library found by chance would slow every start.
## Valgrind's marks in MPICH's pools cost each request 40 instructions.
## Flags are configure's, not make's: a one-off `make CXXFLAGS=...` must not start MPICH afresh.
mpich_options = $(METHANE_DEVICE_OPTIONS) --disable-static$(if $(FILE_SYSTEMS), \
    --with-file-system=ufs+nfs$(FILE_SYSTEMS)) \
    --enable-fortran=all --enable-cxx --enable-romio --with-pm=hydra \
    --without-cuda --without-hip --without-ze --without-hcoll --without-valgrind \
    --prefix='$(prefix)' --exec-prefix='$(exec_prefix)' --bindir='$(bindir)' \
    --libdir='$(libdir)' --includedir='$(includedir)' --sysconfdir='$(sysconfdir)' \
    --datarootdir='$(datarootdir)' --mandir='$(mandir)' --docdir='$(docdir)' \
    CC='@CC@' CXX='@CXX@' FC='@FC@' CPPFLAGS='@CPPFLAGS@' LDFLAGS='@LDFLAGS@' \
    MPICHLIB_CFLAGS='@CFLAGS@' MPICHLIB_CXXFLAGS='@CXXFLAGS@' \
    MPICHLIB_FFLAGS='@FCFLAGS@' MPICHLIB_FCFLAGS='@FCFLAGS@'$(if $(MPICH_OPTIONS), $(MPICH_OPTIONS))

$(mpich)/source.txt: FORCE
	@$(call record,$(MPICH_SRC))

$(mpich)/options.txt: FORCE
	@$(call record,$(mpich_options))

$(mpich)/unpacked.stamp: $(mpich)/source.txt maint/add-to-mpich
	rm -rf $(mpich)/src $(mpich)/original
	$(srcdir)/maint/get-mpich $(mpich)/src '$(MPICH_SRC)'
	@touch $@

$(mpich)/added.stamp: $(mpich)/unpacked.stamp src/adi/subconfigure.m4 src/ch4/netmod/netmods.m4 \
    src/base/pmix/pmix.m4
	$(srcdir)/maint/add-to-mpich $(mpich)/src
	@touch $@

## A new patch needs only a few files compiled again. The folder's time tells of one that has gone.
$(mpich)/patched.stamp: $(mpich)/added.stamp $(srcdir)/patches $(wildcard $(srcdir)/patches/*.patch)
	$(srcdir)/maint/patch-mpich $(mpich)/src
	@touch $@

## --no-recursion skips MPICH's test suite, which test/mpich configures when it is needed.
$(mpich)/configured.stamp: $(mpich)/added.stamp $(mpich)/options.txt | $(mpich)/patched.stamp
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

## libtool's own files hold absolute paths, and no program needs them to link a shared library.
libtool_files = $$(find $(mpich)/obj/lib -maxdepth 1 -name '*.la')

install-exec-local: mpich-configure
	+$(make_mpich) install
	for file in $(libtool_files); do rm -f '$(DESTDIR)$(libdir)'/$${file##*/}; done
	$(srcdir)/maint/make-relocatable --destdir='$(DESTDIR)' --prefix='$(prefix)' \
	    --bindir='$(bindir)' --libdir='$(libdir)' --mandir='$(mandir)' --modulefile='$(modulefile)'
	cd '$(DESTDIR)$(libdir)' && for pair in $(debian_aliases); do \
	    [ ! -e lib$${pair%:*}.so.12 ] || ln -sf lib$${pair%:*}.so.12 lib$${pair#*:}.so.12 || exit; \
	done

modulefile = $(datadir)/modulefiles/methane/$(PACKAGE_VERSION)

## The pages keep their places, since they link to each other.
manual = README.md CHANGELOG.md $(shell cd $(srcdir) && echo docs/*.md docs/plots/*)

## libmpi holds MPICH's copy of json-c.
install-data-local: $(mpich)/unpacked.stamp
	$(MKDIR_P) '$(DESTDIR)$(docdir)/docs/plots'
	for page in $(manual); do $(INSTALL_DATA) $(srcdir)/$$page '$(DESTDIR)$(docdir)'/$$page || exit; done
	$(INSTALL_DATA) $(mpich)/src/COPYRIGHT '$(DESTDIR)$(docdir)/COPYRIGHT.mpich'
	$(INSTALL_DATA) $(mpich)/src/modules/json-c/COPYING '$(DESTDIR)$(docdir)/COPYRIGHT.json-c'

## $(call uninstall_copy,FOLDER,DESTINATION) removes the files that have a namesake in FOLDER.
uninstall_copy = [ ! -d '$(DESTDIR)$2' ] || \
    (cd $(mpich)/src/$1 && find . -type f -print0) | (cd '$(DESTDIR)$2' && xargs -0 rm -f)

## MPICH's own rule leaves its manuals behind, and without libtool's files also its libraries.
uninstall-local:
	+$(make_mpich) uninstall
	for file in $(libtool_files); do \
	    . $$file && for name in $$library_names $$old_library; do \
	        rm -f '$(DESTDIR)$(libdir)'/$$name; \
	    done; \
	done
	for pair in $(debian_aliases); do rm -f '$(DESTDIR)$(libdir)'/lib$${pair#*:}.so.12; done
	$(call uninstall_copy,man,$(mandir))
	$(call uninstall_copy,www,$(docdir))
	for file in install.pdf logging.pdf user.pdf COPYRIGHT.mpich COPYRIGHT.json-c $(manual); do \
	    rm -f '$(DESTDIR)$(docdir)'/$$file; \
	done
	rm -f '$(DESTDIR)$(modulefile)'
	for folder in '$(DESTDIR)$(docdir)' '$(DESTDIR)$(libdir)/methane' \
	    '$(DESTDIR)$(dir $(modulefile))'; do \
	    [ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; \
	done

## Shortcuts for work on the device, after one full `make install`.
device_objects = src/mpid/methane/objects

device: mpich-configure
	+$(make_mpich) methane-objects

## ROMIO has a makefile of its own.
install-lib: mpich-configure
	+$(make_mpich) -C src/mpi/romio all-am
	cd $(mpich)/obj && if [ src/mpi/romio/libromio.la -nt $(device_objects)/libmpi.la ]; then \
	    rm -f $(device_objects)/libmpi.la; \
	fi
	+$(make_mpich) $(device_objects)/libmpi.la install-netmodexecDATA install-toolexecSCRIPTS \
	    install-sitecheckexecSCRIPTS
	$(INSTALL_PROGRAM) $(mpich)/obj/$(device_objects)/.libs/libmpi.so.12.*.* '$(DESTDIR)$(libdir)'

## The modules alone, with no MPICH ---------------------------------------------------------------

root := $(realpath $(srcdir))
methane_src = $(root)/src
methane_out = $(abs_builddir)/netmods
METHANE_CORE_CPPFLAGS = $(CPPFLAGS)

include $(top_srcdir)/src/base/unity.mk
include $(top_srcdir)/src/ch4/netmod/netmods.mk

.PHONY: modules
modules: $(methane_modules)

include $(top_srcdir)/test/unit/rules.mk

clean-local:
	rm -rf $(unit) $(methane_out) $(mpich)/obj $(mpich)/configured.stamp

distclean-local:
	rm -rf $(mpich)
