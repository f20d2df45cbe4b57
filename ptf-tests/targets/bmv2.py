"""The PTF platform for BMv2. It needs a network namespace of its own, and makes its ports there.

The cases know a target only by the methods of Target, which they find as config["target"].
"""

from contextlib import ExitStack
from pathlib import Path

from pyroute2 import IPRoute

from burette.devices.p4.client import SwitchClient
from burette.devices.p4.pipeline import compile_pipeline
from burette.testbed.bmv2 import running_bmv2

PORTS = (1, 2, 3, 126)
SOURCE = Path(__file__).parents[2] / "p4src/v1model/titrator.p4"


class Target:
    def __init__(self):
        self._pipeline = compile_pipeline(SOURCE)
        self._switch, self._client = ExitStack(), ExitStack()
        self._grpc_port = 9559

    def start_switch(self, same_address=False):
        """Starts a switch that knows nothing."""
        # gRPC remembers for a while that an address was dead.
        self._grpc_port += not same_address
        interfaces = {port: f"switch{port}" for port in PORTS}
        switch = running_bmv2(interfaces, f"127.0.0.1:{self._grpc_port}")
        self._address = self._switch.enter_context(switch)

    def stop_switch(self):
        self._switch.close()

    def start_client(self):
        """Returns an object with apply(links) and counters()."""
        return self._client.enter_context(SwitchClient(self._address, self._pipeline))

    def stop_client(self):
        self._client.close()


def platform_config_update(config):
    # Or the kernel would send frames of its own through the switch.
    for setting in Path("/proc/sys/net").glob("ipv6/conf/default/disable_ipv6"):
        setting.write_text("1")
    with IPRoute() as routes:
        for port in PORTS:
            routes.link("add", kind="veth", ifname=f"switch{port}", peer=f"ptf{port}")
            for name in (f"switch{port}", f"ptf{port}"):
                routes.link("set", ifname=name, state="up")
    config["port_map"] = {(0, port): f"ptf{port}" for port in PORTS}
    config["target"] = Target()
