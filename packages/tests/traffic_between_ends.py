"""Traffic between the island's customer and the Internet, which only the tunnel can carry."""

from guests import Guest

CUSTOMER = "198.51.100.2"
SERVER = "203.0.113.2"


def wait_for_the_tunnel(world: Guest) -> None:
    """The modem has no route to the customer."""
    world.wait_for(f"ip netns exec internet ping -qc 1 -W 3 {CUSTOMER} >/dev/null")


def check_a_download(server: Guest, client: Guest) -> None:
    """The customer or the Internet's host fetches a megabyte of noise from the other."""
    hosts = {"world": ("internet", SERVER), "island": ("customer", CUSTOMER)}
    (there, address), (here, _) = hosts[server.side], hosts[client.side]
    digest = server.run("mkdir -p www; head -c 1M /dev/urandom | tee www/noise | sha256sum")
    # The server's look-up of its own name would otherwise go out to a name server.
    server.run(f"echo {address} {there} >>/etc/hosts")
    serve = f"timeout 600 python3 -m http.server -d www -b {address}"
    pid = server.run(f"ip netns exec {there} {serve} &>/dev/null & echo $!")
    try:
        server.wait_for(f"ss -N {there} -Hltn | grep -q :8000")
        fetch = f"curl -sS --max-time 400 http://{address}:8000/noise"
        assert client.run(f"ip netns exec {here} {fetch} | sha256sum") == digest
    finally:
        server.run(f"kill {pid}")
