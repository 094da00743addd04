#include "runtime/api/c_reports.hpp"

#include <fmt/format.h>

namespace sfjit::c_api {
namespace {

std::pair<sfjit_status, const char*> failure_of(const sf::RunResult& result) {
  if (result.fault) return {SFJIT_DEVICE_ERROR, to_string(result.fault->kind)};
  if (result.cancelled) return {SFJIT_CANCELLED, "the launch was cancelled"};
  if (result.raised == sf::Event::invalid)
    return {SFJIT_INVALID_ERROR, "a result came from the square root of a negative value"};
  if (result.raised == sf::Event::div0)
    return {SFJIT_ZERO_DIVISION_ERROR, "a result came from a division by zero"};
  return {SFJIT_OVERFLOW_ERROR, "a result saturated"};
}

}  // namespace

sfjit_report& emptied(sfjit_report& report) {
  check_size(report, sizeof report, "report");
  std::ranges::fill(unknown_members(report), 0);
  return report = {report.size};
}

void fill(sfjit_report& report, const sf::LaunchInfo& info) {
  std::ranges::copy(std::array{info.grid.x, info.grid.y, info.grid.z}, report.grid);
  report.threads = info.threads;
}

void fill(sfjit_report& report, const sf::Counters& counters) {
  const sf::Counters& c = counters;
  report.result.counters = {c.programs,  c.lane_ops,  c.macs, c.loads,   c.stores,  c.barriers,
                            c.saturated, c.underflow, c.div0, c.invalid, c.cycles()};
}

void fill(sfjit_report& report, const sf::Fault& fault) {
  report.result.fault = {static_cast<int>(fault.kind) + 1,
                         fault.line,
                         {fault.program.x, fault.program.y, fault.program.z},
                         fault.offset.value_or(0)};
}

void fill(sfjit_report& report, const sf::RunResult& result) {
  fill(report, result.counters);
  if (result.fault) fill(report, *result.fault);
}

sfjit_status status_of(const sf::RunResult& result, std::string_view step) {
  if (result.ok()) return SFJIT_OK;
  const auto [status, cause] = failure_of(result);
  if (step.empty()) return failed(status, cause);
  thread_local std::array<char, 512> message;
  *fmt::format_to_n(message.data(), message.size() - 1, "{}, in {}", cause, step).out = 0;
  return failed(status, message.data());
}

}  // namespace sfjit::c_api
