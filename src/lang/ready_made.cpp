#include "lang/ready_made.hpp"

#include <array>

namespace sfjit::lang {

std::string_view ready_made_text(const std::filesystem::path& file) {
  struct File {
    std::string_view name, text;
  };
  static constexpr auto files = std::to_array<File>({
#include "ready_made.inc"
  });
  if (file.parent_path() != std::filesystem::path(ready_made_index).parent_path()) return {};
  for (const auto& [name, text] : files) {
    if (file.filename() == name) return text;
  }
  return {};
}

}  // namespace sfjit::lang
