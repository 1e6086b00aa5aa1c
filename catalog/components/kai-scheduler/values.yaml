admission:
  # With a runtime class set, CDI devices fail to resolve.
  gpuPodRuntimeClassName: ""
postCleanup:
  # The hook hangs where every node is tainted.
  enabled: false
