# Prepares each host for TCPXO, and puts Google's NCCL plugin beside the driver's libraries.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nccl-tcpxo-installer
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: nccl-tcpxo-installer}
  template:
    metadata:
      labels: {app: nccl-tcpxo-installer}
    spec:
      nodeSelector: {cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb}
      tolerations: [{operator: Exists}]
      priorityClassName: system-node-critical
      hostNetwork: true
      hostPID: true
      initContainers:
        - name: install
          image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/nccl-plugin-gpudirecttcpx-dev:v1.0.15
          securityContext: {privileged: true}
          command: [sh, -ec]
          args:
            - |
              nsenter --all --target 1 sh -e <<'HOST'
              modprobe import-helper
              # The host's firewall would drop the flows between adapters.
              iptables -C INPUT -p tcp -j ACCEPT || iptables -I INPUT -p tcp -j ACCEPT
              for address in $(lspci -D -d 1ae0:0084 | cut -d' ' -f1); do
                window=/dev/aperture_devices/$address
                mkdir -p "$window"
                mountpoint -q "$window" || mount --bind "/sys/bus/pci/devices/$address/" "$window"
                chmod -R a+r "$window"
                chmod a+w "$window"/resource*
              done
              HOST
              bash /scripts/container_entry.sh install --install-nccl
              mkdir -p /driver/lib64
              cp -r /var/lib/tcpxo/lib64/. /driver/lib64
          volumeMounts:
            - {name: plugin, mountPath: /var/lib}
            - {name: driver, mountPath: /driver}
      containers:
        - {name: idle, image: "registry.k8s.io/pause:3.10"}
      volumes:
        - {name: plugin, hostPath: {path: /var/lib}}
        - {name: driver, hostPath: {path: /home/kubernetes/bin/nvidia}}
---
# Gives a pod's TCPXO sidecar the devices that the pod's annotation names.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: device-injector
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: device-injector}
  template:
    metadata:
      labels: {app: device-injector}
    spec:
      nodeSelector: {cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb}
      tolerations: [{operator: Exists}]
      priorityClassName: system-node-critical
      hostNetwork: true
      hostPID: true
      containers:
        - name: injector
          image: gcr.io/gke-release/nri-device-injector@sha256:7704e2bd74b8edbb76b6913c7904cc2362f1fa887c4d4aba7b19778ea353537c
          securityContext: {privileged: true}
          volumeMounts:
            - {name: devices, mountPath: /dev}
            - {name: runtime, mountPath: /var/run/nri}
      volumes:
        - {name: devices, hostPath: {path: /dev}}
        - {name: runtime, hostPath: {path: /var/run/nri}}
