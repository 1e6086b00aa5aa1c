#include "node/runtime/config_merge.hpp"

#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"

namespace assay {
namespace {

// The CRI plugin's table in config versions 1, 2, and 3 or later.
constexpr std::string_view kShortCri = "cri";
constexpr std::string_view kCri = "io.containerd.grpc.v1.cri";
constexpr std::string_view kCriRuntime = "io.containerd.cri.v1.runtime";
constexpr std::size_t kMostListed = 32;

// Values by their key within a plugin's table.
using Table = TomlValues;

Table table_of(const TomlValues& values, std::string_view plugin) {
  Table table;
  for (const auto& [key, value] : values) {
    if (key.size() >= 2 && key[0] == "plugins" && key[1] == plugin) {
      table[{key.begin() + 2, key.end()}] = value;
    }
  }
  return table;
}

void lay_over(Table& under, const Table& over) {
  for (const auto& [key, value] : over) under[key] = value;
}

std::vector<std::string> items_of(const TomlValues& values, const TomlKey& key) {
  const auto value = values.find(key);
  return value == values.end() ? std::vector<std::string>{} : value->second.items;
}

std::string text_of(const TomlValues& values, const TomlKey& key, const std::string& fallback) {
  const auto items = items_of(values, key);
  return items.empty() ? fallback : items.front();
}

// The old table fills only what the new one lacks, and `runtimes` moves whole or not at all.
Table migrate(const Table& old_table, Table new_table) {
  const Table before = new_table;
  for (const auto& [key, value] : old_table) {
    const std::size_t depth = !key.empty() && is_one_of(key[0], {"containerd", "cni"}) ? 2 : 1;
    TomlKey group = key;
    group.resize(std::min(depth, key.size()));
    if (!before.contains(group)) new_table[key] = value;
  }
  return new_table;
}

class Merger {
 public:
  explicit Merger(const ReleaseRules& rules)
      : rules_(&rules), version_(rules.second_generation ? rules.newest_version : 1) {}

  void add(const ParsedFile& parsed) {
    config_.files.push_back(parsed.file);
    check_drop_in_version(parsed.file);
    rules_->second_generation ? merge_by_key(parsed) : merge_by_table(parsed);
    config_.socket = text_of(parsed.values, {"plugins", "io.containerd.server.v1.grpc", "address"},
                             text_of(parsed.values, {"grpc", "address"}, config_.socket));
  }

  ContainerdConfig finish(const ConfigFiles& files) {
    if (files.refusal && !config_.refusal) config_.refusal = files.refusal;
    config_.unimported_drop_in = files.unimported_drop_in;
    check_version();
    for (const ParsedFile& parsed : files.loaded) check_plugin_names(parsed);
    if (config_.refusal) return config_;

    const Table cri = effective_table();
    read_settings(cri);
    check_settings(cri);
    for (const ParsedFile& parsed : files.loaded) find_lost(parsed, cri, false);
    for (const ParsedFile& parsed : files.unimported) find_lost(parsed, cri, true);
    return config_;
  }

 private:
  void refuse(RefusalKind kind, const std::string& file, const std::string& why) {
    if (!config_.refusal) config_.refusal = {kind, file, why};
  }

  void check_drop_in_version(const ConfigFile& file) {
    if (root_version_ == 0) root_version_ = file.version;
    if (rules_->refuses_higher_drop_in && file.version > root_version_) {
      refuse(RefusalKind::drop_in_version, file.path,
             strf("drop-in config version {} higher than root config version {}", file.version,
                  root_version_));
    }
  }

  void take_version(const ConfigFile& file) {
    version_ = file.version;
    version_file_ = file.path;
  }

  // 1.x: a file's table for a plugin replaces all that earlier files said of that plugin.
  void merge_by_table(const ParsedFile& parsed) {
    if (parsed.file.version != 0) take_version(parsed.file);
    for (const std::string_view name : {kShortCri, kCri}) {
      if (Table table = table_of(parsed.values, name); !table.empty()) tables_[name] = table;
    }
    for (const std::string& name : items_of(parsed.values, {"disabled_plugins"})) {
      disabled_.insert(name);
    }
  }

  void merge_by_key(const ParsedFile& parsed) {
    const int version = parsed.file.version;
    Table old_table = table_of(parsed.values, kCri);
    Table new_table = table_of(parsed.values, kCriRuntime);
    if (version <= 1) lay_over(old_table, table_of(parsed.values, kShortCri));
    if (rules_->migrates_each_file) {
      if (version < rules_->newest_version) new_table = migrate(old_table, new_table);
      if (version > rules_->newest_version) take_version(parsed.file);
    } else if (version > 1) {
      take_version(parsed.file);
    }
    lay_over(tables_[kCri], old_table);
    lay_over(tables_[kCriRuntime], new_table);
    for (const std::string& name : items_of(parsed.values, {"disabled_plugins"})) {
      disabled_.insert(version <= 1 && name == kShortCri ? std::string{kCri} : name);
    }
  }

  void check_version() {
    if (version_ <= rules_->newest_version || !rules_->refuses_newer_version) return;
    refuse(RefusalKind::unknown_version, version_file_,
           strf("config version {} is newer than this release's {}", version_,
                rules_->newest_version));
  }

