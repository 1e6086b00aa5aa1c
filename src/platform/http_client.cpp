#include "platform/http_client.hpp"

#include <curl/curl.h>

#include <array>
#include <memory>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "platform/interrupt.hpp"
#include "platform/shared_library.hpp"

#define CURL_FUNCTION(name) curl_function<decltype(name)>(#name)

namespace assay {
namespace {

// libcurl and the libraries that it needs take longer to load than the rest of the program, so
// only a command that makes a request loads them.
template <class Function>
Function* curl_function(const char* name) {
  static const SharedLibrary library{"libcurl.so.4"};
  auto* function = library.find<Function>(name);
  if (function == nullptr) {
    throw std::runtime_error(strf("libcurl 7.62 or later is needed: {}", library.load_error()));
  }
  return function;
}

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (CURL_FUNCTION(curl_url_get)(url, part, &text, 0) != CURLUE_OK) return "";
  std::string copy = text;
  CURL_FUNCTION(curl_free)(text);
  return copy;
}

std::size_t append_body(char* data, std::size_t /*one*/, std::size_t size, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + size > kMaxJsonBytes) return 0;
  body.append(data, size);
  return size;
}

int stop_at_interrupt(void* /*unused*/, curl_off_t /*down_total*/, curl_off_t /*down*/,
                      curl_off_t /*up_total*/, curl_off_t /*up*/) {
  return interrupted() ? 1 : 0;
}

}  // namespace

std::string complete_url(const std::string& url, std::string_view default_path) {
  std::string text{trim(url)};
  if (text.find("://") == std::string::npos) text.insert(0, "http://");
  const Owned<CURLU> parsed{CURL_FUNCTION(curl_url)(), CURL_FUNCTION(curl_url_cleanup)};
  const bool valid =
      CURL_FUNCTION(curl_url_set)(parsed.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  const std::string scheme = url_part(parsed.get(), CURLUPART_SCHEME);
  if (!valid || (scheme != "http" && scheme != "https")) {
    throw InputError(strf("'{}' is not an http:// or https:// address", url));
  }
  if (url_part(parsed.get(), CURLUPART_PATH) == "/") {
    CURL_FUNCTION(curl_url_set)(parsed.get(), CURLUPART_PATH, std::string{default_path}.c_str(), 0);
  }
  return url_part(parsed.get(), CURLUPART_URL);
}

HttpReply post_json(const std::string& url, std::string_view body, const std::string& bearer_token,
                    Seconds timeout) {
  const Owned<CURL> handle{CURL_FUNCTION(curl_easy_init)(), CURL_FUNCTION(curl_easy_cleanup)};
  const Owned<curl_slist> headers{
      CURL_FUNCTION(curl_slist_append)(nullptr, "Content-Type: application/json"),
      CURL_FUNCTION(curl_slist_free_all)};
  if (!handle || !headers) throw std::runtime_error("libcurl could not start");
  if (!bearer_token.empty()) {
    CURL_FUNCTION(curl_slist_append)(headers.get(),
                                     ("Authorization: Bearer " + bearer_token).c_str());
  }

  HttpReply reply;
  std::array<char, CURL_ERROR_SIZE> error{};
  const auto timeout_ms = static_cast<long>(timeout.count() * 1000);
  CURL* curl = handle.get();
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_URL, url.c_str());
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_USERAGENT, strf("assay/{}", version()).c_str());
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_HTTPHEADER, headers.get());
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_POSTFIELDS, std::data(body));
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                                  static_cast<curl_off_t>(body.size()));
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_CONNECTTIMEOUT_MS, timeout_ms / 3);
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_NOSIGNAL, 1L);
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_WRITEFUNCTION, append_body);
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_WRITEDATA, &reply.body);
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_XFERINFOFUNCTION, stop_at_interrupt);
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_NOPROGRESS, 0L);
  CURL_FUNCTION(curl_easy_setopt)(curl, CURLOPT_ERRORBUFFER, error.data());

  if (const CURLcode code = CURL_FUNCTION(curl_easy_perform)(curl); code != CURLE_OK) {
    reply.transport_error =
        error[0] != '\0' ? error.data() : CURL_FUNCTION(curl_easy_strerror)(code);
    return reply;
  }
  long status = 0;
  CURL_FUNCTION(curl_easy_getinfo)(curl, CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  return reply;
}

}  // namespace assay
