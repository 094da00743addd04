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

std::string table_definition(const std::string& name, const ir::Table& table, int alignment) {
  constexpr std::size_t in_a_row = 32;
  const std::span bytes(static_cast<const unsigned char*>(table.data()),
                        table.size() * size_in_bytes(table.element()));
  std::string text =
      fmt::format("static const char {}[] __attribute__((aligned({}))) =", name, alignment);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (at % in_a_row == 0) text += at == 0 ? "\n  \"" : "\"\n  \"";
    constexpr std::string_view digits = "0123456789abcdef";
    text += {'\\', 'x', digits[bytes[at] / 16], digits[bytes[at] % 16]};
  }
  return text + "\";\n";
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
