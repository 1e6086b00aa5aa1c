#include <filesystem>
#include <mutex>

#include "core/enum_text.hpp"
#include "core/format.hpp"
#include "gate/sqlite.hpp"
#include "gate/store.hpp"

namespace assay::gate {
namespace {

constexpr std::int64_t kApplicationId = 0x41535359;  // "ASSY"

// Migration N takes a database from version N to N + 1. Released ones never change.
// Times are milliseconds since 1970.
constexpr std::array kMigrations{R"sql(
  CREATE TABLE reports (
    report_id TEXT PRIMARY KEY, node_id TEXT NOT NULL, report_ts INTEGER NOT NULL,
    received_at INTEGER NOT NULL, decision TEXT NOT NULL, policy_sha256 TEXT NOT NULL,
    answer TEXT NOT NULL, body TEXT NOT NULL);
  CREATE TABLE nodes (
    node_id TEXT PRIMARY KEY, decision TEXT NOT NULL, report_id TEXT NOT NULL,
    report_ts INTEGER NOT NULL, as_of INTEGER NOT NULL) WITHOUT ROWID;
)sql"};

std::int64_t milliseconds(Timestamp time) { return time.time_since_epoch().count(); }

Timestamp time_at(const Database::Rows& rows, int column) {
  return Timestamp{std::chrono::milliseconds{rows.integer(column)}};
}

Decision decision_at(const Database::Rows& rows, int column) {
  return parse_enum<Decision>("stored decision", rows.text(column));
}

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(const std::string& path) : database_(path) {
    database_.transaction([&] { migrate(); });
    // FULL syncs the log at every commit: an answer is sent only once it would survive a power cut.
    database_.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  }

  std::optional<StoredReport> add(const StoredReport& report) override {
    const std::scoped_lock lock{mutex_};
    std::optional<StoredReport> existing;
    database_.transaction([&] {
      existing = find_report(report.report_id);
      if (!existing) insert(report);
    });
    return existing;
  }

  std::optional<StoredReport> report(const std::string& report_id) override {
    const std::scoped_lock lock{mutex_};
    return find_report(report_id);
  }

  std::optional<NodeState> node(const std::string& node_id) override {
    const auto found = find_nodes("=", node_id, 1);
    return found.empty() ? std::nullopt : std::optional{found.front()};
  }

  std::vector<NodeState> nodes(const std::string& after, int limit) override {
    return find_nodes(">", after, limit);
  }

 private:
  std::int64_t single_number(std::string_view sql) const {
    auto rows = database_.query(sql);
    return rows.next() ? rows.integer(0) : 0;
  }

  void migrate() const {
    const std::int64_t version = single_number("PRAGMA user_version");
    const bool fresh = version == 0 && single_number("SELECT count(*) FROM sqlite_master") == 0;
    if (!fresh && single_number("PRAGMA application_id") != kApplicationId) {
      throw StoreError("this database belongs to another program");
    }
    if (version < 0 || version > std::ssize(kMigrations)) {
      throw StoreError(strf("a newer assay-gate wrote it: its format is {}, and this one reads {}",
                            version, kMigrations.size()));
    }
    for (std::size_t i = version; i < kMigrations.size(); ++i) database_.execute(kMigrations.at(i));
    database_.execute(strf("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId,
                           kMigrations.size())
                          .c_str());
  }

  void insert(const StoredReport& report) const {
    const std::string_view decision = name_of(report.decision);
    database_
        .query("INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
               {report.report_id, report.node_id, milliseconds(report.report_ts),
                milliseconds(report.received_at), decision, report.policy_sha256, report.answer,
                report.body})
        .next();
    // A report dated in the future counts from its arrival, or no rerun could ever replace it.
    const Timestamp as_of = std::min(report.report_ts, report.received_at);
    database_
        .query(R"sql(INSERT INTO nodes VALUES (?1, ?2, ?3, ?4, ?5)
                     ON CONFLICT (node_id) DO UPDATE
                     SET decision = ?2, report_id = ?3, report_ts = ?4, as_of = ?5
                     WHERE ?5 >= as_of)sql",
               {report.node_id, decision, report.report_id, milliseconds(report.report_ts),
                milliseconds(as_of)})
        .next();
  }

  std::optional<StoredReport> find_report(const std::string& report_id) const {
    auto rows = database_.query(
        "SELECT node_id, report_ts, received_at, decision, policy_sha256, answer, body "
        "FROM reports WHERE report_id = ?",
        {report_id});
    if (!rows.next()) return std::nullopt;
    return StoredReport{report_id,        rows.text(0),         time_at(rows, 1),
                        time_at(rows, 2), decision_at(rows, 3), rows.text(4),
                        rows.text(5),     rows.text(6)};
  }

  std::vector<NodeState> find_nodes(const char* comparison, const std::string& node_id, int limit) {
    const std::scoped_lock lock{mutex_};
    auto rows = database_.query(strf("SELECT node_id, decision, report_id, report_ts FROM nodes "
                                     "WHERE node_id {} ? ORDER BY node_id LIMIT ?",
                                     comparison),
                                {node_id, std::int64_t{limit}});
    std::vector<NodeState> found;
    while (rows.next()) {
      found.push_back({rows.text(0), decision_at(rows, 1), rows.text(2), time_at(rows, 3)});
    }
    return found;
  }

  std::mutex mutex_;
  Database database_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const std::string& path) {
  if (path.empty() || path.find("://") != std::string::npos) {
    throw InputError(
        "--store: expected the path of a SQLite file; this version has no other store");
  }
  try {
    // As an absolute path, ":memory:" cannot name a database that forgets.
    return std::make_unique<SqliteStore>(std::filesystem::absolute(path));
  } catch (const StoreError& error) {
    throw StoreError(strf("cannot open {}: {}", path, error.what()));
  }
}

}  // namespace assay::gate
