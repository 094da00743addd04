#include "runtime/api/kernel.hpp"

#include <set>

#include "files/text.hpp"
#include "ir/text.hpp"
#include "runtime/api/accuracy.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/policy.hpp"
#include "runtime/pipeline/recorder.hpp"
#include "runtime/reports/compare.hpp"
#include "runtime/reports/reports.hpp"
#include "support/float_mode.hpp"

sfjit::runtime::ResolvedLaunch sfjit::runtime::resolve_on_data(
    const sf::Kernel& kernel, const sf::Launch& how, std::span<const sf::Argument> arguments) {
  ResolvedLaunch launch = KernelState::of(kernel).resolve(how, arguments);
  std::ranges::for_each(launch.binding.buffers(), &sf::Buffer::check_host_access);
  return launch;
}

namespace sf {

using namespace sfjit;
using runtime::KernelState;

namespace {

std::string unnamed(std::size_t position) { return fmt::format("arg{}", position); }

}  // namespace

Kernel Kernel::from_ir(std::string_view text, const std::string& file) {
  const DefaultFloatMode float_mode;
  return KernelState::wrap(trace::define(ir::parse(text, file)));
}

Kernel detail::make_kernel(std::string name, std::vector<std::string> names,
                           const std::vector<ParameterKind>& kinds, bool thread_style,
                           std::function<void(std::span<const Bound>)> body) {
  using trace::Kind;
  if (!names.empty() && (names.size() != kinds.size() ||
                         std::set(names.begin(), names.end()).size() != names.size())) {
    fail({}, "'{}' has {}, and needs a different name for each", name,
         counted(kinds.size(), "parameter"));
  }
  trace::Definition definition{std::move(name), {}, thread_style};
  for (std::size_t at = 0; at < kinds.size(); ++at) {
    constexpr std::array accepted{
        trace::kinds(Kind::integer, Kind::sf16), trace::kinds(Kind::buffer),
        trace::kinds(Kind::host_integer, Kind::host_bool),
        trace::kinds(Kind::host_integer, Kind::host_bool, Kind::host_float),
        trace::kinds(Kind::host_string)};
    definition.parameters.push_back({names.empty() ? unnamed(at) : std::move(names[at]),
                                     accepted[static_cast<std::size_t>(kinds[at])]});
  }
  trace::set_body(definition, trace::cpp_body(std::move(body)));
  return KernelState::wrap(std::move(definition));
}

void detail::refuse_constexpr(std::span<const std::string> names, std::size_t position,
                              std::int64_t value, std::int64_t least, std::uint64_t greatest) {
  refuse("the argument '{}' is {}, and the type of its C++ parameter holds only {} to {}",
         names.empty() ? unnamed(position) : names[position], value, least, greatest);
}

const std::string& Kernel::name() const { return KernelState::of(*this).definition().name; }

std::vector<std::string> Kernel::parameters() const {
  return trace::names_of(KernelState::of(*this).definition().parameters);
}

std::vector<std::string> Kernel::constexprs() const {
  std::vector<std::string> names;
  for (const trace::Parameter& parameter : KernelState::of(*this).definition().parameters) {
    if (parameter.is_constexpr()) names.push_back(parameter.name);
  }
  return names;
}

std::vector<std::filesystem::path> Kernel::imports() const {
  const auto& imports = KernelState::of(*this).definition().imports;
  return imports ? imports() : std::vector<std::filesystem::path>();
}

bool Kernel::takes_block() const { return KernelState::of(*this).definition().thread_style; }

Kernel Kernel::autotune(std::vector<Config> configs, std::vector<std::string> key) const {
  return autotune(std::move(configs), std::move(key), TuneBy::cycles);
}

Kernel Kernel::autotune(std::vector<Config> configs, std::vector<std::string> key,
                        TuneBy by) const {
  trace::Definition definition = KernelState::of(*this).definition();
  const trace::Tuning& tuning =
      definition.tuning.emplace(trace::Tuning{std::move(configs), std::move(key), by});
  if (const auto problem = trace::tuning_problem(tuning, definition.parameters))
    fail({}, "{}", *problem);
  return KernelState::wrap(std::move(definition));
}

LaunchResult Kernel::launch(const Launch& how, std::span<const Argument> arguments) const {
  const DefaultFloatMode float_mode;
  const runtime::ResolvedLaunch launch = KernelState::of(*this).resolve(how, arguments);
  if (pipeline::Recorder* const recorder = pipeline::Recorder::active()) {
    recorder->add_launch(launch);
    return {launch.info, {}, /*exact=*/false};
  }
  runtime::measure_in_scope(launch);
  LaunchResult result = runtime::execute(launch, how);
  runtime::apply_policy(name(), result);
  return result;
}

std::optional<std::string> Kernel::check(const Launch& how,
                                         std::span<const Argument> arguments) const {
  const DefaultFloatMode float_mode;
  runtime::ResolvedLaunch launch = runtime::resolve_on_data(*this, how, arguments);
  const runtime::Executable& tested =
      launch.specialization->executable(how.backend, how.cancellation, launch.info);
  return runtime::check(launch, tested, how);
}

std::string Kernel::explain(const Launch& how, std::span<const Argument> arguments) const {
  const DefaultFloatMode float_mode;
  return runtime::explain(KernelState::of(*this).resolve(how, arguments), how.threads);
}

EventReport Kernel::events(const Launch& how, std::span<const Argument> arguments) const {
  const DefaultFloatMode float_mode;
  return runtime::gather_events(runtime::resolve_on_data(*this, how, arguments));
}

ProofReport Kernel::prove(const Launch& how, const DataRanges& ranges,
                          std::span<const Argument> arguments, const Progress& progress) const {
  const DefaultFloatMode float_mode;
  return runtime::prove(runtime::resolve_on_data(*this, how, arguments), ranges, progress);
}

Trace Kernel::tune(const Launch& how, std::span<const Argument> arguments) const {
  const DefaultFloatMode float_mode;
  return KernelState::of(*this).resolve(how, arguments).trace();
}

Trace Kernel::trace(const Launch& how, std::span<const Argument> arguments) const {
  const DefaultFloatMode float_mode;
  KernelState& state = KernelState::of(*this);
  const auto& tuning = state.definition().tuning;
  const auto config = tuning ? std::make_shared<const Config>(tuning->configs.front()) : nullptr;
  return state.resolve(how, {state.definition(), arguments}, config).trace();
}

}  // namespace sf
