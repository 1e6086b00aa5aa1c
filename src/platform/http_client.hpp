#pragma once

#include <string>
#include <string_view>

#include "platform/clock.hpp"

namespace assay {

struct HttpReply {
  int status = 0;  // 0 if no reply came
  std::string body;
  std::string transport_error;
};

// Adds "http://" to a bare host and `default_path` to a URL with no path. Throws InputError for
// anything but HTTP or HTTPS.
std::string complete_url(const std::string& url, std::string_view default_path);

// Follows no redirect, and gives up at an interrupt.
HttpReply post_json(const std::string& url, std::string_view body, const std::string& bearer_token,
                    Seconds timeout);

}  // namespace assay
