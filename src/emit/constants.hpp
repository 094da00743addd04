// The constant arrays of C that stands alone.
#pragma once

#include <span>

#include "emit/c_writer.hpp"
#include "ir/ir.hpp"

namespace sfjit::emit {

void write_array(CWriter& out, const std::string& declaration,
                 std::span<const std::int64_t> entries);

/// Aligned for vectors, and in a form that Clang reads quickly however long it is.
std::string table_definition(const std::string& name, const ir::Table& table, int alignment);

/// Each op that can fault, its kind of fault and its source line, and then -1.
std::vector<std::int64_t> fault_sites(const ir::Kernel& kernel);

}  // namespace sfjit::emit
