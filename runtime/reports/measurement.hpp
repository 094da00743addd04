// One launch, run on copies of its buffers with a twin beside each value.
#pragma once

#include "domains/twinned.hpp"
#include "runtime/launch/resolved_launch.hpp"
#include "runtime/launch/snapshot.hpp"
#include "runtime/reports/listing.hpp"
#include "runtime/reports/twin_store.hpp"

namespace sfjit::runtime {

/// Of a buffer's elements with their twins.
class Comparison {
 public:
  void add(std::int64_t element, double twin);
  sf::AccuracyReport::Written written(const std::string& name) const;

 private:
  domains::Powers powers_;
  std::int64_t elements_ = 0;
  double max_error_ = 0, total_error_ = 0;
};

class Measurement {
 public:
  /// Runs it. The buffers start with the twins that `earlier` has for them.
  Measurement(const ResolvedLaunch& launch, TwinStore& earlier, const sf::Progress& progress);

  sf::AccuracyReport report() const;
  /// Keeps the twins of what the launch writes, for when it has run on the buffers themselves.
  void keep_twins(TwinStore& store) const;

 private:
  void run(TwinStore& earlier, const sf::Progress& progress);
  std::vector<domains::Twinned::Argument> twinned_arguments(TwinStore& earlier);
  sf::AccuracyReport::Written compare_buffer(std::size_t parameter) const;
  void measure_error(std::size_t at, sf::AccuracyReport::Line& line) const;
  void measure_range(std::size_t at, sf::AccuracyReport::Line& line, bool has_wrapped) const;
  void qualify(std::size_t at, sf::AccuracyReport::Line& line) const;

  const ResolvedLaunch& launch_;
  const ir::Kernel& kernel_;
  const Listing listing_;
  const std::vector<bool> is_handed_on_;  // by op
  domains::IntRoles roles_;
  Snapshot copies_;
  std::vector<std::vector<double>> twins_;  // of each region, and then of each scalar
  std::vector<domains::Twinned::Argument> arguments_;
  std::unique_ptr<domains::Twinned> run_;
};

}  // namespace sfjit::runtime
