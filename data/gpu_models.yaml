# Datacenter GPUs by PCI device id. All of them have ECC. A figure is [value, source].
#
#   sms, memory_gbps   what the card should have
#   wgmma_tflops,      a measured BF16 rate for each instruction path. Without one, the rate is
#   mma_sync_tflops    judged on what the SM count and clock imply.
#   min_pcie_width     set where clouds wire a healthy x16 card with fewer lanes
sources:
  rated: NVIDIA's figures, as collected in github.com/stas00/ml-engineering, compute/accelerator
  fryer: BF16 matrix products of side 8192, in the README of github.com/huggingface/gpu-fryer
  assay: this burn's tensor phase, measured as docs/benchmarks.md describes
  cloud: nvidia-smi dumps of AWS instances in github.com/SpareCores/sc-inspector-data

models:
  "1db1": {name: V100 SXM2 16 GB}
  "1db4": {name: V100 PCIe 16 GB}
  "1db5": {name: V100 SXM2 32 GB}
  "1eb8": {name: T4, min_pcie_width: [8, cloud]}
  "20b0": {name: A100 SXM 40 GB, sms: [108, rated], mma_sync_tflops: [270, fryer]}
  "20b2": {name: A100 SXM 80 GB, sms: [108, rated], memory_gbps: [2000, rated], mma_sync_tflops: [270, fryer]}
  "20b5": {name: A100 PCIe 80 GB, sms: [108, rated], memory_gbps: [1940, rated], mma_sync_tflops: [224, fryer]}
  "20f1": {name: A100 PCIe 40 GB, sms: [108, rated], mma_sync_tflops: [224, fryer]}
  "2236": {name: A10}
  "2237": {name: A10G, min_pcie_width: [8, cloud]}
  "26b9": {name: L40S, memory_gbps: [860, rated], min_pcie_width: [8, cloud]}
  "27b8": {name: L4, min_pcie_width: [8, cloud]}
  "2321": {name: H100 NVL}
  "2330": {name: H100 SXM, sms: [132, rated], memory_gbps: [3350, rated], wgmma_tflops: [873, assay]}
  "2331": {name: H100 PCIe, memory_gbps: [2000, rated]}
  "2335": {name: H200 SXM, sms: [132, rated], memory_gbps: [4800, rated], wgmma_tflops: [848, assay]}
  "2342": {name: GH200 96 GB, memory_gbps: [4000, rated], wgmma_tflops: [705, fryer]}
  "2348": {name: GH200 144 GB, memory_gbps: [4800, rated], wgmma_tflops: [705, fryer]}
  "2901": {name: B200, memory_gbps: [8000, rated]}
  "2941": {name: GB200, memory_gbps: [8000, rated]}
  "31c2": {name: GB300}
