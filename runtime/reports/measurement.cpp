#include "runtime/reports/measurement.hpp"

#include <algorithm>

#include "number/quantize.hpp"
#include "support/cancellation.hpp"

namespace sfjit::runtime {
namespace {

using ir::DType;
using ir::ValueId;
using Line = sf::AccuracyReport::Line;

/// Whether each op's result is one of its line's: it is stored, carried, used on another line, or
/// not used at all.
std::vector<bool> find_handed_on(const ir::Kernel& kernel, std::span<const std::int32_t> line_of) {
  std::vector<bool> is_handed_on(kernel.ops.size()), is_used(kernel.ops.size());
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const ir::Op& op = kernel[id];
    if (!is_used[id]) is_handed_on[id] = true;
    const bool passes_on =
        op.is(ir::OpClass::control) || (op.is(ir::OpClass::shape) && is_handed_on[id]);
    op.for_each_use([&](ValueId use) {
      is_used[use] = true;
      if (passes_on || line_of[use] != line_of[id]) is_handed_on[use] = true;
    });
  }
  return is_handed_on;
}

/// A wrap outweighs any rounding, also where it sets off worse clamping on a later line.
std::optional<std::size_t> find_worst(const std::vector<Line>& lines) {
  std::optional<std::size_t> worst;
  const auto rank = [](const Line& line) {
    return std::pair(line.wraps == 0 || line.bits <= 64, *line.own_snr_db);
  };
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (!std::isfinite(lines[at].own_snr_db.value_or(HUGE_VAL))) continue;
    if (!worst || rank(lines[at]) < rank(lines[*worst])) worst = at;
  }
  return worst;
}

Interval enclosing(const domains::TwinTally& twins) {
  const auto limit = static_cast<double>(domains::farthest);
  return {static_cast<Wide>(std::clamp(std::floor(twins.low), -limit, limit)),
          static_cast<Wide>(std::clamp(std::ceil(twins.high), -limit, limit))};
}

}  // namespace

void Comparison::add(std::int64_t element, double twin) {
  const auto exact = static_cast<double>(element);
  ++elements_;
  powers_.add(exact, twin);
  max_error_ = std::max(max_error_, std::abs(exact - twin));
  total_error_ += exact - twin;
}

sf::AccuracyReport::Written Comparison::written(const std::string& name) const {
  return {name, elements_, powers_.decibels(), std::isnan(powers_.error) ? NAN : max_error_,
          total_error_ / static_cast<double>(std::max<std::int64_t>(elements_, 1))};
}

Measurement::Measurement(const ResolvedLaunch& launch, TwinStore& earlier,
                         const sf::Progress& progress)
    : launch_(launch),
      kernel_(launch.kernel()),
      listing_(kernel_),
      is_handed_on_(find_handed_on(kernel_, listing_.line_of())),
      roles_(kernel_, launch.invocation()),
      copies_(kernel_, launch.invocation().arguments) {
  announce_long_work(launch.cancellation);
  run(earlier, progress);
  if (!roles_.revise(run_->seen())) return;
  copies_ = Snapshot(kernel_, launch.invocation().arguments);
  run(earlier, progress ? [&](double) { progress(1); } : sf::Progress());
}

void Measurement::run(TwinStore& earlier, const sf::Progress& progress) {
  twins_.clear();
  arguments_ = twinned_arguments(earlier);
  run_ = std::make_unique<domains::Twinned>(
      kernel_, ir::Invocation{launch_.info.grid, copies_.arguments(), launch_.cancellation},
      arguments_, listing_.line_of(), roles_);
  run_->run(progress);
}

std::vector<domains::Twinned::Argument> Measurement::twinned_arguments(TwinStore& earlier) {
  const ir::Regions regions(kernel_, launch_.invocation().arguments);
  for (const ir::Region& region : regions.all()) twins_.emplace_back(region.size);
  std::vector<domains::Twinned::Argument> arguments;
  for (const BoundArgument& given : launch_.binding.bound_arguments()) {
    domains::Twinned::Argument& argument = arguments.emplace_back();
    if (!given.buffer) {
      const double lost = given.literal ? rounded_off(*given.literal, given.value) : 0;
      argument.twins = twins_.emplace_back(1, static_cast<double>(given.value) + lost).data();
    } else if (given.value > 0) {
      const auto [region, start] = regions.find(given.buffer->address());
      argument.twins = &twins_[region][start];
      argument.is_written.resize(given.value);
      argument.has_twin = earlier.read(*given.buffer, argument.twins);
    }
  }
  return arguments;
}

void Measurement::keep_twins(TwinStore& store) const {
  const PerParameter<BoundArgument> given = launch_.binding.bound_arguments();
  for (std::size_t at = 0; at < given.size(); ++at) {
    if (launch_.specialization->is_stored(at))
      store.write(*given[at].buffer, copies_.copy_of(*given[at].buffer).ints(),
                  arguments_[at].twins, arguments_[at].has_twin);
  }
}

