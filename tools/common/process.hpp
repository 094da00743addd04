// Other programs and scratch folders, for the benchmark and the tests. The library starts none.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sfjit::tools {

struct Finished {
  int status;  // as a shell reports it
  std::string output;
};

/// Runs a shell command, and collects its standard output.
Finished shell(const std::string& command);
/// As one word of a shell command.
std::string shell_word(std::string_view text);

/// A new private folder, which goes with all its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return (path_ / name).string(); }

 private:
  std::filesystem::path path_;
};

}  // namespace sfjit::tools
