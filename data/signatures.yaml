# Failures that `assay explain` knows. --signatures FILE adds more in this form, or replaces one of
# the same name.
#   when      patterns, of which a line must hold one. `*` stands for anything; case is ignored
#   after     optional: patterns, of which an earlier line must hold one
#   symptom   true for what follows from many causes; it is named only if no cause is found
#   explains  signatures that this one accounts for, wherever they stand in the log
#   cause, remedies
# Xids and SXids are not listed here: xids.yaml classes them.

containerd-drop-in-version:
  when: ["drop-in config version * higher than root config version"]
  explains: [containerd-drop-in, containerd-down]
  cause: containerd refused a drop-in whose config version is higher than its root file's
  remedies:
    - "Make the drop-in from the file: nvidia-ctk runtime configure --runtime=containerd --config-source=file"
    - "Under the GPU Operator, set RUNTIME_CONFIG_SOURCE=file for the toolkit"
    - "Before the restart, run: assay runtime --drop-in /etc/containerd/conf.d/99-nvidia.toml"

containerd-drop-in:
  after: ["Wrote updated config to *conf.d/", "Wrote updated config to *containerd"]
  when: ["Job for containerd.service failed", "containerd.service: Failed with result",
         "Failed to start containerd", "Failed to restart containerd"]
  explains: [containerd-down]
  cause: >-
    containerd did not restart after the NVIDIA toolkit wrote its drop-in. Most often the drop-in's
    config version is higher than that of config.toml
  remedies:
    - "On the node, run: assay runtime. It names the file and the rule that it breaks"
    - "Make the drop-in from the file: nvidia-ctk runtime configure --runtime=containerd --config-source=file"
    - "In set-up scripts, run assay runtime --drop-in FILE before the restart, and stop if either fails"
    - "Pin the node image, which sets containerd's release. Pinning the toolkit alone will not help"

containerd-config:
  when: ["failed to load TOML", "failed to unmarshal TOML", "invalid plugin key URI",
         "invalid disabled plugin URI", "unsupported config version",
         "expected containerd config version equal to or less than"]
  explains: [containerd-drop-in, containerd-down]
  cause: containerd cannot load its configuration
  remedies:
    - "Run: assay runtime. containerd's own message can name the wrong file"
    - Correct that file, and restart containerd

containerd-default-runtime:
  when: ["no corresponding runtime configured in"]
  explains: [containerd-no-cri]
  cause: containerd's default runtime has no entry, so the daemon is up and its CRI plugin is not
  remedies:
    - "Run: assay runtime. containerd 1.x lets a drop-in replace the root file's whole CRI table"
    - Put all of the CRI table in one file, and restart containerd

containerd-no-cri:
  when: ["unknown service runtime.v1"]
  cause: containerd is running without its CRI plugin
  remedies:
    - "Run: assay runtime. It asks the daemon why"
    - Remove cri from disabled_plugins, if it is there, and restart containerd

containerd-no-nvidia-runtime:
  when: ["no runtime for *nvidia* is configured", "container.Runtime.Name must be set"]
  cause: containerd has no usable entry for the NVIDIA runtime
  remedies:
    - "Run: assay runtime. It shows whether the entry is missing, ignored or has no runtime_type"
    - Restart containerd after the change

containerd-down:
  when: ["Job for containerd.service failed", "containerd.service: Failed with result",
         "Failed to start containerd"]
  cause: containerd did not start
  remedies:
    - "Run: assay runtime"
    - "Read: journalctl -u containerd"

cdi-stale:
  when: ["unresolvable CDI devices", "failed to stat CDI host device"]
  cause: the CDI spec is missing, or was made for another driver or set of GPUs
  remedies:
    - "Run: nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml"
    - "Check it with: assay runtime"

toolkit-versions:
  when: ["nvidia-container-toolkit : Depends: *(= "]
  cause: the NVIDIA container toolkit's four packages were asked for at different versions
  remedies:
    - Pin nvidia-container-toolkit, its -base, libnvidia-container-tools and libnvidia-container1 together

driver-mismatch:
  when: ["Driver/library version mismatch", "NVRM: API mismatch"]
  cause: the driver was upgraded on disk, and the old kernel module is still loaded
  remedies:
    - Reboot the node
    - Hold the driver's packages, so that unattended upgrades leave them alone

driver-missing:
  when: ["couldn't communicate with the NVIDIA driver", "nvml error: driver not loaded",
         "Module nvidia not found"]
  cause: the NVIDIA kernel module is not loaded
  remedies:
    - "Check that it was built for this kernel: dkms status"
    - "Run modprobe nvidia, then: assay health"

