"""Traffic with the network's thresholds at the ends of their ranges."""

from cases import Case

ENDS = {
    "net-least": {"METHANE_NET_BATCH_LIMIT": "0", "METHANE_NET_EAGER_LIMIT": "0",
                  "METHANE_NET_FRAMES": "2"},
    "net-most": {"METHANE_NET_BATCH_LIMIT": "64K", "METHANE_NET_EAGER_LIMIT": "16M",
                 "METHANE_NET_FRAMES": "1024"},
}

CASES = [Case("random 1 20", ranks=3, label=label, placement=netmod, environment=settings)
         for label, settings in ENDS.items() for netmod in ("ofi", "ucx")]
