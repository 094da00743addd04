// Int values of one launch as linear forms, for reasoning about which elements programs touch.
#pragma once

#include <map>
#include <vector>

#include "analysis/interval.hpp"
#include "ir/execution.hpp"

namespace sfjit::analysis {

/// 0 to 2 are a lane's indices and 3 to 5 the program's. The rest stand for scalars that are not
/// linear, such as a loop's trip number or a quotient.
using Variable = int;
inline constexpr Variable first_program_axis = 3, first_scalar = 6;

/// A sum of variables with their coefficients, none of which is 0.
using Sum = std::map<Variable, Wide>;

/// The multiple of `part` that `whole` holds, or 0.
Wide multiple_in(const Sum& whole, const Sum& part);

struct Linear {
  Sum sum{};
  Interval rest = Interval::of(0);  // the constant, widened by whatever is not known lane by lane
};

/// `sum` lies within `range`.
struct Bound {
  Sum sum;
  Interval range;
};

/// `dividend` follows from the quotient and the remainder together.
struct Division {
  Sum dividend;
  Variable quotient, remainder;
};

class LinearModel {
 public:
  LinearModel(const ir::Kernel& kernel, const ir::Invocation& invocation);

  const Linear& value(ir::ValueId id) const { return values_[id].linear; }
  /// What holds in every lane where a bool does. No value at all implies nothing.
  std::vector<Bound> implied_by(ir::ValueId mask) const;
  Interval range(const Sum& sum, const ir::Shape& shape) const;
  Interval range(ir::ValueId id) const;
  const std::vector<Division>& divisions() const { return divisions_; }
  /// An upper bound on the trips of a loop.
  Wide trips(ir::ValueId loop) const { return trips_.at(loop).count; }

 private:
  struct Facts {
    Linear linear{};
    std::vector<Bound> if_true{}, if_false{};
  };
  struct Trips {
    Wide count;
    Linear number;
  };

  void evaluate();
  Facts facts_of(ir::ValueId id, const ir::Op& op);
  Facts moved(const ir::Op& op);
  Facts condition(const ir::Op& op) const;
  std::optional<Linear> linear_result(ir::ValueId id, const ir::Op& op);
  std::optional<Linear> divided(const ir::Op& op, Wide divisor, bool remainder);
  std::optional<Linear> carried(ir::ValueId id, const ir::Op& op) const;
  Linear scalar_in(const Interval& range);
  std::optional<Wide> constant(ir::ValueId id) const;

  const ir::Kernel& kernel_;
  const ir::Invocation& invocation_;
  std::vector<Facts> values_;
  std::vector<Interval> variables_;
  std::vector<Division> divisions_;
  std::map<std::tuple<Sum, Wide, Wide>, std::pair<Linear, Linear>> quotients_;
  std::map<ir::ValueId, Trips> trips_;
  std::map<ir::ValueId, Wide> carry_steps_;
  ir::ValueId latest_loop_ = ir::no_value;
};

}  // namespace sfjit::analysis
