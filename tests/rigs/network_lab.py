"""Three network namespaces: a node, a router that runs real dnsmasq, and a host beyond it."""

import os
import shutil
import subprocess

from rigs.product import wait_until, why_no_namespaces

GATEWAY = "192.0.2.1"
FAR_HOST = "198.51.100.2"
FAR_HOST_V6 = "2001:db8:2::2"
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"

# The stock hook would rewrite the machine's /etc/resolv.conf.
DHCLIENT_HOOK = """#!/bin/sh
[ "$reason" = BOUND ] || exit 0
ip addr replace "$new_ip_address/24" dev "$interface" \\
  valid_lft "$new_dhcp_lease_time" preferred_lft "$new_dhcp_lease_time"
ip route replace default via "$new_routers"
"""


def why_unavailable():
    for program in ("ip", "dnsmasq", "dhclient", "nft", "unshare", "nsenter", "setpriv"):
        if not shutil.which(program, path=PATH):
            return f"{program} is not installed"
    return why_no_namespaces()


class Namespace:
    """Lives as long as a sleeping process does, so nothing is left on the machine."""

    def __init__(self):
        self.holder = subprocess.Popen(["unshare", "-n", "sleep", "3600"])
        self.processes = [self.holder]
        path = f"/proc/{self.holder.pid}/ns/net"
        wait_until(lambda: os.readlink(path) != os.readlink("/proc/self/ns/net"), "a namespace")
        self.enter = ["nsenter", f"--net={path}"]
        self.sh("ip link set lo up")

    def sh(self, script):
        command = [*self.enter, "sh", "-ec", script]
        return subprocess.check_output(command, text=True, env=os.environ | {"PATH": PATH})

    def start(self, script):
        command = [*self.enter, "sh", "-c", f"exec {script} >/dev/null 2>&1"]
        self.processes.append(subprocess.Popen(command, env=os.environ | {"PATH": PATH}))

    def wait_for(self, command, text):
        wait_until(lambda: text in self.sh(command), f"'{text}' from {command}", 40)

    def close(self):
        for process in reversed(self.processes):
            process.kill()
            process.wait()


class Lab:
    def __init__(self, folder):
        self.folder = folder
        (folder / "var/dhcp").mkdir(parents=True)
        (folder / "resolv.conf").write_text(f"nameserver {GATEWAY}\noptions timeout:1 attempts:1\n")
        self.node, self.router, self.far = Namespace(), Namespace(), Namespace()
        for namespace in (self.node, self.router, self.far):
            namespace.sh("echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad")
        self.router.sh(f"""
            ip link add lan type veth peer name eth0 netns {self.node.holder.pid}
            ip link add wan type veth peer name eth0 netns {self.far.holder.pid}
            ip addr add {GATEWAY}/24 dev lan; ip addr add 2001:db8:1::1/64 dev lan
            ip addr add 198.51.100.1/24 dev wan; ip addr add 2001:db8:2::1/64 dev wan
            echo 1 > /proc/sys/net/ipv4/ip_forward
            echo 1 > /proc/sys/net/ipv6/conf/all/forwarding
            ip link set lan up; ip link set wan up""")
        self.far.sh(f"""
            ip addr add {FAR_HOST}/24 dev eth0; ip addr add {FAR_HOST_V6}/64 dev eth0
            ip link set eth0 up
            ip route add default via 198.51.100.1; ip route add default via 2001:db8:2::1""")
        self.node.sh("ip link set eth0 up")
        self.node.wait_for("ip link show eth0", "state UP")
        self.node.wait_for("ip -6 addr show eth0", "fe80:")
        self.router.wait_for("ip -6 addr show lan", "fe80:")
        self.router.wait_for("ip -6 addr show wan", "fe80:")

    def serve(self):
        """Starts DHCP, DNS for far.test, and router advertisements, which give a SLAAC address."""
        self.router.start(
            "dnsmasq -d -C /dev/null -i lan --no-ping --leasefile-ro --no-resolv --no-hosts"
            f" --local=/test/ --host-record=far.test,{FAR_HOST},{FAR_HOST_V6}"
            " --dhcp-range=192.0.2.50,192.0.2.99,10m"
            " --enable-ra --dhcp-range=2001:db8:1::,ra-only,64,10m"
        )
        self.router.wait_for("cat /proc/net/udp", ":0043")
        self.node.sh("ip link set eth0 down; ip link set eth0 up")  # to solicit an advertisement
        self.node.wait_for("ip -6 addr show eth0", "2001:db8:1:")

    def serve_and_lease(self, lifetimes=True):
        """Also runs dhclient. Without `lifetimes`, only its lease file shows the lease."""
        self.serve()
        hook = self.folder / "hook"
        script = (
            DHCLIENT_HOOK if lifetimes else DHCLIENT_HOOK.replace("$new_dhcp_lease_time", "forever")
        )
        hook.write_text(script.replace("\n", f'\nPATH="{PATH}"\n', 1))
        hook.chmod(0o755)
        leases = self.folder / "var/dhcp/dhclient.eth0.leases"
        leases.touch()
        self.node.start(f"dhclient -d -cf /dev/null -sf {hook} -lf {leases} --no-pid eth0")
        self.node.wait_for("ip route", "default")
        wait_until(lambda: "expire" in leases.read_text(), "the lease file")

    @property
    def on_node(self):
        """A prefix for commands, which hides this machine's resolver and lease files too."""
        mounts = (
            f"mount --bind {self.folder}/resolv.conf /etc/resolv.conf;"
            f" mount --bind {self.folder}/var /var/lib; mount -t tmpfs none /run"
        )
        return [*self.node.enter, "unshare", "-m", "sh", "-ec", mounts + '; exec "$@"', "-"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for namespace in (self.node, self.router, self.far):
            namespace.close()
