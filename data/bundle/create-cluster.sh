#!/usr/bin/env bash
# Makes a kind cluster whose worker has this host's GPUs, and stops at the first failure.
# The host needs kind, kubectl, assay, NVIDIA's apt source, and Docker with NVIDIA's runtime as its
# default and accept-nvidia-visible-devices-as-volume-mounts switched on.
set -euo pipefail

cluster=${CLUSTER_NAME:-assay}
node=$cluster-worker
drop_in=/etc/containerd/conf.d/99-nvidia.toml
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

must() {
  local what=$1
  shift
  echo "==> $what"
  "$@" && return
  echo "create-cluster.sh: could not $what; the cause is above" >&2
  exit 1
}

in_node() { docker exec "$node" "$@"; }

download_toolkit() {
  (cd "$work" && apt-get download "nvidia-container-toolkit=$1" "nvidia-container-toolkit-base=$1" \
    "libnvidia-container-tools=$1" "libnvidia-container1=$1")
}

start_nodes() {
  ! grep -qx "$cluster" <<<"$(kind get clusters)" || return 0
  kind create cluster --name "$cluster" --image "$1" --config - <<'CONFIG'
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels: {nvidia.com/gpu.present: "true"}
    extraMounts:
      - {hostPath: /dev/null, containerPath: /var/run/nvidia-container-devices/all}
CONFIG
}

install_toolkit() {
  cp "$(command -v assay)" "$work/assay" && docker cp "$work/." "$node:/opt/assay" &&
    in_node sh -ec 'dpkg --install /opt/assay/*.deb
      apt-mark hold nvidia-container-toolkit nvidia-container-toolkit-base \
        libnvidia-container-tools libnvidia-container1'
}

# With --config-source=command the drop-in takes the newest config version that containerd knows,
# and some releases refuse to start if that is above the root file's.
write_drop_in() {
  in_node nvidia-ctk runtime configure --runtime=containerd --config-source=file \
    --set-as-default --drop-in-config "$drop_in"
}

# Otherwise any CUDA image gets every GPU without asking for one.
guard_gpus() {
  in_node nvidia-ctk config --in-place --set accept-nvidia-visible-devices-envvar-when-unprivileged=false
}

restart_containerd() {
  in_node systemctl restart containerd && in_node /opt/assay/assay runtime && return
  in_node journalctl --unit containerd --lines 20 --no-pager >&2
  return 1
}

create_cluster() {
  for tool in kind docker kubectl assay; do must "find $tool" command -v "$tool"; done
  must "download toolkit $2" download_toolkit "$2"
  must "start the nodes" start_nodes "$1"
  must "see a GPU in the worker" in_node nvidia-smi --list-gpus
  must "install the toolkit" install_toolkit
  must "guard the GPUs" guard_gpus
  must "write the drop-in" write_drop_in
  must "accept the drop-in" in_node /opt/assay/assay runtime --drop-in "$drop_in"
  must "restart containerd" restart_containerd
  must "see the nodes ready" kubectl --context "kind-$cluster" wait node --all --for condition=Ready --timeout 2m
}
