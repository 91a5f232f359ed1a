"""Where a test's ranks are and what carries their messages, as additions to the environment."""

from zlib import crc32

NETMODS = ("ofi", "ucx")
EVERYWHERE = "shm ofi ucx mixed-ofi mixed-ucx"
# Of collectives. test/mpi/generator holds this to the library's own list.
ALGORITHMS = ("aggregated", "chain", "direct", "doubling", "exchange", "grid", "leaders", "rails",
              "tree")

# Both libraries prefer the machine's outside interface. Spawn and ports need this on one node too.
LOOPBACK = {"FI_NET_IFACE": "lo", "FI_TCP_IFACE": "lo", "HYDRA_IFACE": "lo",
            "UCX_NET_DEVICES": "lo", "UCX_TLS": "tcp,self",
            # Debian's libpmix brings hwloc's plug-ins, of which one connects to X displays.
            "HWLOC_PLUGINS_PATH": "/nonexistent"}

FABRICS = {"ofi": ("verbs",), "ucx": ("rc", "ud")}
# With one of these, a job in the guest is not root's, and has this `ulimit -l`.
LOCK_LIMITS = {"user": 64 << 10, "user-2g": 2 << 20, "user-8m": 8 << 10, "user-64k": 64}

SETTINGS = {
    "shm": "",
    **{f"shm-{name}": f"METHANE_NETMOD={name}" for name in NETMODS},
    **{f"mixed-{name}": f"METHANE_NETMOD={name} MPIR_CVAR_NUM_CLIQUES=2" for name in NETMODS},
    **{name: f"METHANE_NETMOD={name} MPIR_CVAR_NOLOCAL=1" for name in NETMODS},
    # These follow a plus sign, and put traffic on the paths that are not the default.
    "no-single-copy": "METHANE_SINGLE_COPY=0",
    "kernel": "METHANE_SHM_BULK_PATH=kernel",
    "pipeline": "METHANE_SHM_BULK_PATH=rings",
    "no-rings": "METHANE_SHM_RINGS=0",
    "one-ring": "METHANE_SHM_RINGS=1",
    "no-eager": "METHANE_UNEXPECTED_LIMIT=0",
    "no-spin": "METHANE_SPIN_US=0",
    "one-vci": "METHANE_VCIS=1",
    "async": "MPIR_CVAR_ASYNC_PROGRESS=1",
    "shm-dir": "METHANE_SHM_DIR=/dev/shm",
    "net-min": "METHANE_NET_BATCH_LIMIT=0 METHANE_NET_EAGER_LIMIT=0 METHANE_NET_FRAMES=2",
    "net-max": "METHANE_NET_BATCH_LIMIT=64K METHANE_NET_EAGER_LIMIT=16M METHANE_NET_FRAMES=1024",
    "messages": "METHANE_RMA_PATH=messages",
    "native": "METHANE_RMA_PATH=native",
    "atomics": "METHANE_RMA_ATOMICITY=network",
    "mpich": "MPIR_CVAR_DEVICE_COLLECTIVES=none",
    **{name: f"METHANE_COLL_ALGORITHM={name}" for name in ALGORITHMS},
    # These move the job into the guest, onto Soft-RoCE. They leave the library no way back to TCP.
    "verbs": "FI_PROVIDER=verbs;ofi_rxm",
    "rc": "UCX_NET_DEVICES=rxe0:1 UCX_TLS=rc,self",
    "ud": "UCX_NET_DEVICES=rxe0:1 UCX_TLS=ud,self",
    **dict.fromkeys(LOCK_LIMITS, ""),
}


def environment(placement):
    """A placement is names with plus signs between them, such as mixed-ofi+native."""
    words = [word for name in placement.split("+") for word in SETTINGS[name].split()]
    return LOOPBACK | dict(word.split("=") for word in words)


def is_in_guest(placement):
    return any(name in fabrics for name in placement.split("+") for fabrics in FABRICS.values())


def lock_limit(placement):
    """In KiB, or None for root."""
    return next(filter(None, map(LOCK_LIMITS.get, placement.split("+"))), None)


def on_fabrics(placement, test):
    """The same placement on each fabric of its netmod. The test's name picks root or the user."""
    fabrics = FABRICS.get(environment(placement).get("METHANE_NETMOD"), ())
    return [f"{placement}+{fabric}" + "+user" * (turn % 2)
            for turn, fabric in enumerate(fabrics, crc32(f"{placement} {test}".encode()))]
