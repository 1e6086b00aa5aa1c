driver:
  # The 595 branch breaks EFA on GB200 and GB300.
  version: 580.173.02
  # The peer-memory module needs Mellanox OFED; DMA-BUF does its job without.
  rdma: {enabled: false}
hostPaths: {driverInstallDir: /run/nvidia/driver}
toolkit:
  env:
    # A drop-in made from containerd's own dump can have a version that containerd then refuses.
    - {name: RUNTIME_CONFIG_SOURCE, value: file}
# It is a component of its own.
nfd: {enabled: false}
dcgmExporter:
  serviceMonitor: {enabled: true}
