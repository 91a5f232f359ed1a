"""Where a test's ranks are and what carries their messages, as additions to the environment."""

# Both libraries prefer the machine's outside interface. Spawn and ports need this on one node too.
LOOPBACK = {
    "FI_NET_IFACE": "lo",
    "FI_TCP_IFACE": "lo",
    "HYDRA_IFACE": "lo",
    "UCX_NET_DEVICES": "lo",
    "UCX_TLS": "tcp,self",
}

NETMODS = ("ofi", "ucx")

# Puts windows on the netmod's own put, get and atomics, which over TCP are not the default.
NATIVE = {"METHANE_RMA_PATH": "native", "METHANE_RMA_ATOMICITY": "network"}

PLACEMENTS = {
    "shm": LOOPBACK,
    **{netmod: LOOPBACK | {"METHANE_NETMOD": netmod, "MPIR_CVAR_NOLOCAL": "1"}
       for netmod in NETMODS},
    **{f"mixed-{netmod}": LOOPBACK | {"METHANE_NETMOD": netmod, "MPIR_CVAR_NUM_CLIQUES": "2"}
       for netmod in NETMODS},
}
