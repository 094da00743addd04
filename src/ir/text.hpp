// The text form of SF IR, which docs/ir.md describes.
#pragma once

#include <string>
#include <string_view>

#include "ir/ir.hpp"

namespace sfjit::ir {

/// The one that is written. All earlier ones are read too.
inline constexpr int text_version = 2;

enum class Locations { shown, hidden };

std::string print(const Kernel& kernel, Locations locations = Locations::shown);

/// Whether the text sets out to be IR rather than the kernel language.
bool looks_like_ir(std::string_view text);

/// Parses and verifies. An op with no location of its own gets its place in this text.
Kernel parse(std::string_view text, const std::string& file);

}  // namespace sfjit::ir