  void check_plugin_names(const ParsedFile& parsed) {
    if ((rules_->second_generation ? parsed.file.version : version_) < 2) return;
    const auto check = [&](const std::string& name, std::string_view where) {
      if (std::count(name.begin(), name.end(), '.') >= (rules_->second_generation ? 1 : 3)) return;
      refuse(RefusalKind::short_plugin_name, parsed.file.path,
             strf("{} has \"{}\", where config version 2 and later need a full name", where, name));
    };
    for (const char* list : {"disabled_plugins", "required_plugins"}) {
      for (const std::string& name : items_of(parsed.values, {list})) check(name, list);
    }
    for (const auto& [key, value] : parsed.values) {
      if (!rules_->second_generation && key.size() == 2 && key[0] == "plugins") {
        check(key[1], "[plugins]");
      }
    }
  }

  Table effective_table() {
    if (!rules_->second_generation) return tables_[version_ == 1 ? kShortCri : kCri];
    return version_ < 3 ? migrate(tables_[kCri], tables_[kCriRuntime]) : tables_[kCriRuntime];
  }

  void read_settings(const Table& cri) {
    const bool short_names = !rules_->second_generation && version_ == 1;
    config_.cri_disabled = disabled_.contains(short_names ? kShortCri : kCri) ||
                           (rules_->second_generation && disabled_.contains(kCriRuntime));
    config_.default_runtime = text_of(cri, {"containerd", "default_runtime_name"}, "runc");
    config_.cdi_enabled =
        text_of(cri, {"enable_cdi"}, rules_->second_generation ? "true" : "false") == "true";
    config_.cdi_folders =
        cri.contains({"cdi_spec_dirs"}) ? items_of(cri, {"cdi_spec_dirs"}) : default_cdi_folders();

    // 2.x adds to its built-in runc entry. In 1.x, a table of runtimes replaces it.
    constexpr const char* kRuncType = "io.containerd.runc.v2";
    std::set<std::string> names;
    if (rules_->second_generation || !cri.contains({"containerd", "runtimes"})) names = {"runc"};
    const bool built_in_runc = !names.empty();
    for (const auto& [key, value] : cri) {
      if (key.size() == 3 && key[0] == "containerd" && key[1] == "runtimes") names.insert(key[2]);
    }
    for (const std::string& name : names) {
      config_.runtimes.push_back(
          {name,
           text_of(cri, {"containerd", "runtimes", name, "runtime_type"},
                   name == "runc" && built_in_runc ? kRuncType : ""),
           text_of(cri, {"containerd", "runtimes", name, "options", "BinaryName"}, "")});
      const std::string spec =
          text_of(cri, {"containerd", "runtimes", name, "base_runtime_spec"}, "");
      if (!spec.empty()) config_.runtimes.back().base_spec = spec;
    }
  }

  // The best known of the plugin's own objections.
  void check_settings(const Table& cri) {
    const auto mirror = cri.upper_bound({"registry", "mirrors"});
    const bool has_mirrors =
        mirror != cri.end() && mirror->first.size() > 2 && mirror->first[1] == "mirrors";
    if (has_mirrors && !text_of(cri, {"registry", "config_path"}, "").empty()) {
      config_.cri_refusal = "registry.mirrors cannot be set together with registry.config_path";
    }
    for (const CriRuntime& runtime : config_.runtimes) {
      if (!rules_->second_generation && runtime.name == config_.default_runtime &&
          runtime.type != "io.containerd.runtime.v1.linux" &&
          text_of(cri, {"systemd_cgroup"}, "") == "true") {
        config_.cri_refusal =
            "systemd_cgroup is for the old v1 runtime; use SystemdCgroup in the runtime's options";
      }
    }
  }

  std::string why_lost(std::string_view plugin, const ConfigFile& file, const Table& cri) const {
    const std::string_view read = rules_->second_generation ? kCriRuntime
                                  : version_ == 1           ? kShortCri
                                                            : kCri;
    if (plugin == read && !rules_->second_generation) {
      return strf("{} replaces the whole CRI table, as containerd 1.x does not merge them",
                  cri.begin()->second.file);
    }
    return strf("containerd reads plugins.\"{}\" here, and ignores plugins.\"{}\" in this {} file",
                read, plugin, file.version == 0 ? "unversioned" : strf("version {}", file.version));
  }

  void find_lost(const ParsedFile& parsed, const Table& cri, bool unimported) {
    for (const std::string_view plugin : {kShortCri, kCri, kCriRuntime}) {
      for (const auto& [key, value] : table_of(parsed.values, plugin)) {
        if (value.kind == TomlValue::Kind::table || cri.contains(key) || key.empty()) continue;
        // Of the old table, 2.x itself still reads the streaming server's settings.
        const bool stays = rules_->second_generation && plugin == kCri &&
                           (contains(key[0], "stream") || key[0] == "disable_tcp_service");
        const bool as_default = key.back() == "default_runtime_name" && value.text() == "runc";
        if (stays || as_default) continue;
        const bool is_runtime = key.size() > 3 && key[1] == "runtimes";
        if (config_.lost.size() >= kMostListed && !(is_runtime && key[3] == "runtime_type"))
          continue;
        config_.lost.push_back(
            {parsed.file.path, join(key, "."),
             unimported ? "no import reaches that file" : why_lost(plugin, parsed.file, cri)});
      }
    }
  }

  const ReleaseRules* rules_;
  ContainerdConfig config_{.socket = "/run/containerd/containerd.sock"};
  int version_;
  std::string version_file_;
  int root_version_ = 0;
  std::map<std::string_view, Table> tables_;
  std::set<std::string, std::less<>> disabled_;
};

}  // namespace

ContainerdConfig merge_config(const ConfigFiles& files, const ReleaseRules& rules) {
  Merger merger{rules};
  for (const ParsedFile& parsed : files.loaded) merger.add(parsed);
  return merger.finish(files);
}

}  // namespace assay