sf::AccuracyReport::Written Measurement::compare_buffer(std::size_t parameter) const {
  const auto& [name, kind, type] = kernel_.parameters[parameter];
  const double* const twins = arguments_[parameter].twins;
  const std::vector<bool>& is_written = arguments_[parameter].is_written;
  Comparison comparison;
  for (std::int64_t at = 0; at < std::ssize(is_written); ++at) {
    if (is_written[at])
      comparison.add(read_element(type, copies_.arguments()[parameter].data, at), twins[at]);
  }
  return comparison.written(name);
}

/// Ints have scales of their own, so they count only on a line that hands on no sf16.
void Measurement::measure_error(std::size_t at, Line& line) const {
  for (const DType type : {DType::sf16, DType::integer}) {
    std::optional<domains::TwinTally> sum;
    for (const ValueId id :
         type == DType::sf16 ? listing_.ranged_ops_of(at) : listing_.ops_of(at, type)) {
      const domains::TwinTally& tally = run_->tallies()[id];
      if (!is_handed_on_[id] || !tally.has_reals) continue;
      if (!sum) sum.emplace();
      sum->overall += tally.overall;
      sum->own += tally.own;
    }
    if (!sum) continue;
    // What a real quotient leaves over is 0, and so is no signal.
    if (type == DType::integer && sum->overall.signal == 0 && sum->overall.error > 0) return;
    line.snr_db = sum->overall.decibels();
    line.own_snr_db = sum->own.decibels();
    return;
  }
}

void Measurement::measure_range(std::size_t at, Line& line, bool has_wrapped) const {
  sf::ValueRange range{HUGE_VAL, -HUGE_VAL};
  for (const ValueId id : listing_.ranged_ops_of(at)) {
    range.low = std::min(range.low, run_->tallies()[id].low / code_scale);
    range.high = std::max(range.high, run_->tallies()[id].high / code_scale);
  }
  if (range.low <= range.high) line.range = range;

  Interval ints = domains::no_values;
  for (const ValueId id : listing_.ops_of(at, DType::integer)) {
    // After a wrap, the size of an exact int is an accident.
    const domains::TwinTally& twins = run_->tallies()[id];
    ints =
        ints.hull(has_wrapped && twins.low <= twins.high ? enclosing(twins)
                                                         : run_->exact().tallies()[id].unbounded);
  }
  line.bits = bits_for(ints);

  double scale = 1;
  for (const ValueId id : listing_.ops_of(at)) {
    line.wraps += run_->exact().tallies()[id].count(domains::wrap);
    line.saturated += run_->exact().tallies()[id].count(ir::saturated);
    const ir::Op& op = kernel_[id];
    if (!op.is_store() && (op.events() & ir::saturated) == 0) continue;
    const double peak = std::max({0.0, -run_->tallies()[id].low, run_->tallies()[id].high});
    scale = std::min(scale, static_cast<double>(domains::limits_of(kernel_, op).high) / peak);
  }
  if (line.saturated > 0 && scale < 1) line.scale = scale;
}

void Measurement::qualify(std::size_t at, Line& line) const {
  for (const ValueId id : listing_.ops_of(at)) {
    const domains::TwinTally& tally = run_->tallies()[id];
    line.has_int_coefficients |= roles_[id].has_coefficient && tally.has_reals;
    line.withheld |= std::isnan(tally.overall.error);
    if (tally.ambiguity != domains::Ambiguity::none && !line.ambiguity)
      line.ambiguity = advice_for(tally.ambiguity);
  }
  if (!line.withheld) return;
  line.snr_db = line.scale = std::nullopt;
  line.range = std::nullopt;
  if (std::isnan(line.own_snr_db.value_or(0))) line.own_snr_db = std::nullopt;
}

sf::AccuracyReport Measurement::report() const {
  sf::AccuracyReport report{
      .kernel = kernel_.name, .lines = listing_.lines<Line>(), .label = text_of(current_label())};
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    if (launch_.specialization->is_stored(at)) report.buffers.push_back(compare_buffer(at));
    if (arguments_[at].is_taken_as_exact)
      report.exact_buffers.push_back(kernel_.parameters[at].name);
  }
  const bool has_wrapped = std::ranges::any_of(
      run_->exact().tallies(), [](const auto& tally) { return tally.count(domains::wrap) > 0; });
  for (std::size_t at = 0; at < report.lines.size(); ++at) {
    measure_error(at, report.lines[at]);
    measure_range(at, report.lines[at], has_wrapped);
    qualify(at, report.lines[at]);
  }
  const bool withholds = std::ranges::any_of(report.lines, &Line::withheld);
  for (Line& line : report.lines) {
    if (!withholds) line.ambiguity.reset();  // it was only in lanes that nothing reads
  }
  // A line with no figure of its own may be the worst.
  const auto is_unranked = [](const Line& line) { return line.ambiguity && !line.own_snr_db; };
  if (std::ranges::none_of(report.lines, is_unranked)) report.worst_line = find_worst(report.lines);
  if (const auto& trap = run_->exact().trap()) report.fault = to_fault(kernel_, *trap);
  return report;
}

}  // namespace sfjit::runtime
