#include "trace/recording.hpp"

#include <algorithm>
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

Recording::Rehearsal::Rehearsal(Recording& recording)
    : recording_(recording),
      loop_(recording.last_loop_),
      end_(recording.kernel_.size()),
      listed_ops_(recording.listed_ops_),
      predicates_(recording.predicates_.size()),
      loop_depth_(recording.loop_depth_) {
  recording.value_serials_.push_back(next_serial());
  // The loop counts once toward the limit on ops.
  recording.listed_ops_ -=
      std::ranges::count_if(std::span(recording.kernel_.ops).subspan(loop_), &ir::Op::is_listed);
}

Recording::Rehearsal::~Rehearsal() {
  recording_.value_serials_.pop_back();
  recording_.kernel_.ops.resize(end_);
  recording_.expired_.resize(end_);
  recording_.predicates_.resize(predicates_);
  std::erase_if(recording_.open_predicates_, [&](std::size_t at) { return at >= predicates_; });
  recording_.listed_ops_ = listed_ops_;
  recording_.loop_depth_ = loop_depth_;
  recording_.last_loop_ = loop_;
}

bool Recording::Rehearsal::repeats_loop() const {
  const auto is_copy = [&](ir::ValueId first, ir::ValueId again) {
    return again == (first < loop_ ? first : first + end_ - loop_);
  };
  const std::span ops(recording_.kernel_.ops);
  return std::ranges::equal(
      ops.subspan(loop_, end_ - loop_), ops.subspan(end_), [&](const ir::Op& a, const ir::Op& b) {
        return a.opcode == b.opcode && a.type == b.type && a.immediate == b.immediate &&
               is_copy(a.predicate, b.predicate) && std::ranges::equal(a.inputs, b.inputs, is_copy);
      });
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
