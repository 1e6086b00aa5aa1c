#include "cluster/validate/lint.hpp"

#include "cluster/bundle/deployers.hpp"
#include "cluster/recipe/resolve.hpp"
#include "cluster/validate/checks.hpp"
#include "cluster/validate/health_check.hpp"
#include "cluster/validate/validate.hpp"
#include "core/format.hpp"

namespace assay::cluster {
namespace {

using Problems = std::vector<std::string>;

// Charts give an image whole, or as a name with a tag or a version beside it.
void find_floating_values(const Value& values, Problems& problems) {
  const std::string& image =
      values["image"].text().empty() ? values["repository"].text() : values["image"].text();
  const Value& tag = values["tag"].empty() && !image.empty() ? values["version"] : values["tag"];
  const bool whole = !values["image"].text().empty() && tag.empty() && values["digest"].empty();
  const std::string named = whole ? image : strf("{}:{}", image, tag.text());
  if ((whole || !tag.text().empty()) && values["digest"].empty() && !is_pinned_image(named)) {
    problems.push_back(
        strf("{}: the image {} is not pinned", (whole ? values["image"] : tag).origin(), named));
  }
  for (const Value& child : values.children()) find_floating_values(child, problems);
}

void find_floating_lines(const Value& path, const std::string& manifest, Problems& problems) {
  const std::vector<std::string> lines = split(manifest, '\n');
  const auto value_of = [](std::string_view line, std::string_view key) {
    const std::size_t at = line.find(key);
    const bool is_key = at != std::string_view::npos && !line.starts_with('#') &&
                        (at == 0 || contains(" {", line.substr(at - 1, 1)));
    std::string text{is_key ? trim(line.substr(at + key.size())) : ""};
    std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
    return text.starts_with("{{") ? "" : text.substr(0, text.find_first_of(" ,}"));
  };
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::string image = value_of(lines[i], "image: ");
    if (image.empty() || contains(image, "{{") || is_pinned_image(image)) continue;
    for (const std::size_t beside : {i - 1, i + 1}) {
      if (beside < lines.size() && !contains(image, ":") && lines[beside].starts_with("version: "))
        image += ':' + value_of(lines[beside], "version: ");
    }
    if (!is_pinned_image(image))
      problems.push_back(strf("{}:{}: the image {} is not pinned", path.text(), i + 1, image));
  }
}

void collect(Problems& problems, const std::function<void()>& look) {
  try {
    look();
  } catch (const InputError& error) {
    problems.emplace_back(error.what());
  }
}

void lint_recipe(Demands demands, Problems& problems) {
  const CatalogFiles& files = *demands.files;
  collect(problems, [&] { make_bundle(*demands.recipe, files, Deployer::helm, ""); });
  for (const Value* ref : demands.recipe->components()) {
    collect(problems, [&] {
      find_floating_values(values_of(*ref, files), problems);
      for (const char* list : {"preManifestFiles", "manifestFiles"}) {
        for (const Value& path : (*ref)[list].items_if_any())
          find_floating_lines(path, files.text(path), problems);
      }
      health_check_of(*ref, *demands.registry, files);
    });
  }
  for (const std::string& phase : kPhasesToRun) {
    demands.phase = phase;
    for (const std::string& name : demands.of_phase()["checks"].strings()) {
      collect(problems, [&] {
        const Check& check = check_named(name);
        if (check.phase != phase)
          throw InputError(strf("{} belongs to the {} phase, not to {}", name, check.phase, phase));
        if (check.review != nullptr) check.review(demands);
      });
    }
    for (const std::string& name : unenforced_constraints(demands))
      problems.push_back(strf("no {} check enforces the constraint {}", phase, name));
  }
}

}  // namespace

Lint lint_catalog(const Catalog& catalog, const Value& registry) {
  Lint lint;
  for (const auto& entry : catalog.overlays) {
    const Overlay& overlay = entry.second;
    Problems problems;
    collect(problems, [&] {
      catalog.chain(overlay);
      if (!overlay.criteria && overlay.name != kBaseOverlay) return;
      const Recipe recipe = resolve(catalog, registry, {overlay.criteria.value_or(Criteria{})});
      lint.resolved.push_back(overlay.name);
      lint_recipe({&recipe, &catalog.files, &registry}, problems);
    });
    for (const std::string& problem : problems) lint.problems[problem].insert(overlay.name);
  }
  for (const std::string& path : catalog.files.paths()) {
    Problems problems;
    if (path.starts_with("benchmarks/"))
      collect(problems, [&] { find_floating_values(catalog.files.yaml(path), problems); });
    for (const std::string& problem : problems) lint.problems[problem].insert(path);
  }
  return lint;
}

}  // namespace assay::cluster
