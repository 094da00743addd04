// The lines that a report lists, and the line of each op.
#pragma once

#include <span>
#include <vector>

#include "ir/ir.hpp"
#include "sfjit/listing.hpp"

namespace sfjit::runtime {

class Listing {
 public:
  explicit Listing(const ir::Kernel& kernel);

  /// As a report's lines, with no figures yet.
  template <class Line>
  std::vector<Line> lines() const {
    std::vector<Line> listed(lines_.size());
    for (std::size_t at = 0; at < listed.size(); ++at)
      static_cast<sf::ListedLine&>(listed[at]) = lines_[at];
    return listed;
  }
  /// By op, the index of its line. Constants and parameters have -1.
  std::span<const std::int32_t> line_of() const { return line_of_; }
  const std::vector<ir::ValueId>& ops_of(std::size_t line) const { return ops_[line]; }

  /// Those of a line's ops that give or store this type.
  std::vector<ir::ValueId> ops_of(std::size_t line, ir::DType type) const;
  /// Those that make up its sf::ValueRange.
  std::vector<ir::ValueId> ranged_ops_of(std::size_t line) const;

 private:
  struct Function;
  /// Gives whether it does more than compute indices.
  bool list(const Function& function, std::vector<sf::SourceLocation>& callers);

  const ir::Kernel& kernel_;
  const std::vector<bool> is_index_;  // by op
  std::vector<std::string> labels_{""};
  std::vector<sf::ListedLine> lines_;
  std::vector<std::vector<ir::ValueId>> ops_;
  std::vector<std::int32_t> line_of_;
};

/// With the sign. Nothing for an empty interval.
std::optional<int> bits_for(const Interval& ints);

}  // namespace sfjit::runtime
