"""Two QEMU guests with Soft-RoCE, on one cable that touches no network of this machine's."""

import shutil
import socket
import subprocess
from pathlib import Path

from rigs import guest
from rigs.network_lab import PATH
from rigs.product import ASSAY

MODULES = "virtio_pci virtio_net crc32_generic rdma_rxe sch_netem".split()
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /tmp; cd /tmp
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
for module in /modules/*; do insmod $module; done
hostname g$me; ip addr add 192.0.2.$me/24 dev eth0; ip link set eth0 mtu 4200 up
# Unshaped, the receiver's one emulated CPU can spend all its time on packets, and starve assay.
/bin/tc qdisc add dev eth0 root netem rate 30mbit
rdma link add rxe0 type rxe netdev eth0
printf 'g1 192.0.2.1\\ng2 192.0.2.2\\n' > hosts; export ASSAY_FABRIC_KEY=the-guests-key
stty -echo -onlcr; echo "== 0"
while read -r line; do sh -c "$line" </dev/null 2>/dev/null; echo "== $?"; done
"""


def programs():
    return [shutil.which(name, path=PATH) for name in ("rdma", "tc")]


def verbs_files():
    """libibverbs, its provider for Soft-RoCE, and the file that tells it of that."""
    patterns = "usr/lib/*/libibverbs.so.1", "usr/lib/*/libibverbs/librxe-*.so"
    found = [path for pattern in patterns for path in Path("/").glob(pattern)]
    return [*found, Path("/etc/libibverbs.d/rxe.driver")]


def why_unavailable():
    if not all(programs()) or sum(path.exists() for path in verbs_files()) < 3:
        return "iproute2 or libibverbs is missing; scripts/test installs them"
    return guest.why_unavailable()


class RoceGuest(guest.Console):
    def __init__(self, folder, number, cable):
        command = f"""qemu-system-x86_64 -M q35 -cpu max -m 512 -display none -no-reboot
            -serial stdio -kernel {guest.kernel()} -initrd initrd
            -netdev socket,id=cable,fd={cable.fileno()}
            -device virtio-net-pci,netdev=cable,mac=52:54:00:00:00:0{number},romfile=""".split()
        self.process = subprocess.Popen(
            [*command, "-append", f"console=ttyS0 loglevel=0 panic=-1 me={number}"],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[cable.fileno()],
        )


class RoceGuests:
    def __init__(self, folder):
        tools = [ASSAY, *map(Path, programs())]
        guest.write_initrd(folder, INIT, tools, MODULES, verbs_files())
        self.guests = []
        for number, cable in enumerate(socket.socketpair(), 1):
            with cable:
                self.guests.append(RoceGuest(folder, number, cable))

    def __enter__(self):
        try:
            for each in self.guests:
                each.read_result()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for each in self.guests:
            each.process.kill()
            each.process.communicate()

    def fabric(self, flags):
        """The leader's run."""
        for each in self.guests:
            each.start(f"assay fabric --hosts hosts --json - {flags}")
        return [each.read_result() for each in self.guests][0]
