#pragma once

// The wire format of the kernel's routing socket. Failures throw Unavailable.

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace assay::rtnetlink {

using Bytes = std::string_view;

[[noreturn]] void fail(std::string_view why);

template <class T>
T read_as(Bytes bytes) {
  if (bytes.size() < sizeof(T)) fail("a message is cut short");
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// Takes a record of `length` bytes, and its padding, off the front. Returns what follows its
// header.
Bytes take_record(Bytes& bytes, std::size_t length, std::size_t header);

class Attributes {
 public:
  explicit Attributes(Bytes bytes);
  bool has(int type) const { return values_.contains(type); }
  Bytes bytes(int type) const { return has(type) ? values_.at(type) : Bytes{}; }
  std::uint32_t number(int type, std::uint32_t fallback) const {
    return has(type) ? read_as<std::uint32_t>(bytes(type)) : fallback;
  }

 private:
  std::map<int, Bytes> values_;
};

std::string address_text(Bytes raw);

// Returns whether the datagram ends a dump.
bool for_each_message(Bytes datagram, const std::function<void(int type, Bytes message)>& visit);

// Asks for a whole table, and passes on datagrams until `receive` says that the dump is over.
void dump(std::uint16_t request_type, const std::function<bool(Bytes datagram)>& receive);

// Sends a change, and does not ask whether the kernel took it.
void tell(std::uint16_t request_type, std::uint16_t flags, Bytes message);

}  // namespace assay::rtnetlink
