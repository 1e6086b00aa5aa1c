#pragma once

// HTTP/1.1 as bytes, with no sockets.

#include <memory>
#include <optional>

#include "gate/http/message.hpp"

namespace assay::gate {

// Parses one request as its bytes arrive.
class RequestReader {
 public:
  RequestReader();
  RequestReader(const RequestReader&) = delete;
  RequestReader& operator=(const RequestReader&) = delete;
  ~RequestReader();

  // Takes what it can off the front of `bytes`. Gives a refusal for one malformed or too large.
  std::optional<Response> feed(std::string& bytes);

  bool has_header() const;
  bool complete() const;
  bool body_may_exceed(std::size_t bytes) const;
  bool expects_continue() const;
  bool keep_alive() const;

  // Without, and with, the body.
  Request head(const std::string& peer) const;
  Request take(const std::string& peer);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

std::string write_response(const Response& response, bool keep_alive, bool without_body);

}  // namespace assay::gate
