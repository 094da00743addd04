// What IR text leaves out of a kernel, and its reports need: calls, labels, the source's lines and
// the reals behind its literals. Ops are counted as the text lists them.
#pragma once

#include <map>
#include <tuple>

#include "ir/ir.hpp"

namespace sfjit::pipeline {

struct Annotations {
  static constexpr std::int64_t none = -1;

  /// A file, a line, a column, the place of the call, which comes earlier, and a label.
  using Site = std::tuple<std::int64_t, int, int, std::int64_t, std::string>;
  /// Its name, and by number the lines that a report shows. The rest of it stays with its author.
  using File = std::pair<std::string, std::map<int, std::string>>;
  /// An op, one of its operands, and what that literal lost to rounding.
  using Rounding = std::tuple<std::size_t, std::size_t, double>;

  std::vector<File> files;
  std::vector<Site> sites;
  std::vector<std::int64_t> op_sites;
  std::vector<Rounding> roundings;
};

Annotations annotations_of(const ir::Kernel& kernel);

/// Refuses any that do not fit the kernel.
void annotate(ir::Kernel& kernel, const Annotations& annotations);

}  // namespace sfjit::pipeline
