"""A real kubelet and containerd, with one image that holds busybox and the product."""

import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
from contextlib import contextmanager, suppress
from pathlib import Path

from rigs.kube import HOST
from rigs.product import ASSAY, GATE, SERVERS, wait_until, write_tree

NODE = "real-1"
IMAGE = "rig.test/assay:1"
# The bind mounts keep the kubelet from writing these settings for the whole machine.
START = f"""mount --make-rshared /
for folder in /run /var/lib /var/log; do mount -t tmpfs none $folder; done
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp -p /run); echo ${{setting#*=}} >$file; mount --bind $file /proc/sys/${{setting%=*}}
done
mount -t overlay none -o lowerdir=/etc:$PWD/etc /etc; mount --bind hosts /etc/hosts
containerd --config containerd.toml &
until ctr version; do sleep 0.1; done
ctr --namespace k8s.io images import --snapshotter native image.tar
exec kubelet --config kubelet.json --kubeconfig kubeconfig --hostname-override {NODE} \
  --node-ip {HOST}"""
CONTAINERD = f"""version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
containerd = {{ snapshotter = "native" }}
cni = {{ bin_dir = "{SERVERS}/usr/lib/cni", conf_dir = "FOLDER/net.d" }}
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "address": HOST,
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "resolvConf": "",
    "makeIPTablesUtilChains": False,
    "protectKernelDefaults": True,
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    "nodeStatusUpdateFrequency": "1s",
}
IPAM = {"type": "host-local", "subnet": "203.0.113.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
NETWORK = {"cniVersion": "0.4.0", "name": "rig", "plugins": [{"type": "ptp", "ipam": IPAM}]}
# This stands in for the one that the NVIDIA runtime would put into the container.
SMI = b"#!/bin/sh\necho NVIDIA-SMI 1 Driver Version: 1 CUDA Version: 1 in $(hostname)\n"


def archive(files, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
        for name in links:
            entry = tarfile.TarInfo(f"bin/{name}")
            entry.type, entry.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(entry)
    return packed.getvalue()


def image():
    curl = re.search(r"libcurl\.so\.4 .*=> (\S+)", subprocess.getoutput("/sbin/ldconfig -p"))[1]
    needed = re.findall(r"\s(/\S+) \(", subprocess.getoutput(f"ldd {ASSAY} {GATE} {curl}"))
    files = {path: Path(path).read_bytes() for path in [curl, *needed]}
    for program in (ASSAY, GATE, next(SERVERS.glob("**/bin/busybox"))):
        files[f"bin/{program.name}"] = program.read_bytes()
    layer = archive(
        files | {"bin/nvidia-smi": SMI}, ["sh", "sleep", "cat", "touch", "hostname", "ls"]
    )
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Cmd": ["sleep", "86400"], "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    documents = {"config.json": config, "manifest.json": manifest}
    return archive({"layer.tar": layer} | {k: json.dumps(v).encode() for k, v in documents.items()})


@contextmanager
def real_node(api):
    """Its /etc/hosts is the file `hosts` in the control plane's folder."""
    files = {
        "image.tar": image(),
        "containerd.toml": CONTAINERD.replace("FOLDER", str(api.folder)),
        "kubelet.json": json.dumps(KUBELET),
        "net.d/10.conflist": json.dumps(NETWORK),
        "hosts": "127.0.0.1 localhost\n",
        "etc/containerd/README": "",
    }
    write_tree(api.folder, files)
    isolated = [
        "unshare",
        "-m",
        "-p",
        "-f",
        "--kill-child",
        "--mount-proc",
        "--propagation",
        "private",
        "sh",
        "-ec",
    ]
    process = api.start([*isolated, START])
    try:
        log = api.folder / "unshare.log"

        def ready():
            assert process.poll() is None, log.read_text()[-3000:]
            return api.tool("kubectl", "wait", "node", NODE, "--for=condition=Ready").code == 0

        wait_until(ready, "the kubelet", 90)
        yield f"/api/v1/nodes/{NODE}"
    finally:
        process.kill()
        process.wait()
        api.tool("kubectl", "delete", "node", NODE)
        for group in Path("/sys/fs/cgroup").glob("*/k8s.io/*"):
            with suppress(OSError):
                group.rmdir()
