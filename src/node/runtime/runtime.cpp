#include "node/runtime/runtime.hpp"

#include <filesystem>

#include "core/format.hpp"
#include "node/runtime/cdi.hpp"
#include "node/runtime/config_merge.hpp"
#include "node/runtime/daemon.hpp"
#include "node/runtime/packages.hpp"
#include "platform/files.hpp"
#include "platform/program.hpp"

namespace assay {
namespace {

namespace fs = std::filesystem;

bool has_config(const ConfigSource& source) {
  return path_exists(path_under(source.root, source.config));
}

Reading<std::string> find_version(const RuntimeOptions& options) {
  const ConfigSource& source = options.source;
  if (!options.containerd_version.empty()) return options.containerd_version;
  const Absent unknown{Cause::error,
                       "containerd's release is not known; give --containerd-version"};
  if (!source.root.empty()) {
    const auto packages = read_packages(source.root, {"containerd", "containerd.io"}).value_or({});
    if (!packages.empty() && parse_release(packages[0].version)) return packages[0].version;
    if (!has_config(source) && !source.drop_in) {
      return Absent{Cause::unsupported};
    }
  }
  Reading<std::string> installed = installed_containerd_version();
  const bool has_files = source.drop_in || has_config(source);
  return installed.unsupported() && has_files ? unknown : installed;
}

ContainerdConfig read_config(const ConfigSource& source, const std::string& version) {
  const ReleaseRules rules{version};
  ContainerdConfig config = merge_config(read_config_files(source, rules), rules);
  for (CriRuntime& runtime : config.runtimes) {
    if (runtime.base_spec && !path_exists(path_under(source.root, *runtime.base_spec))) {
      config.cri_refusal =
          strf("there is no {}, the base_runtime_spec of {}", *runtime.base_spec, runtime.name);
    }
    if (source.root.empty() && !runtime.binary.empty()) {
      runtime.binary_found = !find_program(runtime.binary).empty();
    }
  }
  return config;
}

}  // namespace

RuntimeOptions::RuntimeOptions(const RuntimeRequest& request)
    : containerd_version(request.containerd_version) {
  const auto release = parse_release(containerd_version).value_or(Release{});
  if (!containerd_version.empty() && (release.size() < 2 || release[0] < 1)) {
    throw InputError(strf("--containerd-version: expected a release such as 2.3.1, not '{}'",
                          containerd_version));
  }
  if (!request.root.empty()) {
    if (!fs::is_directory(request.root)) {
      throw InputError(strf("--root: {} is not a folder", request.root));
    }
    source.root = fs::canonical(request.root);
    if (!has_config(source) && (path_exists(source.root + "/config.toml") ||
                                path_exists(source.root + "/containerd/config.toml"))) {
      throw InputError("--root: expected the folder above etc/, and this one is deeper");
    }
  }
  if (!request.config.empty()) {
    source.config =
        (request.root.empty() ? fs::absolute(request.config) : fs::path{"/"} / request.config)
            .lexically_normal();
    if (!has_config(source)) {
      throw InputError(strf("--containerd-config: there is no {}", source.root + source.config));
    }
  }
  if (!request.drop_in.empty()) {
    source.drop_in = {fs::path{request.drop_in}.filename(),
                      read_bytes(request.drop_in, kMaxTomlBytes)};
  }
}

RuntimeReadings collect_runtime(const RuntimeOptions& options) {
  const ConfigSource& source = options.source;
  const bool files_alone = !source.root.empty();
  RuntimeReadings readings{
      .measured_at = wall_clock(),
      .hypothetical = files_alone || source.drop_in || !options.containerd_version.empty(),
      .containerd_version = find_version(options)};
  if (source.drop_in) readings.drop_in = source.drop_in->name;
  for (const char* name : {"dockerd", "crio", "podman", "kubelet"}) {
    const bool found = files_alone ? path_exists(strf("{}/usr/bin/{}", source.root, name))
                                   : !find_program(name).empty();
    if (found) readings.programs.emplace_back(name);
  }

  readings.config = attempt([&] { return read_config(source, *readings.containerd_version); });
  const ContainerdConfig config = readings.config.value_or({});
  if (readings.hypothetical) {
    readings.daemon = Absent{Cause::unsupported};
  } else if (readings.config.known()) {
    readings.daemon = ask_about_cri(config.socket);
  }
  readings.cdi_specs = read_cdi_specs(
      source.root, config.cdi_folders.empty() ? default_cdi_folders() : config.cdi_folders);
  readings.toolkit = read_packages(source.root, toolkit_packages());
  return readings;
}

}  // namespace assay
