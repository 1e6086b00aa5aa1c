#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "gate/store/store.hpp"
#include "platform/host.hpp"

namespace assay::test {

// A new SQLite store, unless ASSAY_TEST_STORE names another to use.
class WithStore : public testing::Test {
 protected:
  WithStore() {
    std::filesystem::create_directories(folder_);
    const std::string address = environment("ASSAY_TEST_STORE");
    store = gate::open_store(address.empty() ? folder_ + "/gate.db" : address, true);
  }
  ~WithStore() override {
    store.reset();
    std::filesystem::remove_all(folder_);
  }

  std::unique_ptr<gate::Store> store;

 private:
  std::string folder_ = testing::TempDir() + random_uuid();
};

}  // namespace assay::test
