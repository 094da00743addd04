#include "emit/vector/tile_lifetimes.hpp"

#include <algorithm>

#include "emit/vector/loop_nodes.hpp"

namespace sfjit::emit {
namespace {

class Collector {
 public:
  explicit Collector(const Plan& plan)
      : plan_(plan), lifetimes_(plan.scalars.tile_sizes().size()) {}

  std::vector<Lifetime> run() {
    for (const Step& step : plan_.steps) {
      std::visit([&](const auto& each) { visit(each); }, step);
      ++step_;
    }
    return std::move(lifetimes_);
  }

 private:
  /// A loop, and the tiles from before it that every trip needs.
  struct Trips {
    int begin;
    std::vector<int> tiles{};
  };

  void use(const Scalar& scalar) {
    if (scalar.is_constant()) return;
    for (const int tile : plan_.scalars[scalar.symbol].tiles) {
      Lifetime& lifetime = lifetimes_[tile];
      if (lifetime.size == 0) lifetime = {plan_.scalars.tile_sizes()[tile], step_};
      lifetime.last = step_;
      const auto entered_later = [&](const Trips& trips) { return trips.begin >= lifetime.first; };
      if (const auto outermost = std::ranges::find_if(open_, entered_later);
          outermost != open_.end()) {
        outermost->tiles.push_back(tile);
      }
    }
  }

  void visit(const Assign& assign) {
    for (const Scalar& operand : assign.operands) use(operand);
  }

  void visit(const Call& call) {
    for (const Argument& argument : call.arguments) {
      if (const auto* scalar = std::get_if<Scalar>(&argument)) use(*scalar);
      if (const auto* view = std::get_if<View>(&argument)) use(view->pointer);
    }
  }

  void visit(const Rarely& rarely) {
    if (rarely.condition == 0) return;
    for (const Call& call : rarely.calls) visit(call);
  }

  void visit(const Aim& aim) {
    use(aim.view.pointer);
    if (aim.fill) visit(*aim.fill);
  }

  void visit(const RunLoop& run) {
    for_each_operand(plan_.loops[run.loop], [&](const Scalar& base, const Strides&) { use(base); });
  }

  void visit(const BeginTrips& begin) {
    open_.push_back({step_});
    for (const Move& start : begin.starts) use(start.variable);
  }

  void visit(const EndTrips&) {
    for (const int tile : open_.back().tiles) lifetimes_[tile].last = step_;
    open_.pop_back();
  }

  const Plan& plan_;
  std::vector<Lifetime> lifetimes_;
  std::vector<Trips> open_;
  int step_ = 0;
};

}  // namespace

std::vector<Lifetime> tile_lifetimes(const Plan& plan) { return Collector(plan).run(); }

}  // namespace sfjit::emit
