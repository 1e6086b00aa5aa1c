#include "node/network/neighbour.hpp"

#include <net/if.h>
#include <unistd.h>

#include <optional>
#include <utility>

#include "node/network/rtnetlink.hpp"

namespace assay {
namespace {

using namespace rtnetlink;

struct Entry {
  ndmsg header{};
  std::string raw_address;
  Seconds confirmed_ago{};
};

std::optional<Entry> find_entry(const std::string& address, int link) {
  std::optional<Entry> found;
  const auto visit = [&](int type, Bytes message) {
    if (type != RTM_NEWNEIGH) return;
    const auto header = read_as<ndmsg>(message);
    const bool is_ip = header.ndm_family == AF_INET || header.ndm_family == AF_INET6;
    if (!is_ip || header.ndm_ifindex != link) return;
    const Attributes attributes{message.substr(sizeof header)};
    if (address_text(attributes.bytes(NDA_DST)) != address) return;
    const double ticks = read_as<nda_cacheinfo>(attributes.bytes(NDA_CACHEINFO)).ndm_confirmed;
    found = {header, std::string{attributes.bytes(NDA_DST)},
             Seconds{ticks / static_cast<double>(sysconf(_SC_CLK_TCK))}};
  };
  dump(RTM_GETNEIGH, [&](Bytes datagram) { return for_each_message(datagram, visit); });
  return found;
}

// The entry keeps its hardware address while the kernel probes, so traffic is not disturbed.
void ask_again(Entry entry) {
  entry.header.ndm_state = NUD_PROBE;
  const rtattr destination{static_cast<std::uint16_t>(sizeof(rtattr) + entry.raw_address.size()),
                           NDA_DST};
  std::string message(reinterpret_cast<const char*>(&entry.header), sizeof entry.header);
  message.append(reinterpret_cast<const char*>(&destination), sizeof destination);
  tell(RTM_NEWNEIGH, NLM_F_REPLACE, message + entry.raw_address);
}

}  // namespace

bool neighbour_answers(const std::string& address, const std::string& interface, Instant since,
                       const std::function<void()>& nudge) {
  constexpr Seconds kFirstAnswer{4};  // the kernel gives up on a new entry after three
  const auto link = static_cast<int>(if_nametoindex(interface.c_str()));
  bool asked = false;
  for (; now() < since + kLongestNeighbourWait; pause_for(Seconds{0.25})) {
    const auto entry = find_entry(address, link);
    const int state = entry ? entry->header.ndm_state : NUD_INCOMPLETE;
    if ((state & (NUD_FAILED | NUD_PERMANENT | NUD_NOARP)) != 0) return false;
    if (!entry || state == NUD_INCOMPLETE) {
      if (now() > since + kFirstAnswer) return false;
    } else if (state == NUD_REACHABLE && entry->confirmed_ago <= now() - since + Seconds{0.02}) {
      return true;
    } else if (!std::exchange(asked, true) && (entry->header.ndm_flags & NTF_EXT_LEARNED) == 0) {
      ask_again(*entry);
    }
    if (state == NUD_STALE) nudge();
  }
  return false;
}

}  // namespace assay
