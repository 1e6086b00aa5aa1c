nameOverride: nvidia-dra-driver-gpu
# This must equal the GPU operator's hostPaths.driverInstallDir.
nvidiaDriverRoot: /run/nvidia/driver
resources:
  # Only the device plugin hands out GPUs, so that none is given out twice.
  gpus: {enabled: false}
  computeDomains: {enabled: true}
controller:
  # A managed cluster shows no control-plane node to prefer.
  affinity: {nodeAffinity: null}
