#include "sfjit/prepared.hpp"

#include "runtime/api/kernel.hpp"
#include "runtime/api/shapes.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/policy.hpp"
#include "support/float_mode.hpp"
#include "support/suggestion.hpp"

namespace sf {

using namespace sfjit;

class PreparedLaunch::State {
 public:
  State(const runtime::ResolvedLaunch& launch, const trace::Definition& definition, Backend backend)
      : info(launch.info),
        specialization_(launch.specialization),
        executable_(specialization_->executable(backend, launch.cancellation, info)),
        buffers_(launch.binding.buffers()),

        arguments_(launch.arguments.begin(), launch.arguments.end()) {
    const auto start = std::chrono::steady_clock::now();
    executable_.prepare(launch.cancellation, scratch_);
    info.time.compile += std::chrono::steady_clock::now() - start;

    for (const ir::Parameter& parameter : launch.kernel().parameters)
      parameters_.push_back(trace::parameter_for(parameter));
    for (const trace::Parameter& parameter : definition.parameters) {
      if (parameter.is_constexpr()) constexprs_.push_back(parameter.name);
    }
    // A warning would call the host's handler, or write to a file.
    for (Action* action : {&policy_.invalid, &policy_.divide, &policy_.over, &policy_.under}) {
      if (*action == Action::warn) *action = Action::ignore;
    }
  }

  void borrow(std::string_view name, void* data, std::size_t size, int element_bytes,
              bool is_writable) {
    const std::size_t at = position_of(name);
    if (parameters_[at].accepts != trace::kinds(trace::Kind::buffer))
      refuse("the argument '{}' is no buffer", name);
    if (!is_writable) specialization_->check_not_stored(at);
    const ElementType type = specialization_->kernel()->parameters[at].element;
    if (element_bytes != size_in_bytes(type)) {
      refuse("'{}' was prepared with {}, and this memory has elements of {} bits", name,
             to_string(type), 8 * element_bytes);
    }
    runtime::check_memory(data, size, type);
    runtime::check_buffer_size(name, static_cast<std::int64_t>(size));
    replace(at, {data, static_cast<std::int64_t>(size)});
  }

  void set(std::string_view name, const Argument& value) {
    const std::size_t at = position_of(name);
    const runtime::BoundArgument bound = runtime::bind(parameters_[at], value, policy_);
    if (bound.buffer) check_device(bound.buffer->device());
    if (bound.buffer && !bound.buffer->writable()) specialization_->check_not_stored(at);
    replace(at, {bound.buffer ? bound.buffer->address() : nullptr, bound.value});
  }

  RunResult run(const Cancellation* cancellation) {
    const DefaultFloatMode float_mode;
    const ir::Outcome outcome =
        executable_.run_prepared({info.grid, arguments_, cancellation}, scratch_);
    if (outcome.trap) return {.fault = to_fault(*specialization_->kernel(), *outcome.trap)};
    if (outcome.cancelled) return {.cancelled = true};
    return {outcome.counters, runtime::raised_event(policy_, outcome.counters)};
  }

  static void check_device(const Device& device) {
    if (device != Device())
      refuse("a prepared launch runs on {}, and not on {}", Device().name(), device.name());
  }

  LaunchInfo info;

 private:
  void replace(std::size_t at, const ir::RawArgument& argument) {
    runtime::check_overlaps(*specialization_->kernel(), arguments_, at, argument);
    arguments_[at] = argument;
  }

  std::size_t position_of(std::string_view name) const {
    const auto found = std::ranges::find(parameters_, name, &trace::Parameter::name);
    if (found != parameters_.end()) return found - parameters_.begin();
    if (std::ranges::count(constexprs_, name) > 0)
      refuse("'{}' is a constexpr; prepare a launch for each of its values", name);
    refuse("'{}' has no parameter '{}'{}", specialization_->kernel()->name, name,
           suggestion(name, trace::names_of(parameters_)));
  }

  std::shared_ptr<runtime::Specialization> specialization_;
  const runtime::Executable& executable_;
  runtime::Scratch scratch_;
  Policy policy_ = current_policy();
  std::vector<Buffer> buffers_;  // kept to the end, since a setter must free nothing
  std::vector<std::string> constexprs_;

  // One for each parameter that is no constexpr.
  std::vector<trace::Parameter> parameters_;
  std::vector<ir::RawArgument> arguments_;
};

PreparedLaunch Kernel::prepare(const Launch& how, std::span<const Argument> arguments) const {
  const DefaultFloatMode float_mode;
  runtime::check_can_prepare(how.backend);
  runtime::KernelState& state = runtime::KernelState::of(*this);
  const runtime::ResolvedLaunch launch = runtime::resolve_on_data(*this, how, arguments);
  PreparedLaunch::State::check_device(launch.binding.device());
  launch.check_stores();
  return PreparedLaunch(
      std::make_unique<PreparedLaunch::State>(launch, state.definition(), how.backend));
}

PreparedLaunch::PreparedLaunch(std::unique_ptr<State> state) : state_(std::move(state)) {}
PreparedLaunch::PreparedLaunch(PreparedLaunch&&) noexcept = default;
PreparedLaunch& PreparedLaunch::operator=(PreparedLaunch&&) noexcept = default;
PreparedLaunch::~PreparedLaunch() = default;

PreparedLaunch::State& PreparedLaunch::state() const {
  if (!state_) refuse("this prepared launch has been moved from");
  return *state_;
}

void PreparedLaunch::set_memory(std::string_view name, std::span<std::int16_t> memory) {
  borrow(name, memory.data(), memory.size(), sizeof memory[0], /*is_writable=*/true);
}

void PreparedLaunch::set_input(std::string_view name, std::span<const std::int16_t> memory) {
  borrow(name, const_cast<std::int16_t*>(memory.data()), memory.size(), sizeof memory[0],
         /*is_writable=*/false);
}

void PreparedLaunch::borrow(std::string_view name, void* data, std::size_t size, int element_bytes,
                            bool is_writable) {
  state().borrow(name, data, size, element_bytes, is_writable);
}

void PreparedLaunch::set(std::string_view name, const Argument& value) { state().set(name, value); }

void PreparedLaunch::set_grid(const Dim3& grid) {
  runtime::check_grid(grid);
  state().info.grid = grid;
}

RunResult PreparedLaunch::run(const Cancellation* cancellation) noexcept {
  return state_ ? state_->run(cancellation) : RunResult{.cancelled = true};
}

const LaunchInfo& PreparedLaunch::info() const { return state().info; }

}  // namespace sf
