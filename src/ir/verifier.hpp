#pragma once

#include "ir/ir.hpp"

namespace sfjit::ir {

/// Checks all that the backends take for granted:
///  - An op uses only earlier values, and none of a loop body that has ended.
///  - Its type is the one that its rule gives (typing.hpp), and its immediate is in range.
///  - Only elementwise ops, accesses, reductions and dots have a predicate.
///  - A loop is `loop`, its `carry` ops, the body, a `yield` for each carry in order, `end`, and
///    then its `result` ops. A carry starts from a value outside the loop.
///  - The block, shared memory, op count, loop depth and live values are within their limits.
/// A malformed kernel is a CompileError, and a broken device limit a LaunchError.
void verify(const Kernel& kernel);

void check_block(const sf::Dim3& block);
void check_shared_memory(const Kernel& kernel, const Place& place);
void check_table_size(std::int64_t size, const Place& place);
void check_op_count(std::size_t listed_ops, const Place& place);

}  // namespace sfjit::ir
