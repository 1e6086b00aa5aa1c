#pragma once

// An owned PostgreSQL connection, for one thread at a time. Failures throw StoreError.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gate/store/store.hpp"

struct pg_conn;
struct pg_result;

namespace assay::gate {

class Postgres {
 public:
  // The server gave up this transaction in favour of another.
  class Deadlock : public StoreError {
    using StoreError::StoreError;
  };

  using Row = std::vector<std::string>;
  struct Result {
    std::vector<Row> rows;
    bool changed_any = false;
  };

  explicit Postgres(const std::string& url);
  // False once the server has closed it.
  bool usable() const;

  // Parameters and results are raw bytes, so each must be bytea or text. A server that does not
  // answer within seconds is a failure.
  Result run(const char* sql, const std::vector<std::string_view>& values = {}) const;

 private:
  [[noreturn]] void fail() const;
  void wait_for_answer() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
};

}  // namespace assay::gate
