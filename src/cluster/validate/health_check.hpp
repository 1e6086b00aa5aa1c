#pragma once

#include "cluster/kube/objects.hpp"
#include "cluster/recipe/catalog_files.hpp"

namespace assay::cluster {

// Says how an object differs from a pattern, or nothing if it matches.
using Matcher = std::function<std::string(const Value&)>;

// One `assert` or `error` of a Chainsaw Test.
struct Assertion {
  std::string step;
  bool forbids = false;
  Objects objects;
  Matcher differs;
};

// Those of a component: its ref's, or else the registry's. Throws InputError for syntax beyond the
// subset, or a test that asserts nothing.
std::vector<Assertion> health_check_of(const Value& ref, const Value& registry,
                                       const CatalogFiles& files);
// A pattern with no namespace looks in `name_space`, if its kind has any.
std::vector<Assertion> parse_health_check(const Value& test, const std::string& name_space);

// One line for each that does not hold. Those that look at the same objects share one list.
std::vector<std::string> broken_assertions(const Kube& kube,
                                           const std::vector<Assertion>& assertions);

}  // namespace assay::cluster
