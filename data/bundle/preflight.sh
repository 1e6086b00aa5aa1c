#!/usr/bin/env bash
# Refuses a cluster that this bundle would not work on. It changes nothing.
set -euo pipefail

stop() {
  echo "preflight.sh: $*" >&2
  exit 1
}

reach_cluster() { kubectl version >/dev/null || stop "kubectl cannot reach the cluster"; }

refuse_roce() {
  local resources classes
  resources=$(kubectl get nodes -o 'jsonpath={.items[*].status.allocatable}') ||
    stop "cannot list the nodes to learn their fabric"
  classes=$(kubectl get deviceclasses -o name 2>/dev/null) || true
  if grep -Eqi 'roce"|roce[._/-]|"rdma/|mlnxnics' <<<"$resources$classes"; then
    stop "this bundle is for EFA, but the cluster has RoCE adapters; nothing was installed"
  fi
}