driver-too-old:
  when: ["CUDA driver version is insufficient", "unsatisfied condition: cuda>="]
  cause: the driver is older than the program's CUDA release needs
  remedies:
    - Upgrade the driver, or use an image built with an older CUDA

fabric-manager:
  when: ["system not yet initialized", "fabric manager NVIDIA GPU driver interface version * match"]
  cause: the fabric manager is not running, or is not the driver's version
  remedies:
    - "Read: systemctl status nvidia-fabricmanager"
    - "Install the fabric manager of exactly the driver's version, then run: assay health"

uncorrectable-memory:
  when: ["uncorrectable ECC error encountered"]
  cause: a GPU's memory returned data that ECC could not correct
  remedies:
    - "Run assay health on that node before any reset, which clears the count"
    - "Reset the GPU, and run: assay burn"

nvlink-error:
  when: ["uncorrectable NVLink error detected"]
  cause: an NVLink failed under load
  remedies:
    - "Run assay health on that node; its kernel log names the link"

gpu-out-of-memory:
  when: ["CUDA out of memory", "Cuda failure*out of memory"]
  cause: a program asked for more GPU memory than was free
  remedies:
    - Look for another process on the GPU, or lower the batch size

host-out-of-memory:
  when: ["Out of memory: Killed process", "cgroup out of memory: Kill"]
  cause: the kernel killed a process for want of host memory
  remedies:
    - Raise the job's memory limit, or lower its use

nccl-locked-memory:
  when: ["ibv_reg_mr*failed", "ibv_create_cq failed*Cannot allocate memory",
         "ibv_create_qp failed*Cannot allocate memory"]
  cause: NCCL could not register memory with the RDMA adapter
  remedies:
    - Set the locked-memory limit to unlimited for the job, or give the container IPC_LOCK
    - Check that nvidia-peermem is loaded, if the adapter reads GPU memory directly

nccl-shared-memory:
  when: ["while creating shared memory segment", "NCCL WARN*failed to extend /dev/shm"]
  cause: /dev/shm is too small for NCCL
  remedies:
    - Give the container a /dev/shm of 1 GiB or more

nccl-rdma-link:
  when: ["NET/IB*Got completion*error", "NET/IB*Got completion*status=", "NET/IB*async*event*port error"]
  cause: an RDMA transfer failed between two nodes
  remedies:
    - "Run assay network on the nodes at both ends, which shows port states and error counts"
    - On RoCE, check the GID index and the switches' flow control

nccl-sharp:
  when: ["NCCL WARN*SHARP*"]
  cause: NCCL could not set up SHARP in the InfiniBand switches
  remedies:
    - Rerun with NCCL_COLLNET_ENABLE=0 to confirm
    - Check the SHARP aggregation manager

nccl-socket-fallback:
  when: ["via NET/Socket/"]
  cause: NCCL fell back on TCP sockets, which are far slower than RDMA
  remedies:
    - "Run assay network on each node, which shows its fabric and ports"
    - Check that the job can open /dev/infiniband, and on EFA that aws-ofi-nccl is installed

nccl-no-interface:
  when: ["Bootstrap : no socket interface found"]
  cause: NCCL found no network interface that it may use
  remedies:
    - Set NCCL_SOCKET_IFNAME to one that every node has

nccl-wrong-values:
  when: ["Out of bounds values : * FAILED"]
  cause: a collective gave wrong values
  remedies:
    - "Run assay burn on each node of the job, which verifies every GPU and link"

nccl-failure:
  symptom: true
  when: ["Test NCCL failure", "ncclRemoteError", "ncclSystemError", "ncclUnhandledCudaError",
         "remote process exited or there was a network error",
         "Watchdog caught collective operation timeout"]
  cause: a NCCL operation failed or timed out, most often because another rank died first
  remedies:
    - Explain the logs of the other ranks, and the kernel log of each node
    - Rerun with NCCL_DEBUG=INFO

runtime-down:
  symptom: true
  when: ["container runtime is down", "containerd.sock: connect: "]
  cause: the kubelet cannot reach its container runtime
  remedies:
    - "On the node, run: assay runtime"

node-not-ready:
  symptom: true
  when: ["timed out waiting for the condition on node", "timed out waiting for*node",
         "timeout*waiting for*node", "node*wait*timed out", "node*did not become ready",
         "Kubelet stopped posting node status"]
  cause: a node did not become ready
  remedies:
    - "On the node, run assay runtime and assay network"
    - "Explain its own logs: journalctl -u containerd -u kubelet | assay explain -"

no-gpu-to-schedule:
  symptom: true
  when: ["Insufficient nvidia.com/gpu"]
  cause: no node offers enough free GPUs
  remedies:
    - "Read the device plugin's log, and run assay health and assay runtime on a GPU node"
