#pragma once

// Owned SQLite handles. Failures throw StoreError.

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace assay::gate {

class Database {
 public:
  using Value = std::variant<std::int64_t, std::string_view>;

  class Rows {
   public:
    // Moves to the next row, if there is one.
    bool next();
    std::int64_t integer(int column) const;
    std::string text(int column) const;

   private:
    friend class Database;
    explicit Rows(sqlite3_stmt* statement);
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  explicit Database(const std::string& path);

  Rows query(std::string_view sql, std::initializer_list<Value> values = {}) const;
  // For statements with no parameters and no results.
  void execute(const char* sql) const;

  // Commits if `work` returns, and rolls back if anything throws.
  template <class Work>
  void transaction(Work work) const {
    execute("BEGIN IMMEDIATE");
    try {
      work();
      execute("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }

 private:
  void roll_back() const noexcept;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace assay::gate
