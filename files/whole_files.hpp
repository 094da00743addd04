// Whole files in and out. Every failure is an InputError that names the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "sfjit/library.hpp"

namespace sfjit::files {

std::string read_input(const std::filesystem::path& path, std::size_t max_bytes);

/// Its first bytes, or none if it cannot be read.
std::string read_start(const std::filesystem::path& path, std::size_t bytes);

/// Refuses a path that `replace_file` could not write, and touches nothing.
void check_writable(const std::filesystem::path& path);

/// Writes beside the file and renames, so that a failure leaves an existing file as it was.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

void save_library(const sf::Library& library, const std::filesystem::path& folder);

}  // namespace sfjit::files
