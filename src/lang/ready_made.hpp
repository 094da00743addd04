// The text of `sf.kernels`, which is built into the library from runtime/kernels.
#pragma once

#include <filesystem>
#include <string_view>

namespace sfjit::lang {

/// The file that names all that is public. Its folder is not on any disk.
inline constexpr std::string_view ready_made_index = "<sf.kernels>/all.sfk";

/// Empty for any other file.
std::string_view ready_made_text(const std::filesystem::path& file);

}  // namespace sfjit::lang
