"""make install and uninstall, and that build systems find the installation."""

from pytest import fixture

from harness.jobs import TRACED, check_loaded, on_methane
from harness.shell import Shell


@fixture(scope="module")
def destdir(request, tmp_path_factory):
    sh = Shell(request, tmp_path_factory.mktemp("destdir"), {})
    sh("touch before")
    sh.make(f"install DESTDIR={sh.folder}/stage")
    return sh.folder / "stage"


def test_found_by_cmake(sh):
    sh("cmake -S $here -B . -DMPI_HOME=$prefix; cmake --build .")
    sh("grep -xF MPIEXEC_EXECUTABLE:FILEPATH=$bin/mpiexec CMakeCache.txt")
    for language in ("c", "cxx", "fortran"):
        on_methane(sh, f"$bin/mpiexec -n 4 ./sum-{language}")


def test_found_by_pkg_config(sh):
    sh("PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs mpich | "
       "xargs cc $here/sum.c -o sum")
    on_methane(sh, "$bin/mpiexec -n 4 ./sum")


def test_installs_only_into_destdir(sh, destdir):
    assert not sh(f"find $prefix -newer {destdir}/../before").out
    assert not sh(f'find {destdir} ! -type d ! -path "{destdir}$prefix/*" -o -xtype l').out
    sh(f"grep -rlF {destdir} {destdir}", statuses=[1])
    sh(f"cd {destdir}$prefix; ls bin/{{methane-check,methane-run,mpicc,mpiexec,mpif90}} "
       "include/mpi.h lib/libmpich.so.12")


def test_runs_without_its_trees(sh, destdir, home):
    """With every netmod, since those are files that the library has to find."""
    netmods = [path.stem[len("netmod-"):] for path in destdir.glob("**/methane/netmod-*.so")]
    jobs = ["mpiexec -n 4 ./sum-c", "methane-run -n 4 ./sum-fortran",
            *(f"MPIR_CVAR_NOLOCAL=1 METHANE_NETMOD={it} mpiexec -n 4 ./sum-c" for it in netmods)]
    sh.write("commands", "\n".join([
        f"test ! -e {sh.names['root']}/src", f"test ! -e {sh.build}/mpich",
        f"PATH={sh.prefix}/bin:$PATH", "mpicc sum.c -o sum-c", "mpif90 sum.f90 -o sum-fortran",
        *jobs]))
    sh(f"cp $here/sum.{{c,f90}} .; cp -a {destdir}$prefix {home}/prefix")
    lines = sh(f"$here/as-user --installed {home}/prefix sh -ex commands").out.splitlines()
    assert lines.count("sum 6 on Methane") == len(jobs)


def test_works_after_a_move(sh, destdir):
    """The first installation stays where it was, and nothing may come from there."""
    moved = sh.names["moved"] = sh.folder / "else/where"
    sh(f"mkdir else links; cp -al {destdir}$prefix $moved; ln -s $moved/bin/mpicc links")
    for command in ("links/mpicc -show", "$moved/bin/mpic++ -show", "$moved/bin/mpif77 -show",
                    "PKG_CONFIG_PATH=$moved/lib/pkgconfig pkg-config --cflags --libs mpich"):
        flags = sh(command).out
        assert f"-I{moved}/" in flags and f"{sh.prefix}/" not in flags
    paths = sh("find $moved/{bin,lib} -type f | xargs readelf -d 2>/dev/null | grep PATH || true")
    assert "$ORIGIN" in paths.out and str(sh.prefix) not in paths.out
    assert not [*moved.glob("lib/*.la")]

    sh("links/mpicc $here/sum.c -o sum-c; $moved/bin/mpifort $here/sum.f90 -o sum-fortran")
    sh("$moved/bin/mpicxx -xc++ $here/sum.c -Wl,--no-as-needed -o sum-cxx")
    netmods = [path.stem[len("netmod-"):] for path in moved.glob("lib/methane/netmod-*.so")]
    for job in ("mpiexec -n 4 ./sum-cxx", "methane-run -n 4 ./sum-fortran",
                *(f"mpiexec -genv MPIR_CVAR_NOLOCAL=1 -genv METHANE_NETMOD={netmod} -n 4 ./sum-c"
                  for netmod in netmods)):
        sh(f"{TRACED} $moved/bin/{job}", says="sum 6 on Methane")
        check_loaded(sh.folder, moved, 4)
    sh(f"{TRACED} $moved/bin/methane-check --json", statuses=[2], says='"one_node"')
    check_loaded(sh.folder, moved, 1)
    sh(f"{TRACED} $moved/bin/mpichversion", says="methane:")
    check_loaded(sh.folder, moved, 1)
    for netmod in netmods:
        sh("LD_DEBUG=files $moved/bin/methane-info netmods", says=f"{moved}/.*netmod-{netmod}.so")

    sh("mkdir -p $moved/etc; echo '-genv SITE here' >$moved/etc/mpiexec.hydra.conf")
    sh("$moved/bin/mpiexec sh -c 'echo $SITE; readlink /proc/$PPID/exe'", HOME=str(sh.folder),
       says=rf"\Ahere\n{moved}/bin/hydra_pmi_proxy\n\Z")


def test_lone_copy_of_a_wrapper(sh, destdir):
    sh(f"cp {destdir}$prefix/bin/mpicc .")
    assert f"-I{sh.prefix}/include " in sh("./mpicc -show").out


def test_modulefile_after_a_move(sh, destdir):
    moved = sh.names["moved"] = sh.folder / "moved"
    sh(f"cp -al {destdir}$prefix $moved; mkdir -p site/methane")
    sh("ln -s $moved/share/modulefiles/methane/* site/methane")
    for folder in ("$moved/share/modulefiles", "$PWD/site"):
        found = sh(f"""eval "$(MODULEPATH={folder} modulecmd bash load methane)"
            command -v mpicc; realpath $(pkg-config --variable=libdir mpich)
            echo $MPI_HOME ${{LD_LIBRARY_PATH%%:*}} ${{MANPATH%%:*}}""").out.split()
        assert found == [str(moved / it) for it in ("bin/mpicc", "lib", ".", "lib", "share/man")]


def test_has_the_manual_and_the_licence(sh, destdir):
    sh(f"""cd {destdir}$prefix/share/doc/methane
        diff --recursive --exclude='*~' $root/docs docs; cmp $root/README.md README.md
        cmp $build/mpich/src/COPYRIGHT COPYRIGHT.mpich""")


def test_uninstall_removes_its_own_files_and_no_others(sh, destdir):
    foreign = "stage$prefix/{bin/other,share/man/man3/other.3}"
    sh(f"cp -al {destdir} stage; touch {foreign}")
    sh.make("uninstall DESTDIR=$PWD/stage")
    sh(f"rm {foreign}; ls $bin/mpicc")
    assert not sh("find stage ! -type d").out
