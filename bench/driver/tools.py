"""Each network library's own ping-pong, which is the floor for the netmod that is built on it."""

import os
import re
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from libraries import APT, LOOPBACK, Unavailable, call

TIME_LIMIT = ["timeout", "--kill-after=5", "30"]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    """Asks the kernel, since a server would take a trial connection for its client."""
    return bool(re.search(f":{port:04X} 0+:0000 0A ", Path("/proc/net/tcp").read_text()))


@dataclass(frozen=True)
class Tool:
    package: str
    command: str
    server: str  # Further arguments.
    client: str
    figure: str  # Finds the microseconds one way in the client's output.

    def install(self) -> None:
        if not shutil.which(self.command.split()[0]):
            call([*APT, "update"])
            call([*APT, "install", "--yes", self.package])

    def ping_pong(self, size: int, seconds: float) -> float:
        port = free_port()
        count = max(20, int(seconds / (20e-6 + size * 1e-9)))  # A guess at the round trip.

        def start(arguments: str) -> "subprocess.Popen[str]":
            line = f"{self.command} {arguments}".format(size=size, count=count, port=port)
            return subprocess.Popen(
                [*TIME_LIMIT, *line.split()], env=os.environ | LOOPBACK | {"UCX_TLS": "tcp,self"},
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

        with start(self.server) as server:
            while not is_listening(port):
                if server.poll() is not None:
                    raise Unavailable(server.communicate()[0])
                time.sleep(0.01)
            output = start(self.client).communicate()[0]
            server.terminate()
        if found := re.search(self.figure, output, re.MULTILINE):
            return float(found[1])
        raise Unavailable(output)


TOOLS = {
    "ofi": Tool("libfabric-bin", "fi_pingpong -p tcp -e rdm -S {size} -I {count}",
                server="-B {port}", client="-P {port} 127.0.0.1",
                figure=r"([\d.]+) +[\d.]+ *$"),
    "ucx": Tool("ucx-utils", "ucx_perftest -p {port}",
                server="", client="127.0.0.1 -t tag_lat -s {size} -n {count} -w 20 -f -v",
                figure=r"^ *\d+,[\d.]+,[\d.]+,([\d.]+),"),
}
