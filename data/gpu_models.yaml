# Datacenter GPUs by PCI device id. All of them have ECC. A figure is [value, source].
#
#   sms, memory_gbps   what the card should have
#   wgmma_tflops,      a measured BF16 rate for each instruction path
#   mma_sync_tflops
#   rated_tflops       the dense BF16 peak, used where nothing was measured. Blackwell has none,
#                      because mma.sync cannot reach its peak; nor has the L4, which its 72 W hold
#                      far below it. These are judged on what SM count and clock imply.
#   nvlinks            on a baseboard. PCIe cards have no figure, as their bridge is optional
#   nvlink_gbps        a copy between two GPUs of an eight-GPU baseboard
#   min_pcie_width     set where clouds wire a healthy x16 card with fewer lanes
sources:
  rated: NVIDIA's specifications, as collected in github.com/stas00/ml-engineering and others
  fryer: BF16 matrix products of side 8192, in the README of github.com/huggingface/gpu-fryer
  azure: the floors of check_gpu_bw in github.com/Azure/azurehpc-health-checks
  cloud: nvidia-smi dumps of AWS instances in github.com/SpareCores/sc-inspector-data
  assay: this burn's tensor phase, measured as docs/benchmarks.md describes

models:
  "1db1":
    name: V100 SXM2 16 GB
    remaps_rows: false
  "1db4":
    name: V100 PCIe 16 GB
    remaps_rows: false
  "1db5":
    name: V100 SXM2 32 GB
    remaps_rows: false
  "1eb8":
    name: T4
    sms: [40, rated]
    min_pcie_width: [8, cloud]
    remaps_rows: false
  "20b0":
    name: A100 SXM 40 GB
    nvlinks: [12, rated]
    sms: [108, rated]
    memory_gbps: [1555, rated]
    mma_sync_tflops: [270, fryer]
    nvlink_gbps: [238, azure]
  "20b2":
    name: A100 SXM 80 GB
    nvlinks: [12, rated]
    sms: [108, rated]
    memory_gbps: [2039, rated]
    mma_sync_tflops: [270, fryer]
    nvlink_gbps: [238, azure]
  "20b5":
    name: A100 PCIe 80 GB
    sms: [108, rated]
    memory_gbps: [1935, rated]
    mma_sync_tflops: [224, fryer]
  "20f1":
    name: A100 PCIe 40 GB
    sms: [108, rated]
    memory_gbps: [1555, rated]
    mma_sync_tflops: [224, fryer]
  "2236":
    name: A10
    sms: [72, rated]
    memory_gbps: [600, rated]
    rated_tflops: [125, rated]
  "2237":
    name: A10G
    min_pcie_width: [8, cloud]
  "2321":
    name: H100 NVL
  "2330":
    name: H100 SXM
    nvlinks: [18, rated]
    sms: [132, rated]
    memory_gbps: [3350, rated]
    wgmma_tflops: [730, fryer]
    rated_tflops: [989, rated]
    nvlink_gbps: [335, azure]
  "2331":
    name: H100 PCIe
    sms: [114, rated]
    memory_gbps: [2000, rated]
    rated_tflops: [756, rated]
  "2335":
    name: H200 SXM
    nvlinks: [18, rated]
    sms: [132, rated]
    memory_gbps: [4800, rated]
    wgmma_tflops: [836, assay]
    mma_sync_tflops: [598, assay]
    nvlink_gbps: [335, azure]
  "2342":
    name: GH200 96 GB
    sms: [132, rated]
    memory_gbps: [4000, rated]
    wgmma_tflops: [705, fryer]
  "2348":
    name: GH200 144 GB
    sms: [132, rated]
    memory_gbps: [4800, rated]
    wgmma_tflops: [705, fryer]
  "26b9":
    name: L40S
    sms: [142, rated]
    memory_gbps: [864, rated]
    rated_tflops: [362, rated]
    min_pcie_width: [8, cloud]
  "27b8":
    name: L4
    sms: [58, rated]
    memory_gbps: [300, rated]
    min_pcie_width: [8, cloud]
  "2901":
    name: B200
    nvlinks: [18, rated]
    sms: [148, rated]
    memory_gbps: [8000, rated]
  "2941":
    name: GB200
    nvlinks: [18, rated]
    memory_gbps: [8000, rated]
  "31c2":
    name: GB300
