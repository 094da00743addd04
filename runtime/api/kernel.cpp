// sf::Kernel and sf::Trace.
#include <set>

#include "ir/text.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/policy.hpp"
#include "runtime/launch/snapshot.hpp"
#include "runtime/reports/compare.hpp"
#include "runtime/reports/reports.hpp"
#include "text/text.hpp"

namespace sf {

using namespace sfjit;
using runtime::KernelState;

std::string Trace::emit(Form form) const {
  const auto& kernel = *static_cast<const ir::Kernel*>(ir_.get());
  if (form == Form::ir) return ir::print(kernel);
  if (form == Form::loops) return loops_after("");
  const emit::Emitted emitted =
      form == Form::portable_c ? emit::portable_c(kernel) : runtime::vector_c(kernel);
  if (form == Form::c || form == Form::portable_c) return emitted.source;
  return jit::compile(runtime::unit_of(emitted),
                      form == Form::llvm ? jit::Output::llvm : jit::Output::assembly);
}

std::string Trace::loops_after(std::string_view pass) const {
  return passes::loops_after(*static_cast<const ir::Kernel*>(ir_.get()), runtime::loop_target(),
                             pass);
}

Kernel Kernel::from_ir(std::string_view text, const std::string& file) {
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
    constexpr std::array accepted{trace::kinds(Kind::integer, Kind::sf16),
                                  trace::kinds(Kind::buffer), trace::kinds(Kind::constant)};
    definition.parameters.push_back(
        {names.empty() ? fmt::format("arg{}", at) : std::move(names[at]),
         accepted[static_cast<std::size_t>(kinds[at])]});
  }
  trace::set_body(definition,
                  [body = std::move(body)](
                      trace::Tracer& tracer, std::span<const trace::Symbol> symbols,
                      const trace::Request&) { trace::run_cpp_body(tracer, symbols, body); });
  return KernelState::wrap(std::move(definition));
}

const std::string& Kernel::name() const { return KernelState::of(*this).definition().name; }

std::vector<std::string> Kernel::parameters() const {
  return trace::names_of(KernelState::of(*this).definition().parameters);
}

Kernel Kernel::autotune(std::vector<Config> configs, std::vector<std::string> key) const {
  trace::Definition definition = KernelState::of(*this).definition();
  const trace::Tuning& tuning =
      definition.tuning.emplace(trace::Tuning{std::move(configs), std::move(key)});
  if (const auto problem = trace::tuning_problem(tuning, definition.parameters))
    fail({}, "{}", *problem);
  return KernelState::wrap(std::move(definition));
}

LaunchResult Kernel::launch(const Launch& how, std::span<const Argument> arguments) const {
  LaunchResult result = runtime::execute(KernelState::of(*this).prepare(how, arguments), how);
  runtime::apply_policy(name(), result);
  return result;
}

std::optional<std::string> Kernel::check(const Launch& how,
                                         std::span<const Argument> arguments) const {
  runtime::Prepared launch = KernelState::of(*this).prepare(how, arguments);
  const auto run = [&](Backend backend, const runtime::Snapshot& copies) {
    const ir::Outcome outcome =
        launch.specialization.executable(backend, launch.info)
            .run({launch.info.grid, copies.arguments(), how.cancellation}, {.most = how.threads});
    if (outcome.cancelled) throw CancelledError("the check was cancelled");
    return outcome;
  };
  const runtime::Snapshot tested(launch.invocation().arguments),
      oracle(launch.invocation().arguments);
  return runtime::first_difference(launch.kernel(),
                                   {run(Backend::interp, oracle), oracle.arguments()},
                                   {run(how.backend, tested), tested.arguments()}, how.backend);
}

std::string Kernel::explain(const Launch& how, std::span<const Argument> arguments) const {
  return runtime::explain(KernelState::of(*this).prepare(how, arguments), how.threads);
}

Trace Kernel::trace(const Launch& how, std::span<const Argument> arguments) const {
  KernelState& state = KernelState::of(*this);
  const auto& tuning = state.definition().tuning;
  const auto config = tuning ? std::make_shared<const Config>(tuning->configs.front()) : nullptr;
  return state.prepare(how, {state.definition(), arguments}, config).trace();
}

}  // namespace sf
