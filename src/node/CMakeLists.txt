add_library(assay_node STATIC
  nvml/gpu_diagnostics.cpp nvml/gpu_links.cpp nvml/gpu_reader.cpp nvml/nvml.cpp
  health/boot_log.cpp health/health.cpp health/kernel_events.cpp health/pci_bus.cpp
  health/saved_log.cpp health/smi_dump.cpp health/smi_element.cpp health/smi_gpu.cpp
  network/dns.cpp network/echo_socket.cpp network/icmp.cpp network/interface.cpp network/leases.cpp
  network/neighbour.cpp network/netlink.cpp network/network.cpp network/rdma.cpp
  network/rtnetlink.cpp
  runtime/cdi.cpp runtime/config_files.cpp runtime/config_merge.cpp runtime/daemon.cpp
  runtime/packages.cpp runtime/runtime.cpp runtime/toml_file.cpp
  burn/burn.cpp burn/compute_tally.cpp burn/fault.cpp burn/monitor.cpp burn/plan.cpp
  burn/progress.cpp burn/pulse_schedule.cpp burn/scalar_reference.cpp burn/telemetry_log.cpp
  burn/tensor_operands.cpp
  combine.cpp evidence.cpp gate_client.cpp submit.cpp)
target_link_libraries(assay_node
  PUBLIC assay_platform
  PRIVATE nvml_header "${PUGIXML_ARCHIVE}")
# These run between launches, and vectorising halves their time.
set_source_files_properties(burn/scalar_reference.cpp burn/tensor_operands.cpp
  PROPERTIES COMPILE_OPTIONS -O3)

# assay_load supplies gpu_workloads(), the only way from the burn to CUDA.
if(ASSAY_HAVE_CUDA)
  add_library(assay_wgmma OBJECT burn/cuda/wgmma.cu)
  set_target_properties(assay_wgmma PROPERTIES CUDA_ARCHITECTURES 90a-real)
  add_library(assay_load STATIC
    burn/cuda/all_reduce.cpp burn/cuda/compute_job.cpp burn/cuda/compute_load.cpp
    burn/cuda/copy_load.cpp burn/cuda/gpu.cpp burn/cuda/memory_load.cpp burn/cuda/peer_links.cpp
    burn/cuda/phase_runner.cpp burn/cuda/runtime.cpp burn/cuda/sweeper.cpp burn/cuda/workloads.cpp
    burn/cuda/mma_sync.cu burn/cuda/scalar_units.cu burn/cuda/sweep.cu
    $<TARGET_OBJECTS:assay_wgmma>)
  target_link_libraries(assay_load PUBLIC assay_node CUDA::cudart_static)
else()
  add_library(assay_load STATIC burn/left_out.cpp)
  target_link_libraries(assay_load PUBLIC assay_node)
endif()
