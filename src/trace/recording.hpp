// A kernel that is being traced. Only a Builder adds to it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ir/ir.hpp"
#include "number/quantize.hpp"
#include "trace/literal_event.hpp"

namespace sfjit::trace {

class Recording {
 public:
  /// `block` makes it a thread kernel. `on_literal` may throw, which ends the trace.
  Recording(std::string name, std::optional<sf::Dim3> block, LiteralHandler on_literal);

  /// Ends the innermost predicate. It needs no place, since a destructor calls it.
  void leave_predicate() noexcept;
  /// Of the predicates under which nothing was traced.
  std::vector<Place> unused_predicates() const;

  /// The verified kernel.
  ir::Kernel finish() &&;

 private:
  friend class Builder;

  struct PredicateScope {
    ir::ValueId mask;
    Place place;
    std::size_t ops_before;
    bool is_unused = false;
  };

  /// While it lives, the last loop is traced again. Then its ops go, and their values with them.
  class Rehearsal {
   public:
    explicit Rehearsal(Recording& recording);
    ~Rehearsal();
    Rehearsal(const Rehearsal&) = delete;
    Rehearsal& operator=(const Rehearsal&) = delete;

    bool repeats_loop() const;

   private:
    Recording& recording_;
    const ir::ValueId loop_, end_;
    const std::size_t listed_ops_, predicates_;
    const int loop_depth_;
  };

  ir::ValueId predicate() const;
  void enter_predicate(ir::ValueId mask, const Place& place);

  const std::uint64_t serial_;
  /// Those that values may have: `serial_`, and one for each rehearsal under way.
  std::vector<std::uint64_t> value_serials_{serial_};
  LiteralHandler on_literal_;
  ir::Kernel kernel_;
  std::size_t listed_ops_ = 0;
  std::vector<bool> expired_;  // by op: whether it belongs to a loop body that has ended
  std::vector<PredicateScope> predicates_;
  std::vector<std::size_t> open_predicates_;
  std::vector<ir::Shape> shared_shapes_;
  /// Equal tables are one. The first map spares a table that is used again the comparison.
  std::map<std::shared_ptr<const ir::Table>, std::int32_t> tables_by_identity_;
  std::map<std::reference_wrapper<const ir::Table>, std::int32_t, std::less<const ir::Table>>
      tables_by_value_;
  std::vector<LiteralEvent> unreported_;  // held until their op is known to be well typed
  int loop_depth_ = 0;
  ir::ValueId last_loop_ = 0;  // the first op that the last loop to end has added
};

}  // namespace sfjit::trace
