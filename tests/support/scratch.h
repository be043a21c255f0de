#pragma once

#include <cstdlib>

#include "base/files.h"
#include "support/results.h"

namespace stoker {

// A folder that lasts as long as a test.
class Scratch {
 public:
  Scratch() {
    if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error{"cannot make " + root_};
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { remove_tree(root_); }

  const std::string& root() const { return root_; }
  std::string path(std::string_view name) const { return resolve(root_, name); }

  std::string write(std::string_view name, std::string_view content) const {
    must(make_folders(folder_of(path(name))));
    must(write_file(path(name), content));
    return path(name);
  }

 private:
  std::string root_ = testing::TempDir() + "stoker-test-XXXXXX";
};

}  // namespace stoker
