#!/usr/bin/env bash
# Installs this bundle, in order, on the cluster that kubectl points to. Safe to run again.
set -euo pipefail
if [[ ${KUBECONFIG:-} ]]; then # a relative path would not outlive the cd
  IFS=: read -ra configs <<<"$KUBECONFIG"
  KUBECONFIG=""
  for config in "${configs[@]}"; do
    [[ $config == /* || ! $config ]] || config=$PWD/$config
    KUBECONFIG+=${KUBECONFIG:+:}$config
  done
fi
cd "$(dirname "$0")"

usage() {
  echo "usage: $0 [--no-wait] [--best-effort] [--retries N] [--timeout DURATION]" >&2
  exit 2
}

wait=(--wait) timeout=10m retries=5 best_effort=false failed=""
while (($#)); do
  case $1 in
    --no-wait) wait=(--wait=false) ;;
    --best-effort) best_effort=true ;;
    --retries) if [[ ${2:-} =~ ^[0-9]+$ ]]; then retries=$((10#$2)) && shift; else usage; fi ;;
    --timeout) if [[ ${2:-} ]]; then timeout=$2 && shift; else usage; fi ;;
    *) usage ;;
  esac
  shift
done

stop() {
  echo "deploy.sh: $*" >&2
  exit 1
}

check_cluster() {
  command -v helm >/dev/null || stop "helm is not installed"
  bash preflight.sh
}

# A webhook or a CRD that the step before has installed can take a moment to answer.
step() {
  local name=$1 attempt=0
  shift
  echo "==> $name"
  until "$@"; do
    if ((++attempt > retries)); then
      $best_effort || stop "$name failed, as shown above; the later steps were not run"
      failed+=" $name"
      return
    fi
    sleep $((2 * attempt))
  done
}

upgrade() {
  local release=$1 namespace=$2 status
  shift 2
  status=$(helm status "$release" --namespace "$namespace" 2>/dev/null) || true
  # Helm refuses to touch a release that an interrupted run left pending.
  case $status in
    *"STATUS: pending-install"*) helm uninstall "$release" --namespace "$namespace" || return ;;
    *"STATUS: pending-"*) helm rollback "$release" --namespace "$namespace" || return ;;
  esac
  helm upgrade --install --namespace "$namespace" --create-namespace --timeout "$timeout" \
    "${wait[@]}" "$release" "$@"
}

# Helm would delete and remake a manifest that is marked as a hook, so those are applied instead.
upgrade_manifests() {
  local hooks
  upgrade "$@" --no-hooks || return
  hooks=$(helm get hooks "$1" --namespace "$2") || return
  [[ $hooks != *kind:* ]] || kubectl apply --server-side --force-conflicts -f - <<<"$hooks"
}

install_chart() { step "$1" upgrade "$@"; }
install_manifests() { step "$1" upgrade_manifests "$@"; }
apply_kustomization() { step "$1" kubectl apply --server-side --force-conflicts -k "$2"; }

finish() {
  [[ -z $failed ]] || stop "these failed:$failed"
  echo "Deployed. Next: assay validate --recipe recipe.yaml"
}
