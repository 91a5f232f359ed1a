"""Gives the calls of calls.txt to the generators of the Fortran bindings, MPICH's and ours."""

from importlib import import_module

from table import HERE, Entry


def load_added() -> list[Entry]:
    """The calls that work in Fortran. MPICH's loader must have read MPICH's own already."""
    calls = import_module("local_python").MPI_API_Global.FUNCS
    loader = import_module("local_python.mpi_api")
    loader.load_mpi_mapping(HERE / "kinds.txt")
    loader.load_mpi_api(HERE / "calls.txt", "methane")
    # In C, the large-count form of this call is an entry of its own.
    calls["mpi_status_set_elements"]["parameters"][-1]["kind"] = "POLYXFER_NUM_ELEM"
    # MPICH takes this integer for a logical that is only written.
    calls["mpix_comm_agree"]["parameters"][-1].update(kind="MATH", param_direction="inout")
    return [call for call in calls.values() if call.get("dir") == "methane"
            and "Fortran" not in call.get("skip", "") and "unsupported" not in call]
