// Whether containerd starts, serves a kubelet, and can give a container a GPU. These only warn.

#include <algorithm>

#include "rules/checks.hpp"

namespace assay::rules {
namespace {

constexpr const char* kMakeDropIn =
    "run nvidia-ctk runtime configure --runtime=containerd --config-source=file, check it with "
    "assay runtime, and restart containerd";

// Null where `containerd` or `containerd_config` has already said why there is none.
const ContainerdConfig* loaded_config(const Context& context) {
  const auto& config = present(context.readings.runtime).config;
  return config.known() && !config->refusal ? &*config : nullptr;
}

// Docker does not use CRI, and sets up GPUs by itself.
bool serves_docker_alone(const Context& context) {
  const auto& programs = present(context.readings.runtime).programs;
  const auto has = [&](const char* name) {
    return std::count(programs.begin(), programs.end(), name) > 0;
  };
  return has("dockerd") && !has("kubelet") && !context.policy.expect.container_runtime;
}

const char* remedy(RefusalKind kind) {
  switch (kind) {
    case RefusalKind::drop_in_version:
    case RefusalKind::unknown_version:
      return "write it in the root file's config version; nvidia-ctk does with "
             "--config-source=file";
    case RefusalKind::missing_file: return "restore the file, or take it out of imports";
    case RefusalKind::short_plugin_name:
      return "use the full name, such as io.containerd.grpc.v1.cri";
    case RefusalKind::syntax: break;
  }
  return "correct the file before containerd next restarts";
}

bool is_nvidia(const CriRuntime& runtime) {
  return runtime.name.starts_with("nvidia") || contains(runtime.binary, "nvidia-container-runtime");
}

const LostSetting* lost_runtime(const ContainerdConfig& config, const std::string& name) {
  for (const LostSetting& lost : config.lost) {
    if (lost.key.starts_with("containerd.runtimes." + name)) return &lost;
  }
  return nullptr;
}

MaybeOutcome judge_entry(const CriRuntime& runtime) {
  if (runtime.type.empty()) {
    return warn(runtime.name, "its entry has no runtime_type, so its pods cannot start",
                "add runtime_type = \"io.containerd.runc.v2\" to it");
  }
  if (runtime.binary_found == false) {
    return warn(runtime.name, runtime.binary + " is not installed",
                "install it, or correct BinaryName");
  }
  return std::nullopt;
}

MaybeOutcome judge_default_runtime(const ContainerdConfig& config) {
  for (const CriRuntime& runtime : config.runtimes) {
    if (runtime.name == config.default_runtime) return judge_entry(runtime);
  }
  const LostSetting* lost = lost_runtime(config, config.default_runtime + ".");
  std::string detail =
      strf("the default runtime '{}' has no entry, so containerd would run without CRI",
           config.default_runtime);
  if (lost != nullptr) detail += strf(". It is in {}, but {}", lost->file, lost->why);
  return warn("dead", detail, "define that runtime in the CRI table that takes effect");
}

}  // namespace

MaybeOutcome judge_containerd(const Context& context) {
  const RuntimeReadings& runtime = present(context.readings.runtime);
  if (!runtime.containerd_version.unsupported()) return pass(*runtime.containerd_version);
  if (context.policy.expect.container_runtime) {
    return warn("not installed", "the policy expects containerd", "install containerd and rerun");
  }
  return not_applicable(runtime.programs.empty() ? "this host has no container runtime"
                                                 : strf("no containerd; {} is not checked",
                                                        join(runtime.programs, ", ")));
}

MaybeOutcome judge_containerd_config(const Context& context) {
  const RuntimeReadings& runtime = present(context.readings.runtime);
  if (!runtime.containerd_version.known()) return std::nullopt;
  const ContainerdConfig& config = *runtime.config;
  if (const auto& refusal = config.refusal) {
    return warn(
        refusal->file,
        strf("containerd {} would not start: {}", *runtime.containerd_version, refusal->why),
        remedy(refusal->kind));
  }
  if (config.unimported_drop_in) {
    return warn(*config.unimported_drop_in,
                "no import reaches the drop-in; it is judged as if one did",
                "add its folder to imports in the root file");
  }
  std::vector<std::string> files;
  for (const ConfigFile& file : config.files) {
    files.push_back(file.version == 0 ? file.path
                                      : strf("{} (version {})", file.path, file.version));
  }
  return pass(files.empty() ? "no file, so the defaults" : join_some(files, 4));
}

MaybeOutcome judge_containerd_cri(const Context& context) {
  const ContainerdConfig* config = loaded_config(context);
  if (config == nullptr) return std::nullopt;
  if (config->cri_disabled && serves_docker_alone(context))
    return not_applicable("it is off, as Docker sets it");
  if (config->cri_disabled) {
    return warn("disabled", "containerd would run, with no CRI for a kubelet",
                "take it out of disabled_plugins, and restart containerd");
  }
  if (auto problem = judge_default_runtime(*config)) return problem;
  if (config->cri_refusal) {
    return warn("dead", "containerd would run without CRI: " + *config->cri_refusal,
                "correct that setting");
  }

  const RuntimeReadings& runtime = present(context.readings.runtime);
  const std::string value = "default runtime " + config->default_runtime;
  if (runtime.hypothetical) return pass(value + ", by the files alone");
  const CriState& daemon = *runtime.daemon;
  const char* action = "read journalctl -u containerd, and restart it";
  if (!daemon.listening) return warn("not running", "nothing answers at " + config->socket, action);
  if (!daemon.loaded) {
    return warn("dead", "containerd runs without CRI: " + daemon.error.value_or("it is not loaded"),
                action);
  }
  return pass(value + ", and the daemon serves CRI");
}

MaybeOutcome judge_nvidia_runtime(const Context& context) {
  const ContainerdConfig* config = loaded_config(context);
  if (config == nullptr) return std::nullopt;
  std::vector<std::string> names;
  for (const CriRuntime& runtime : config->runtimes) {
    if (!is_nvidia(runtime)) continue;
    if (auto problem = judge_entry(runtime)) return problem;
    const bool plain =
        runtime.binary.empty() || runtime.binary == "runc" || runtime.binary.ends_with("/runc");
    if (plain && runtime.type == "io.containerd.runc.v2") {
      return warn(runtime.name, "its BinaryName is not NVIDIA's, so it is plain runc", kMakeDropIn);
    }
    names.push_back(runtime.name);
  }
  if (!names.empty()) return pass(join(names, ", "));
  if (const LostSetting* lost = lost_runtime(*config, "nvidia")) {
    return warn("lost", strf("it is in {}, but {}", lost->file, lost->why), kMakeDropIn);
  }
  const auto& specs = *present(context.readings.runtime).cdi_specs;
  const bool by_cdi = std::any_of(specs.begin(), specs.end(), [](const CdiSpec& spec) {
    return spec.kind == "nvidia.com/gpu" && !spec.error;
  });
  if (config->cdi_enabled && by_cdi) return pass("none needed: containerd gives out GPUs by CDI");
  if (serves_docker_alone(context)) return not_applicable("only Docker uses this containerd");
  return warn("missing", "no NVIDIA runtime is configured, and no CDI spec stands in for it",
              kMakeDropIn);
}

MaybeOutcome judge_lost_settings(const Context& context) {
  const ContainerdConfig* config = loaded_config(context);
  if (config == nullptr || config->cri_disabled) return std::nullopt;
  if (config->lost.empty()) return pass("none");
  const LostSetting& first = config->lost.front();
  std::vector<std::string> keys;
  for (const LostSetting& lost : config->lost) {
    if (lost.file == first.file && lost.why == first.why) keys.push_back(lost.key);
  }
  return warn(join_some(keys, 3), strf("set in {}, but {}", first.file, first.why),
              "move these settings to the CRI table that takes effect");
}

}  // namespace assay::rules
