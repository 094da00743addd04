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

std::string path_after_failure(const Save& save, std::span<const Save> all) {
  fs::path path = save.path;
  for (int attempt = 1; fs::exists(path) || (attempt > 1 && find_writer(all, path)); ++attempt) {
    path = save.path;
    path.replace_extension(fmt::format("failed{}{}", attempt > 1 ? std::to_string(attempt) : "",
                                       path.extension().string()));
  }
  return path;
}

}  // namespace

std::vector<Save> checked_saves(const Options& options, std::string_view kind, const Saved& saved) {
  std::vector<Save> saves;
  for (const std::string& request : options.saves) {
    const std::size_t equals = request.find('=');
    if (equals == std::string::npos) reject("--save {} should be NAME=PATH", request);
    const std::string name = request.substr(0, equals), path = request.substr(equals + 1);
    const std::optional<files::Array> found = saved(name, path);
    if (!found) reject("--save {}: '{}' is no {}", request, name, kind);
    const files::Array& array = *found;
    files::check_array_writable(path, array.buffer);
    if (const Save* other = find_writer(saves, path))
      reject("--save {} and --save {}={} would write the same file", request, other->name,
             other->path);
    saves.push_back({name, path, array});
  }
  return saves;
}

std::vector<Save> checked_saves(const Options& options, const Values& values) {
  return checked_saves(
      options, "buffer argument", [&](const std::string& name, const std::string& path) {
        return values.buffers().contains(name) ? std::optional(values.to_save(name, path))
                                               : std::nullopt;
      });
}

void save_all(std::span<const Save> saves, Report& report) {
  for (const Save& save : saves) {
    const std::string path = report.failure ? path_after_failure(save, saves) : save.path;
    files::write_array(path, save.array);
    report.saved.push_back(
        {save.name, path, path == save.path ? std::nullopt : std::optional(save.path)});
  }
}

}  // namespace sfjit::cli
