#include "gate/ledger/whereabouts.hpp"

#include <set>

namespace assay::gate {

bool note_whereabouts(GpuRecord& gpu, const std::string& node_id) {
  constexpr std::size_t kMostNodes = 3;
  auto& nodes = gpu.seen_in ? *gpu.seen_in : gpu.seen_in.emplace();
  if (!nodes.empty() && nodes.back() == node_id) return false;
  std::erase(nodes, node_id);
  if (nodes.size() >= kMostNodes) nodes.erase(nodes.begin());
  nodes.push_back(node_id);
  return true;
}

bool has_left(const GpuRecord& gpu, const std::string& node_id) {
  return gpu.seen_in && !gpu.seen_in->empty() && gpu.seen_in->back() != node_id;
}

void hold_other_nodes(const Ledger& ledger, const std::vector<GpuRecord>& marked,
                      const Event& cause, Batch& batch) {
  std::set<std::string> done{cause.subject};
  for (const GpuRecord& gpu : marked) {
    if (!gpu.mark || !gpu.seen_in) continue;
    const RmaMark& mark = *gpu.mark;
    for (const std::string& node_id : *gpu.seen_in) {
      if (done.contains(node_id)) continue;
      Loaded<NodeState> other{*ledger.store, {keys::kNodes, node_id}};
      NodeState state = other.value;
      if (state.decision != Decision::provision || !has(state.gpu_uuids, gpu.uuid)) continue;
      hold_for_mark(state, mark);
      replace_node(ledger, other, state, cause, batch);
      done.insert(node_id);
    }
  }
}

}  // namespace assay::gate
