#include "runtime/api/accuracy.hpp"

#include <cmath>

#include "files/text.hpp"
#include "runtime/api/kernel.hpp"
#include "runtime/reports/measurement.hpp"
#include "support/float_mode.hpp"
#include "support/internals.hpp"

namespace sfjit::runtime {

void measure_in_scope(const ResolvedLaunch& launch) {
  const sf::AccuracyScope* const scope = sf::AccuracyScope::current();
  if (!scope) return;
  launch.check_stores();
  TwinStore& store = TwinStore::of(scope->twins());
  const Measurement measurement(launch, store, sf::Internals::progress(*scope));
  measurement.keep_twins(store);
  store.add(measurement.report());
}

void copy_twins_in_scope(const sf::Buffer& from, const sf::Buffer& to) {
  const sf::AccuracyScope* const scope = sf::AccuracyScope::current();
  if (!scope) return;
  TwinStore& store = TwinStore::of(scope->twins());
  store.copy(store, from, to);
}

}  // namespace sfjit::runtime

namespace sf {
namespace {

using namespace sfjit;
using runtime::TwinStore;

thread_local const AccuracyScope* innermost = nullptr;

/// From a twin's value to its codes or ints.
double scale_of(const Buffer& buffer) {
  return buffer.element_type() == ElementType::sf16 ? code_scale : 1;
}

}  // namespace

Twins::Twins() : state_(std::make_shared<TwinStore>()) {}

void Twins::set(const Buffer& buffer, std::span<const double> values) const {
  const DefaultFloatMode float_mode;
  if (std::ssize(values) != buffer.size()) {
    refuse("a buffer of {} cannot take {}", counted(buffer.size(), "element"),
           counted(values.size(), "twin"));
  }
  const std::vector<std::int64_t> elements = buffer.ints();
  std::vector<double> twins(values.size());
  for (std::size_t at = 0; at < twins.size(); ++at) {
    twins[at] = std::isfinite(values[at]) ? values[at] * scale_of(buffer)
                                          : static_cast<double>(elements[at]);
  }
  TwinStore::of(*this).write(buffer, elements, twins.data());
}

std::vector<double> Twins::get(const Buffer& buffer) const {
  const DefaultFloatMode float_mode;
  std::vector<double> values(buffer.size());
  TwinStore::of(*this).read(buffer, values.data());
  for (double& value : values) value /= scale_of(buffer);
  return values;
}

std::vector<AccuracyReport> Twins::reports() const { return TwinStore::of(*this).reports(); }

AccuracyScope::AccuracyScope(Twins twins, Progress progress)
    : twins_(std::move(twins)),
      progress_(std::move(progress)),
      outer_(std::exchange(innermost, this)) {}

AccuracyScope::~AccuracyScope() { innermost = outer_; }

const AccuracyScope* AccuracyScope::current() { return innermost; }

AccuracyReport Kernel::accuracy(const Launch& how, std::span<const Argument> arguments,
                                const Progress& progress) const {
  const DefaultFloatMode float_mode;
  const PolicyScope policy_off(Policy::all(Action::ignore));
  const runtime::ResolvedLaunch launch = runtime::resolve_on_data(*this, how, arguments);
  const Twins earlier = innermost ? innermost->twins() : Twins();
  return runtime::Measurement(launch, TwinStore::of(earlier), progress).report();
}

}  // namespace sf
