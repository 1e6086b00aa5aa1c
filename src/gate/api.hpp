#pragma once

#include <functional>

#include "gate/store.hpp"
#include "rules/policy.hpp"

namespace assay::gate {

struct Request {
  std::string method;
  std::string target;  // path and query, as sent
  std::string body;
};

// The body is always JSON.
struct Response {
  int status = 200;
  std::string body;
  std::string allow;  // the methods that a 405 offers
};

Response error_response(int status, std::string_view message);

// The gate's routes, apart from any server. Safe to call from several threads.
class Api {
 public:
  using Clock = std::function<Timestamp()>;

  // Throws InputError for a bad policy.
  Api(Store& store, std::string_view policy_yaml, Clock clock);

  Response handle(const Request& request) const;

 private:
  Response route(const Request& request) const;
  Response submit(const std::string& body) const;
  Response list_nodes(std::string_view query) const;
  Response show_node(const std::string& node_id) const;
  Response show_report(const std::string& report_id) const;

  Store* store_;
  rules::Policy policy_;
  std::string policy_sha256_;
  Clock clock_;
};

}  // namespace assay::gate
