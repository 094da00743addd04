#include <fmt/format.h>

#include "files/errors.hpp"
#include "files/progress_line.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/pipeline_job.hpp"
#include "tools/cli/saves.hpp"
#include "tools/common/range_option.hpp"

namespace sfjit::cli {
namespace {

using Counterexample = sf::ProofReport::Counterexample;

Json to_json(const sf::ProofReport::Line& line) {
  Json json = cli::to_json(line, line.range), hazards = Json::array();
  for (const sf::Hazard hazard : line.hazards) hazards.push_back(to_string(hazard));
  json.update({{"headroom_db", or_null(line.headroom_db)},
               {"bits", or_null(line.bits)},
               {"hazards", hazards}});
  return json;
}

Json to_json(const std::map<std::string, sf::ValueRange>& ranges) {
  Json json = Json::object();
  for (const auto& [name, range] : ranges) json[name] = {range.low, range.high};
  return json;
}

Json to_json(const sf::ProofReport& report, const Json& saved) {
  Json lines = Json::array(), counterexample;
  for (const sf::ProofReport::Line& line : report.lines) {
    if (line.range || line.bits || !line.hazards.empty()) lines.push_back(to_json(line));
  }
  if (const auto& found = report.counterexample) {
    counterexample = {{"hazard", to_string(found->hazard)},
                      {"line", report.lines[found->line].number},
                      {"scalars", Json::object()},
                      {"saved", saved}};
    for (const auto& [name, argument] : found->arguments) {
      if (const auto* scalar = std::get_if<sf::Scalar>(&argument))
        counterexample["scalars"][name] = scalar->value();
    }
  }
  return {{"kernel", report.kernel},
          {"proved", report.proved},
          {"fixed_buffers", report.fixed_buffers},
          {"fixed_scalars", report.fixed_scalars},
          {"lines", lines},
          {"counterexample", counterexample},
          {"proved_ranges", to_json(report.proved_ranges)},
          {"error", nullptr}};
}

sf::ProofReport run_proof(const Job& job, const sf::DataRanges& ranges) {
  // Once the launch has passed its checks, only a range can be at fault.
  job.kernel.tune(job.how, job.values.arguments());
  const sf::PolicyScope already_applied(sf::Policy::all(sf::Action::ignore));
  try {
    return job.kernel.prove(job.how, ranges, job.values.arguments(),
                            files::progress_line("proving"));
  } catch (const sf::LaunchError& error) {
    files::reject("--range: {}", error.what());
  }
}

/// Gives each file by its argument's name. Other buffers are no part of it, and are not saved.
Json save(const Counterexample& found, std::span<const Save> saves) {
  Json saved = Json::object();
  for (const auto& [name, path, array] : saves) {
    if (!found.arguments.contains(name)) continue;
    files::write_array(
        path, {std::get<sf::Buffer>(found.arguments.at(name)), array.rate, array.bits, array.step});
    saved[name] = path;
  }
  return saved;
}

void offer_to_save(const Counterexample& found, std::span<const Save> saves, const Json& saved) {
  for (const Save& save : saves) {
    if (!saved.contains(save.name))
      fmt::print("Did not write {}: {} has no range, and so is as it was given.\n", save.path,
                 save.name);
  }
  std::vector<std::string> options;
  for (const auto& [name, argument] : found.arguments) {
    if (saved.contains(name)) {
      fmt::print("Wrote its {} to {}.\n", name, saved[name].get<std::string>());
    } else if (std::holds_alternative<sf::Buffer>(argument)) {
      options.push_back(fmt::format("--save {0}=bad-{0}.npy", name));
    }
  }
  if (!options.empty()) fmt::print("To keep it, add {}\n", fmt::join(options, " "));
}

Json to_json(const sf::PipelineProof& report, const Json& saved) {
  Json counterexample;
  if (const auto& found = report.counterexample) {
    counterexample = {{"hazard", to_string(found->hazard)},
                      {"step", found->step + 1},
                      {"line", report.steps[found->step].lines[found->line].number},
                      {"calls", found->calls},
                      {"saved", saved}};
  }
  const auto convert = [](const sf::ProofReport& step) {
    return Json{{"kernel", step.kernel}, {"lines", to_json(step, Json())["lines"]}};
  };
  return {{"pipeline", report.pipeline},
          {"proved", report.proved},
          {"steps", steps_to_json(report.steps, convert)},
          {"counterexample", counterexample},
          {"proved_ranges", to_json(report.proved_ranges)},
          {"error", nullptr}};
}

/// Its calls follow one another, as `sfjit run` takes a stream.
Counterexample as_streams(const sf::PipelineProof::Counterexample& found) {
  Counterexample streams;
  for (const auto& [name, buffer] : found.inputs) {
    sf::Shape shape = buffer.shape();
    if (shape.size() > 1) {
      shape[1] *= shape[0];
      shape.erase(shape.begin());
    }
    streams.arguments[name] = buffer.reshape(shape);
  }
  return streams;
}

int prove_pipeline(const Options& options, const sf::DataRanges& ranges) {
  const PipelineJob job(options);
  const std::vector<Save> saves =
      checked_saves(options, "input", [&](const std::string& name, const std::string& path) {
        const auto port = std::ranges::find(job.pipeline.inputs(), name, &sf::Port::name);
        if (port == job.pipeline.inputs().end()) return std::optional<files::Array>();
        return std::optional(with_scale_of(
            *port, job.values.sound_of(name).to_save(sf::Device().alloc(port->shape, port->type),
                                                     path, "--rate HZ")));
      });
  sf::PipelineProof report;
  try {
    report = job.pipeline.prove(ranges, nullptr, files::progress_line("proving"));
  } catch (const sf::LaunchError& error) {
    files::reject("--range: {}", error.what());
  }
  const Counterexample found =
      report.counterexample ? as_streams(*report.counterexample) : Counterexample();
  const Json saved = save(found, saves);
  if (options.json) {
    print_json(to_json(report, saved));
  } else {
    fmt::print("{}", to_string(report));
    if (report.counterexample) offer_to_save(found, saves, saved);
  }
  return report.proved ? 0 : 1;
}

}  // namespace

int prove(const Options& options) {
  const sf::DataRanges ranges = tools::parse_ranges(options.ranges);
  if (names_pipeline(options)) return prove_pipeline(options, ranges);
  const Job job(options);
  const std::vector<Save> saves = checked_saves(options, job.values);
  const sf::ProofReport report = run_proof(job, ranges);
  const Json saved = report.counterexample ? save(*report.counterexample, saves) : Json();
  if (options.json) {
    print_json(to_json(report, saved));
  } else {
    fmt::print("{}", to_string(report));
    if (report.counterexample) offer_to_save(*report.counterexample, saves, saved);
  }
  return report.proved ? 0 : 1;
}

}  // namespace sfjit::cli
