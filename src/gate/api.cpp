#include "gate/api.hpp"

#include "core/format.hpp"
#include "core/json_codec.hpp"
#include "gate/decide.hpp"
#include "platform/crypto.hpp"
#include "platform/host.hpp"

namespace assay::gate {
namespace {

constexpr int kDefaultPage = 100;
constexpr int kLargestPage = 1000;

std::string percent_decode(std::string_view text, bool plus_is_space) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      out += plus_is_space && text[i] == '+' ? ' ' : text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), byte, 16).ptr;
    if (end - digits.begin() != 2) throw InputError("the URL has a malformed % escape");
    out += static_cast<char>(byte);
    i += 2;
  }
  return out;
}

Response json_response(const JsonObjectWriter& object) { return {200, object.text() + '\n'}; }

}  // namespace

Response error_response(int status, std::string_view message) {
  return {status, JsonObjectWriter{}.add("error", json_string(message)).text() + '\n'};
}

Api::Api(Store& store, std::string_view policy_yaml, Clock clock)
    : store_(&store),
      policy_(rules::parse_policy(policy_yaml)),
      policy_sha256_(sha256(policy_yaml)),
      clock_(std::move(clock)) {}

Response Api::handle(const Request& request) const {
  try {
    return route(request);
  } catch (const InputError& error) {
    return error_response(400, error.what());
  } catch (const StoreError& error) {
    return error_response(503, strf("the store is not available: {}", error.what()));
  } catch (const std::exception& error) {
    return error_response(500, error.what());
  }
}

Response Api::route(const Request& request) const {
  const std::string_view target = request.target;
  const std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(std::min(path.size() + 1, target.size()));
  const auto only = [&](const char* method, auto handler) {
    if (request.method == method) return handler();
    Response refusal = error_response(405, strf("this route takes {}", method));
    refusal.allow = method;
    return refusal;
  };
  constexpr std::string_view kNode = "/v1/nodes/";
  constexpr std::string_view kReport = "/v1/reports/";

  if (path == "/validate" || path == "/v1/reports") {
    return only("POST", [&] { return submit(request.body); });
  }
  if (path == "/v1/nodes") return only("GET", [&] { return list_nodes(query); });
  if (path.starts_with(kNode)) {
    return only("GET", [&] { return show_node(percent_decode(path.substr(kNode.size()), false)); });
  }
  if (path.starts_with(kReport)) {
    return only("GET",
                [&] { return show_report(percent_decode(path.substr(kReport.size()), false)); });
  }
  if (path == "/healthz") {
    return only("GET", [&] {
      store_->nodes("", 1);
      return json_response(JsonObjectWriter{}.add("status", json_string("ok")));
    });
  }
  return error_response(404, "no such route; reports go to POST /validate");
}

Response Api::submit(const std::string& body) const {
  const std::string text = decode_text(body);
  Report report = parse_report(text);
  if (report.report_id.empty()) report.report_id = random_uuid();
  const Timestamp now = clock_();
  const Answer answer = decide(report, policy_, now);

  const StoredReport stored{report.report_id, report.node_id, answer.report_ts,       now,
                            answer.decision,  policy_sha256_, to_json(answer) + '\n', text};
  const auto earlier = store_->add(stored);
  if (!earlier) return {200, stored.answer};
  // A resend gets the first answer. Other readings must not borrow a PROVISION by reusing its id.
  const bool same_outcome =
      earlier->node_id == stored.node_id && earlier->decision == stored.decision;
  if (same_outcome || write_report(parse_report(earlier->body)) == write_report(report)) {
    return {200, earlier->answer};
  }
  return error_response(409, "report_id: a different report already has this id");
}

Response Api::list_nodes(std::string_view query) const {
  std::string after;
  int limit = kDefaultPage;
  for (const std::string& parameter : split(query, '&')) {
    if (parameter.empty()) continue;
    const std::string name = parameter.substr(0, parameter.find('='));
    const std::string value =
        percent_decode(parameter.substr(std::min(name.size() + 1, parameter.size())), true);
    if (name == "after") {
      after = value;
    } else if (name == "limit") {
      limit = parse_number<int>(value).value_or(0);
    } else {
      throw InputError(unknown_word("parameter", name, {"after", "limit"}));
    }
  }
  if (limit < 1 || limit > kLargestPage) {
    throw InputError(strf("limit: expected a number from 1 to {}", kLargestPage));
  }

  auto nodes = store_->nodes(after, limit + 1);
  const bool more = std::ssize(nodes) > limit;
  if (more) nodes.pop_back();
  return json_response(JsonObjectWriter{}
                           .add("nodes", to_json(nodes))
                           .add("next", more ? json_string(nodes.back().node_id) : "null"));
}

Response Api::show_node(const std::string& node_id) const {
  const auto node = store_->node(node_id);
  const auto report = node ? store_->report(node->report_id) : std::nullopt;
  return report ? Response{200, report->answer} : error_response(404, "no such node");
}

Response Api::show_report(const std::string& report_id) const {
  const auto stored = store_->report(report_id);
  if (!stored) return error_response(404, "no such report");
  JsonObjectWriter object;
  write_member(object, "report_id", stored->report_id);
  write_member(object, "node_id", stored->node_id);
  write_member(object, "decision", stored->decision);
  write_member(object, "received_at", stored->received_at);
  write_member(object, "policy_sha256", stored->policy_sha256);
  return json_response(
      object.add("answer", trim(stored->answer)).add("report", trim(stored->body)));
}

}  // namespace assay::gate
