// The sums of SF IR, however they are spelled: by operators, reductions, dots or loops. The least
// and the greatest count as sums here, since they do not depend on order either.
#pragma once

#include <map>

#include "ir/ir.hpp"

namespace sfjit::analysis {

/// `add`, `maximum` or `minimum`, if an op combines values by that and raises no event.
std::optional<ir::Opcode> combiner_of(const ir::Op& op);

/// For each value, whether it comes from memory or is a code.
std::vector<bool> data_values(const ir::Kernel& kernel);

/// A carry is not used by its own `yield` and `result`, which only name it.
class Uses {
 public:
  explicit Uses(const ir::Kernel& kernel);

  std::span<const ir::ValueId> users(ir::ValueId id) const { return users_[id]; }
  /// ir::no_value unless it is used just once.
  ir::ValueId only_user(ir::ValueId id) const {
    return users_[id].size() == 1 ? users_[id][0] : ir::no_value;
  }

 private:
  std::vector<std::vector<ir::ValueId>> users_;
};

class Accumulations {
 public:
  explicit Accumulations(const ir::Kernel& kernel);

  /// How a carry combines terms with itself, if that is all that its loop does with it, and the
  /// loop stores nothing.
  std::optional<ir::Opcode> combiner_of_carry(ir::ValueId carry) const;
  /// Whether a value is used only to compute the terms of sums.
  bool feeds_sums(ir::ValueId id) const { return feeds_sums_[id]; }
  /// Whether a value's one use is to go on with its sum.
  bool is_continued(ir::ValueId id, ir::Opcode combiner) const;
  /// Whether a reduction is worth a contraction. One row's total is taken where its terms are made.
  bool contracts(ir::ValueId reduction) const;

 private:
  std::optional<ir::Opcode> follow(ir::ValueId carry) const;
  /// How `user` combines a value as it is with others, in that value's shape.
  std::optional<ir::Opcode> combiner_between(ir::ValueId id, ir::ValueId user) const;

  const ir::Kernel& kernel_;
  const Uses uses_;
  std::vector<ir::ValueId> loops_;              // the innermost around each op
  std::map<ir::ValueId, ir::ValueId> results_;  // by carry
  std::map<ir::ValueId, ir::Opcode> carries_;
  std::vector<bool> feeds_sums_;
};

}  // namespace sfjit::analysis
