// Keeps the counts of events in registers, over the longest stretches that a 16-bit lane can count.
//
// Safe because counts add up in any order. A launch that leaves a stretch early has faulted or been
// cancelled, and reports none. A guard comes before its program's stretches.
#include "loops/walk.hpp"
#include "passes/passes.hpp"

namespace sfjit::passes {
namespace {

using namespace loops;

constexpr Wide unbounded = most_tallied + 1;

/// The most that a statement adds to one lane of one count. A scalar of 64 bits cannot overflow.
Wide most_counted(const Target& target, const Statement& statement) {
  if (const Count* count = statement.as<Count>())
    return count->amount->is_vector() || (target.word < 64 && !count->is_direct) ? 1 : 0;
  if (statement.as<Part>() || statement.as<Guard>()) return unbounded;
  Wide most = 0;
  for (const Block* block : blocks_of(statement)) {
    for (const Statement& inner : *block) most += most_counted(target, inner);
  }
  if (const Loop* loop = statement.as<Loop>()) {
    most = loop->kind == Loop::Kind::programs ? unbounded : most * loop->most_trips();
  }
  return std::min(most, unbounded);
}

void add_to(const Target& target, Block& block) {
  Block out;
  Tally open;
  const auto close = [&] {
    bool counts = false;
    for_each<Count>(open.body, [&](const Count&) { counts = true; });
    append(out, counts ? Block{std::exchange(open, {})} : std::exchange(open, {}).body);
  };
  for (Statement& statement : block) {
    const Wide most = most_counted(target, statement);
    if (open.most + most > most_tallied) close();
    if (most <= most_tallied) {
      open.most += static_cast<std::int64_t>(most);
      open.body.push_back(std::move(statement));
      continue;
    }
    for (Block* inner : blocks_of(statement)) add_to(target, *inner);
    out.push_back(std::move(statement));
  }
  close();
  block = std::move(out);
}

}  // namespace

void add_tallies(Function& function) { add_to(function.target, function.body); }

}  // namespace sfjit::passes
