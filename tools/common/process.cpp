#include "tools/common/process.hpp"

#include <sys/wait.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cstdio>
#include <cstdlib>

#include "files/errors.hpp"

namespace sfjit::tools {

Finished shell(const std::string& command) {
  std::FILE* const pipe = popen(command.c_str(), "re");  // NOLINT(bugprone-command-processor)
  if (!pipe) files::reject("cannot run {}", command);
  std::string output;
  std::array<char, 4096> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), pipe))
    output.append(chunk.data(), count);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output};
}

std::string shell_word(std::string_view text) {
  return "'" + boost::replace_all_copy(std::string(text), "'", "'\\''") + "'";
}

TemporaryFolder::TemporaryFolder() {
  std::string name = (std::filesystem::temp_directory_path() / "sfjit-XXXXXX").string();
  if (!mkdtemp(name.data())) files::reject("cannot make the folder {}", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace sfjit::tools
