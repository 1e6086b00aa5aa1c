#include "gate/sqlite.hpp"

#include <sqlite3.h>

#include "gate/store.hpp"

namespace assay::gate {
namespace {

void check(int status, sqlite3* database) {
  if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) {
    throw StoreError(sqlite3_errmsg(database));
  }
}

}  // namespace

Database::Rows::Rows(sqlite3_stmt* statement) : statement_(statement, sqlite3_finalize) {}

bool Database::Rows::next() {
  const int status = sqlite3_step(statement_.get());
  check(status, sqlite3_db_handle(statement_.get()));
  return status == SQLITE_ROW;
}

std::int64_t Database::Rows::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::string Database::Rows::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  if (bytes == nullptr) return "";
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database(const std::string& path) : handle_(nullptr, sqlite3_close) {
  constexpr int kBusyTimeoutMs = 5000;
  sqlite3* handle = nullptr;
  const int status = sqlite3_open(path.c_str(), &handle);
  handle_.reset(handle);
  check(status, handle);
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
}

Database::Rows Database::query(std::string_view sql, std::initializer_list<Value> values) const {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                           nullptr),
        handle_.get());
  Rows rows{statement};
  int index = 0;
  for (const Value& value : values) {
    const auto* text = std::get_if<std::string_view>(&value);
    check(text != nullptr ? sqlite3_bind_text64(statement, ++index, text->data(), text->size(),
                                                SQLITE_TRANSIENT, SQLITE_UTF8)
                          : sqlite3_bind_int64(statement, ++index, std::get<std::int64_t>(value)),
          handle_.get());
  }
  return rows;
}

void Database::execute(const char* sql) const {
  check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr), handle_.get());
}

// SQLite has already rolled back after some errors, and then this fails harmlessly.
void Database::roll_back() const noexcept {
  sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace assay::gate
