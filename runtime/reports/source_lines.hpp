#pragma once

#include <compare>
#include <string>

#include "support/place.hpp"

namespace sfjit::runtime {

/// A line of a kernel's source, as a key that sorts by file and then by number.
struct SourceLine {
  std::string file;
  int number;
  std::shared_ptr<const Source> source;

  explicit SourceLine(const Place& place)
      : file(place.location().file), number(place.line), source(place.source) {}
  bool operator<(const SourceLine& other) const {
    return std::tie(file, number) < std::tie(other.file, other.number);
  }

  bool has_text() const { return source && !source->text.empty(); }
  /// Its text, or its place where only that is known.
  std::string text() const {
    return has_text() ? std::string(source->line(number)) : fmt::format("{}:{}", file, number);
  }
};

}  // namespace sfjit::runtime
