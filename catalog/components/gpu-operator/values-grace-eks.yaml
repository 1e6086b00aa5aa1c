cdi: {enabled: true}
gdrcopy: {enabled: true}
driver:
  kernelModuleConfig: {name: nvidia-kernel-module-params}
