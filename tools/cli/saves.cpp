#include "tools/cli/saves.hpp"

#include <algorithm>

#include "files/errors.hpp"

namespace sfjit::cli {
namespace {

namespace fs = std::filesystem;
using files::reject;

/// Of those that write the file at a path, however they spell it. Null if there is none.
const Save* find_writer(std::span<const Save> saves, const fs::path& path) {
  const auto resolved = [](const fs::path& each) {
    return fs::weakly_canonical(fs::absolute(each));
  };
  const auto found = std::ranges::find(saves, resolved(path),
                                       [&](const Save& save) { return resolved(save.path); });
  return found == saves.end() ? nullptr : &*found;
}

}  // namespace

std::vector<Save> checked_saves(const Options& options, const Values& values) {
  std::vector<Save> saves;
  for (const std::string& request : options.saves) {
    const std::size_t equals = request.find('=');
    if (equals == std::string::npos) reject("--save {} should be NAME=PATH", request);
    const std::string name = request.substr(0, equals), path = request.substr(equals + 1);
    if (!values.buffers().contains(name))
      reject("--save {}: '{}' is no buffer argument", request, name);
    const files::Array array = values.to_save(name, path);
    files::check_array_writable(path, array.buffer);
    if (const Save* other = find_writer(saves, path))
      reject("--save {} and --save {}={} would write the same file", request, other->name,
             other->path);
    saves.push_back({name, path, array});
  }
  return saves;
}

std::string path_after_failure(const Save& save, std::span<const Save> all) {
  fs::path path = save.path;
  for (int attempt = 1; fs::exists(path) || (attempt > 1 && find_writer(all, path)); ++attempt) {
    path = save.path;
    path.replace_extension(fmt::format("failed{}{}", attempt > 1 ? std::to_string(attempt) : "",
                                       path.extension().string()));
  }
  return path;
}

}  // namespace sfjit::cli
