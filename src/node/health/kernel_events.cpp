#include "node/health/kernel_events.hpp"

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"

namespace assay {
namespace {

// These bound a report's size. Real logs have a few kinds of event on each of a few devices.
constexpr std::size_t kMostEvents = 96;
constexpr std::size_t kMostLinksNamed = 16;
constexpr std::size_t kLongestText = 100;

std::optional<int> number_after(std::string_view text, std::string_view marker) {
  const auto rest = after(text, marker);
  const auto number = rest ? leading_number<int>(*rest) : std::nullopt;
  return number && *number >= 0 && *number < 1'000'000 ? number : std::nullopt;
}

std::optional<bool> says_fatal(std::string_view text) {
  if (contains(text, "Nonfatal") || contains(text, "on-fatal")) return false;
  if (contains(text, "Fatal") || contains(text, " fatal")) return true;
  return std::nullopt;
}

// Skips the code, and the process that happened to be running.
std::string_view message_of(std::string_view text) {
  text = after(text, ", ").value_or("");
  for (const std::string_view field : {"pid=", "name="}) {
    if (text.starts_with(field)) text = after(text, ", ").value_or("");
  }
  return text;
}

// `rest` is "PCI:0000:9b:00): 119, ...".
std::optional<KernelEvent> coded_event(EventKind kind, std::string_view rest) {
  const auto code = number_after(rest, "): ");
  if (!code) return std::nullopt;
  const std::string_view message = message_of(rest);
  KernelEvent event{.kind = kind,
                    .bus_id = normal_bus_id(rest),
                    .code = *code,
                    .caused_by = number_after(message, "caused by previous Xid "),
                    .fatal = says_fatal(message),
                    .count = 1,
                    .text = std::string{message}};
  if (message.starts_with("Severity") || message.starts_with("Data")) event.count = 0;
  if (const auto link = number_after(lower(message), "link ")) event.links = {*link};
  return event;
}

std::optional<KernelEvent> fabric_manager_event(std::string_view rest) {
  const auto code = number_after(rest, "error ");
  if (!code) return std::nullopt;
  KernelEvent event{.kind = EventKind::sxid,
                    .bus_id = normal_bus_id(after(rest, "pci bus id ").value_or("")),
                    .code = *code,
                    .fatal = rest.starts_with("fatal"),
                    .count = 1,
                    .text = std::string{rest}};
  if (const auto port = number_after(rest, " port ")) event.links = {*port};
  return event;
}

class Parser {
 public:
  void add_line(std::string_view line) {
    ++line_number_;
    if (trim(line).empty()) return;
    ++log_.lines;
    if (auto event = event_in(line)) add(*event);
  }

  KernelLog finish() {
    for (KernelEvent& event : log_.events) event.count = std::max<std::uint64_t>(event.count, 1);
    return log_;
  }

 private:
  std::optional<KernelEvent> event_in(std::string_view line) {
    if (const auto rest = after(line, "SXid (")) return coded_event(EventKind::sxid, *rest);
    if (const auto rest = after(line, "detected NVSwitch ")) return fabric_manager_event(*rest);
    const auto driver = after(line, "NVRM: ");
    if (!driver) return std::nullopt;
    if (const auto rest = after(*driver, "Xid (")) return coded_event(EventKind::xid, *rest);
    const auto at = after(*driver, "GPU at ");
    if (const auto uuid = after(at.value_or(""), ": GPU-"); at && uuid) {
      if (uuids_.size() < kMostEvents) {
        uuids_[normal_bus_id(*at)] = "GPU-" + printable(trim(uuid->substr(0, 36)));
      }
      return std::nullopt;
    }

    // The driver spreads one message about a missing GPU over several lines.
    const std::string bus_id = normal_bus_id(at.value_or(after(*driver, "GPU ").value_or("")));
    if (!bus_id.empty()) last_bus_id_ = bus_id;
    const auto plain = [&](EventKind kind, const std::string& device) {
      return KernelEvent{.kind = kind, .bus_id = device, .count = 1, .text = std::string{*driver}};
    };
    if (contains(*driver, "fallen off the bus")) return plain(EventKind::off_the_bus, last_bus_id_);
    if (contains(*driver, "RmInitAdapter failed")) return plain(EventKind::init_failure, bus_id);
    if (contains(*driver, "postRxDetLinkMask failed")) {
      return plain(EventKind::nvlink_failure, bus_id);
    }
    return std::nullopt;
  }

  void add(KernelEvent& event) {
    event.text = printable(trim(event.text).substr(0, kLongestText));
    event.lines = 1;
    event.first_line = line_number_;
    if (uuids_.contains(event.bus_id)) event.uuid = uuids_[event.bus_id];
    const auto key = [](const KernelEvent& each) {
      return std::tie(each.kind, each.bus_id, each.code, each.caused_by, each.uuid);
    };
    const auto same =
        std::find_if(log_.events.begin(), log_.events.end(),
                     [&](const KernelEvent& other) { return key(other) == key(event); });
    if (same == log_.events.end()) {
      // A program's errors can be of many kinds, and must leave room for the gravest.
      const bool grave = event.kind != EventKind::xid || event.code == 64 || event.code == 79;
      if (log_.events.size() >= kMostEvents + (grave ? kMostEvents / 4 : 0)) {
        log_.too_many_events = true;
      } else {
        log_.events.push_back(event);
      }
      return;
    }
    ++same->lines;
    same->count += event.count;
    same->fatal = std::max(same->fatal, event.fatal);
    if (event.count > 0) same->text = event.text;
    for (const int link : event.links) {
      const bool is_new = std::count(same->links.begin(), same->links.end(), link) == 0;
      if (is_new && same->links.size() < kMostLinksNamed) same->links.push_back(link);
    }
  }

  KernelLog log_;
  std::uint64_t line_number_ = 0;
  std::map<std::string, std::string> uuids_;  // by bus id
  std::string last_bus_id_;
};

}  // namespace

std::string normal_bus_id(std::string_view text) {
  if (text.starts_with("PCI:")) text.remove_prefix(4);
  std::array<unsigned, 3> parts{};
  for (unsigned& part : parts) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), part, 16);
    text.remove_prefix(end - text.data());
    const bool last = &part == &parts.back();
    if (error != std::errc{} || (!last && !text.starts_with(':'))) return "";
    if (!last) text.remove_prefix(1);
  }
  return strf("{:04x}:{:02x}:{:02x}.0", parts[0], parts[1], parts[2]);
}

KernelLog parse_kernel_log(std::string_view text) {
  Parser parser;
  while (!text.empty()) parser.add_line(take_line(text));
  return parser.finish();
}

}  // namespace assay
