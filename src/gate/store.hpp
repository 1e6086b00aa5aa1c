#pragma once

#include <memory>

#include "core/answer.hpp"

namespace assay::gate {

// The store cannot be read or written now. The gate answers 503, never a decision.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct StoredReport {
  std::string report_id;
  std::string node_id;
  Timestamp report_ts;
  Timestamp received_at;
  Decision decision = Decision::hold;
  std::string policy_sha256;
  std::string answer;  // JSON, as it was sent
  std::string body;    // JSON, as it was received
};

struct NodeState {
  std::string node_id;
  Decision decision = Decision::hold;
  std::string report_id;
  Timestamp report_ts;
  ASSAY_FIELDS(node_id, decision, report_id, report_ts)
};

// Safe to call from several threads. Every method can throw StoreError.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  // Stores the report durably, and makes it its node's state unless the node has a newer one.
  // If its id is taken, stores nothing and returns the report that has it.
  virtual std::optional<StoredReport> add(const StoredReport& report) = 0;
  virtual std::optional<StoredReport> report(const std::string& report_id) = 0;
  virtual std::optional<NodeState> node(const std::string& node_id) = 0;
  // In order of node_id, starting after `after`.
  virtual std::vector<NodeState> nodes(const std::string& after, int limit) = 0;
};

// Creates the database if it is not there.
std::unique_ptr<Store> open_sqlite_store(const std::string& path);

}  // namespace assay::gate
