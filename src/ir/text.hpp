// The text form of SF IR, which docs/ir.md describes.
#pragma once

#include <string>
#include <string_view>

#include "ir/ir.hpp"

namespace sfjit::ir {

/// The newest, which added wide arithmetic, tables and int memory.
inline constexpr int text_version = 2;
/// The version that a kernel is written in, so that whoever could read its text still can.
int oldest_version_for(const Kernel& kernel);

enum class Locations { shown, hidden };

std::string print(const Kernel& kernel, Locations locations = Locations::shown);

/// Whether the text sets out to be IR rather than the kernel language.
bool looks_like_ir(std::string_view text);

/// Parses and verifies. An op with no location of its own gets its place in this text.
Kernel parse(std::string_view text, const std::string& file);

}  // namespace sfjit::ir
