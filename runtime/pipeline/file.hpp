// The .sfp file, which docs/pipelines.md describes.
#pragma once

#include <string>
#include <string_view>

#include "runtime/pipeline/definition.hpp"

namespace sfjit::pipeline {

/// The one that is written. All earlier ones are read too.
inline constexpr std::uint64_t file_version = 1;

bool starts_as_pipeline(std::string_view bytes);

std::string encode(const Definition& pipeline);

/// Verifies it too. Whatever is wrong is a CompileError that names the file.
Definition decode(std::string_view bytes, const std::string& file);

/// Refuses a file by its size alone.
void check_file_size(std::uint64_t bytes, const std::string& file);

/// A whole file around its two parts.
std::string seal(std::string_view manifest, std::string_view data);

}  // namespace sfjit::pipeline
