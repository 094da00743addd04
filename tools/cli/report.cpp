#include "tools/cli/report.hpp"

#include <fmt/format.h>

#include "files/buffers.hpp"
#include "files/errors.hpp"
#include "files/text.hpp"
#include "tools/cli/json.hpp"

namespace sfjit::cli {
namespace {

Json to_json(const sf::Config& config) {
  Json json = Json::object();
  for (const auto& [name, value] : config)
    json[name] = config.bools.contains(name) ? Json(value != 0) : Json(value);
  return json;
}

Json to_json(const Report& report) {
  Json json;
  for (const char* field : {"kernel", "backend", "grid", "block", "config", "status", "counters",
                            "cycles", "cache", "threads", "time_ns", "fault", "error"}) {
    json[field] = nullptr;
  }
  json["backend"] = to_string(report.backend);
  if (report.kernel) json["kernel"] = *report.kernel;
  if (const auto& launch = report.launch) {
    if (!report.calls) json["grid"] = cli::to_json(launch->grid);
    if (launch->block) json["block"] = cli::to_json(*launch->block);
    if (launch->config) json["config"] = to_json(*launch->config);
    if (launch->cache != sf::CacheOutcome::none) json["cache"] = to_string(launch->cache);
    json["threads"] = launch->threads;
    json["time_ns"] = {{"trace", launch->time.trace.count()},
                       {"compile", launch->time.compile.count()},
                       {"launch", launch->time.launch.count()}};
  }
  if (const auto& result = report.result) {
    const sf::Status status = result->status();
    json["status"] = {{"saturated", status.saturated},
                      {"div0", status.div0},
                      {"invalid", status.invalid},
                      {"exact", status.exact}};
    for (const sf::CounterField& field : sf::counter_fields)
      json["counters"][field.name] = result->counters.*field.member;
    json["cycles"] = result->counters.cycles();
  }
  json["fault"] = cli::to_json(report.fault);
  if (const auto& failure = report.failure) {
    json["error"] = {{"type", failure->type},
                     {"message", failure->message},
                     {"line", failure->line > 0 ? Json(failure->line) : Json()}};
  }
  for (const auto& [name, path, instead_of] : report.saved)
    json["saved"].push_back({{"name", name}, {"path", path}});
  if (report.calls) json["calls"] = *report.calls;
  if (report.is_failed_proof) json["proved"] = false;
  if (report.events) json["events"] = *report.events;
  return json;
}

std::string sizes(const sf::Dim3& size) {
  return fmt::format("({}, {}, {})", size.x, size.y, size.z);
}

void print_launch(const Report& report, const sf::LaunchInfo& launch) {
  const auto row = [](std::string_view label, const std::string& text) {
    fmt::print("  {:<9} {}\n", label, text);
  };
  fmt::print("{} on {}, {}{}\n", report.kernel.value_or(""), to_string(report.backend),
             report.calls ? counted(*report.calls, "call") : "grid " + sizes(launch.grid),
             launch.block ? ", block " + sizes(*launch.block) : "");
  std::vector<std::string> parts;
  if (launch.config) {
    for (const auto& [name, value] : *launch.config)
      parts.push_back(fmt::format("{}={}", name, value));
    row("config", fmt::format("{}", fmt::join(std::exchange(parts, {}), ", ")));
  }
  row("status", report.result ? files::format_status(report.result->status()) : "faulted");
  if (report.result) {
    for (const sf::CounterField& field : sf::counter_fields) {
      if (const std::uint64_t count = report.result->counters.*field.member)
        parts.push_back(fmt::format("{} {}", count, field.name));
    }
    row("counters", fmt::format("{}", fmt::join(parts, ", ")));
    row("cycles", std::to_string(report.result->counters.cycles()));
  }
  const std::string compile = fmt::format(
      ", compile {} (cache: {})", files::format_time(launch.time.compile), to_string(launch.cache));
  const std::string before = report.calls
                                 ? "compile " + files::format_time(launch.time.compile)
                                 : "trace " + files::format_time(launch.time.trace) +
                                       (launch.cache == sf::CacheOutcome::none ? "" : compile);
  row("time", fmt::format("{}, launch {}{}", before, files::format_time(launch.time.launch),
                          launch.threads > 1 ? fmt::format(" on {} threads", launch.threads) : ""));
  for (const auto& [name, array] : report.written) {
    const sf::Buffer& buffer = array.buffer;
    fmt::print("{} ({}) ={}{}\n", name, fmt::join(buffer.shape(), "x"),
               buffer.shape().size() > 1 ? '\n' : ' ', files::format_buffer(buffer, array.step));
  }
}

}  // namespace

Failure Failure::current() {
  try {
    throw;
  } catch (const sf::Error& error) {
    return {error.type(), error.what(), error.location().line};
  } catch (const files::InputError& error) {
    return {"InputError", error.what(), 0, 2};
  } catch (const std::bad_alloc&) {
    return {"SFLaunchError", "there is not enough memory"};
  } catch (const std::exception& error) {
    return {"SFInternalError", error.what()};
  }
}

void print(const Failure& failure) {
  std::fflush(stdout);
  fmt::print(stderr, "{}: {}\n", failure.exit_status == 2 ? "sfjit" : failure.type,
             failure.message);
}

int print(const Report& report, bool as_json) {
  if (as_json) {
    print_json(to_json(report));
  } else {
    if (report.launch) print_launch(report, *report.launch);
    if (report.events) fmt::print("\n{}", *report.events);
    if (report.failure) print(*report.failure);
  }
  std::fflush(stdout);
  for (const auto& [name, path, instead_of] : report.saved) {
    if (instead_of)
      fmt::print(stderr, "sfjit: the launch failed, so {} is as it was, and {} is saved in {}\n",
                 *instead_of, name, path);
  }
  return report.failure ? report.failure->exit_status : 0;
}

}  // namespace sfjit::cli
