#include "emit/constants.hpp"

#include <fmt/format.h>

namespace sfjit::emit {

void write_array(CWriter& out, const std::string& declaration,
                 std::span<const std::int64_t> entries) {
  constexpr std::size_t in_a_row = 12;
  out.line("{}[] = {{", declaration);
  for (std::size_t at = 0; at < entries.size(); at += in_a_row) {
    std::vector<std::string> row;
    std::ranges::transform(entries.subspan(at, std::min(in_a_row, entries.size() - at)),
                           std::back_inserter(row), c_integer);
    out.line("  {},", fmt::join(row, ", "));
  }
  out.line("}};");
}

std::vector<std::int64_t> fault_sites(const ir::Kernel& kernel) {
  std::vector<std::int64_t> sites;
  for (ir::ValueId id = 0; id < kernel.size(); ++id) {
    if (const ir::Op& op = kernel[id]; op.is(ir::OpClass::access) || op.is_division())
      sites.insert(sites.end(), {id, static_cast<int>(fault_kind(op)), op.place.line});
  }
  sites.push_back(-1);
  return sites;
}

}  // namespace sfjit::emit
