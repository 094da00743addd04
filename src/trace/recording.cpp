#include "trace/recording.hpp"

#include <atomic>

#include "ir/verifier.hpp"

namespace sfjit::trace {
namespace {

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

}  // namespace

Recording::Recording(std::string name, std::optional<sf::Dim3> block, LiteralHandler on_literal)
    : serial_(next_serial()), on_literal_(std::move(on_literal)) {
  if (block) ir::check_block(*block);
  kernel_.name = std::move(name);
  kernel_.block = block;
}

ir::ValueId Recording::predicate() const {
  return open_predicates_.empty() ? ir::no_value : predicates_[open_predicates_.back()].mask;
}

void Recording::enter_predicate(ir::ValueId mask, const Place& place) {
  predicates_.push_back({mask, place, listed_ops_});
  open_predicates_.push_back(predicates_.size() - 1);
}

void Recording::leave_predicate() noexcept {
  if (open_predicates_.empty()) return;
  PredicateScope& scope = predicates_[open_predicates_.back()];
  scope.is_unused = scope.ops_before == listed_ops_;
  open_predicates_.pop_back();
}

std::vector<Place> Recording::unused_predicates() const {
  std::vector<Place> places;
  for (const PredicateScope& scope : predicates_) {
    if (scope.is_unused) places.push_back(scope.place);
  }
  return places;
}

ir::Kernel Recording::finish() && {
  ir::verify(kernel_);
  return std::move(kernel_);
}

}  // namespace sfjit::trace
