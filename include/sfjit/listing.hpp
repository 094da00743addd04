// What the reports on a kernel's lines have in common.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sfjit/errors.hpp"

namespace sf {

/// A report lists the lines that have ops or call a helper that has, and short gaps between them. A
/// helper's lines follow the line that calls it, once for each call that is written there.
struct ListedLine {
  std::string file;
  int number = 0;
  std::optional<std::string> text;      ///< None where the source is not at hand, as for C++.
  std::vector<SourceLocation> callers;  ///< The calls that led here, the innermost first.
  std::string label{};  ///< Of its stretch of the kernel. A line is listed once for each.
  bool only_indices =
      false;  ///< Then a table leaves it out, unless it has something to answer for.
};

/// Of sf16 results before they are clamped, as values. It takes in each step of a sum or a dot, and
/// leaves out loads unless the line has no other sf16.
struct ValueRange {
  double low = 0, high = 0;
};

}  // namespace sf
