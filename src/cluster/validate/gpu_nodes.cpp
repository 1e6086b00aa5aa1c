#include "cluster/recipe/merge.hpp"
#include "cluster/validate/trial.hpp"
#include "core/format.hpp"

namespace assay::cluster {
namespace {

std::int64_t gpus_of(const Value& containers) {
  std::int64_t count = 0;
  for (const Value& container : containers.children())
    count += container.path("resources.limits")[kGpuResource].whole();
  return count;
}

}  // namespace

std::vector<GpuNode> Trial::gpu_nodes() {
  const Value& selection = demands.of_phase()["nodeSelection"];
  Value labels = selection["selector"];
  merge_maps(labels, options.node_selector, Nulls::replace);
  const std::vector<std::string> excluded = selection["excludeNodes"].strings();

  std::map<std::string, std::int64_t> in_use;
  kube.for_each({"v1", "Pod", "", "", "status.phase!=Succeeded,status.phase!=Failed"},
                [&](const Value& pod) {
                  const Value& spec = pod["spec"];
                  in_use[spec["nodeName"].text()] +=
                      std::max(gpus_of(spec["containers"]), gpus_of(spec["initContainers"]));
                });
  std::vector<GpuNode> nodes;
  kube.for_each({"v1", "Node", "", as_selector(labels)}, [&](const Value& node) {
    const std::string& name = name_in(node);
    if (!is_gpu_node(node) || has(excluded, name)) return;
    const Value& allocatable = node.path("status.allocatable");
    const std::int64_t gpus = allocatable[kGpuResource].whole();
    const std::int64_t capacity = node.path("status.capacity")[kGpuResource].whole();
    if (node.path("spec.unschedulable") == true)
      return note(name + " is cordoned, and was left out");
    if (const std::string why = why_not_ready("Node", node); !why.empty())
      return fail(strf("GPU node {} {}", name, why));
    if (gpus == 0 || gpus < capacity)
      return fail(strf("GPU node {} offers {} of its {} GPUs to pods", name, gpus, capacity));
    nodes.push_back({name, label_of(node, "node.kubernetes.io/instance-type"), allocatable, gpus,
                     in_use[name], label_of(node, "nvidia.com/gpu.clique")});
  });
  if (const std::int64_t most = selection["maxNodes"].whole();
      most > 0 && std::ssize(nodes) > most) {
    note(strf("the recipe limits this to {} of {} GPU nodes", most, nodes.size()));
    nodes.resize(most);
  }
  if (nodes.empty()) fail("there is no GPU node to run on");
  return nodes;
}

GpuNode Trial::idlest_node() {
  const std::vector<GpuNode> nodes = gpu_nodes();
  const auto best = std::max_element(
      nodes.begin(), nodes.end(),
      [](const GpuNode& a, const GpuNode& b) { return a.gpus - a.in_use < b.gpus - b.in_use; });
  if (best == nodes.end() || best->in_use >= best->gpus) throw std::runtime_error("no GPU is free");
  return *best;
}

}  // namespace assay::cluster
