#include "tools/repl/launcher.hpp"

#include <utility>

#include "files/buffers.hpp"
#include "runtime/api/scalars.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "sfjit/errors.hpp"
#include "sfjit/policy.hpp"
#include "tools/repl/accuracy_scope.hpp"
#include "tools/repl/buffer_object.hpp"
#include "tools/repl/console.hpp"

namespace sfjit::repl {
namespace {

using lang::Context;
using lang::Value;

/// `kernel[grid]`, waiting for its arguments.
class Configured final : public lang::Object {
 public:
  explicit Configured(std::function<void(Context&, const lang::Arguments&)> launch)
      : launch_(std::move(launch)) {}
  std::string type_name() const override { return "launch without its arguments"; }

  Value call(Context& context, const lang::Arguments& arguments) override {
    if (context.is_tracing()) context.fail("a kernel cannot launch another");
    launch_(context, arguments);
    return {};
  }

 private:
  std::function<void(Context&, const lang::Arguments&)> launch_;
};

sf::Dim3 size_of(Context& context, const Value& value, const char* what) {
  sf::Shape sizes = context.shape(value, what);
  if (sizes.empty() || sizes.size() > 3)
    context.fail("{} has 1 to 3 axes, not {}", what, sizes.size());
  sizes.resize(3, 1);
  return {sizes[0], sizes[1], sizes[2]};
}

sf::Extent extent_of(Context& context, const Value& value, const char* what) {
  if (!value.object<lang::Function>()) return size_of(context, value, what);
  return [&context, value, what](const sf::Config& config) {
    auto dict = lang::make<lang::Dict>();
    for (const auto& [name, number] : config)
      dict->insert(context, lang::make<lang::String>(name),
                   config.bools.contains(name) ? Value(number != 0) : number);
    return size_of(context, context.call(value, {{dict}}), what);
  };
}

sf::Argument argument_of(Context& context, const Value& value) {
  if (const auto* object = value.object<BufferObject>()) return object->buffer;
  if (const auto* flag = value.as<bool>()) return *flag;
  if (const auto integer = value.integer()) return *integer;
  if (const auto number = value.literal()) return *number;
  if (const auto* string = value.object<lang::String>()) return string->text;
  const bool is_host_array = value.object<lang::Sequence>() != nullptr;
  fail<sf::LaunchError>(context.place, "an argument is a buffer, a number or a string, not {}{}",
                        value.type_name(),
                        is_host_array ? "; copy it to the device with sf.upload" : "");
}

void announce(const std::string& kernel, const sf::LaunchResult& result) {
  const std::string status = files::format_status(result.status());
  say(fmt::format("{}: {}, {}\n", kernel,
                  paint(status, status == "ok" ? Colour::green : Colour::yellow),
                  paint(files::format_cost(result, ", interpreted"), Colour::dim)));
}

void pass_on_sounds(const sf::Kernel& kernel, const lang::Arguments& arguments,
                    const sf::Signature& launched) {
  std::map<std::string, Value> by_name(arguments.keywords.begin(), arguments.keywords.end());
  const std::vector<std::string> names = kernel.parameters();
  for (std::size_t at = 0; at < arguments.positional.size(); ++at)
    by_name[names[at]] = arguments.positional[at];
  files::Sound::pass_on(launched, [&](const std::string& name) -> files::Sound& {
    return *by_name.at(name).object<BufferObject>()->sound;
  });
}

/// Runs it, and prints its one line.
void run_launch(const PendingLaunch& launch, const lang::Arguments& arguments) {
  const auto finish = [&](const sf::LaunchResult& result) {
    announce(launch.kernel.name(), result);
    announce_accuracy();
    pass_on_sounds(launch.kernel, arguments, *result.signature);
  };
  try {
    finish(launch.kernel.launch(launch.how, launch.arguments));
  } catch (const sf::NumericError& error) {
    if (const auto& result = error.result()) finish(*result);
    throw;
  }
}

}  // namespace

Value Launcher::compute(Context& context, std::span<const Value> operands,
                        const lang::Formula& formula) {
  std::vector<runtime::ScalarOperand> scalars;
  for (const Value& operand : operands) {
    if (operand.object<BufferObject>())
      context.fail("arithmetic on whole buffers happens in a kernel; here it takes single values");
    scalars.push_back({context.term(operand), operand.as<lang::Code>() != nullptr});
  }
  const runtime::ScalarResult result = runtime::compute_on_scalars(context.place, scalars, formula);
  if (const auto* scalar = std::get_if<sf::Scalar>(&result)) return lang::Code{scalar->code()};
  if (const auto* truth = std::get_if<bool>(&result)) return *truth;
  return std::get<std::int64_t>(result);
}

void Launcher::print(const std::string& text) { say(text); }

Launcher::Record& Launcher::record_of(Context& context, const lang::Function& kernel) {
  context.environment.review_dependencies();
  const auto fresh = [&] { return runtime::KernelState::wrap(context.environment.define(kernel)); };
  const std::string& name = kernel.closure.syntax->name;
  if (!records_.contains(name)) records_.emplace(name, Record{fresh(), kernel.shared_from_this()});
  Record& record = records_.at(name);
  if (record.function.get() != &kernel) {
    record.previous = std::exchange(record.kernel, fresh());
    record.function = kernel.shared_from_this();
  }
  return record;
}

PendingLaunch Launcher::spell_out(Context& context, const lang::Function& kernel,
                                  const Value& index, const lang::Arguments& arguments) {
  PendingLaunch launch{record_of(context, kernel).kernel,
                       {.backend = backend, .cancellation = context.cancellation},
                       {}};
  // `k[4, 64]` is a grid and a block for a thread kernel, and a grid of two axes for a block
  // kernel.
  const auto* pair = index.object<lang::Sequence>();
  const bool has_block = pair && pair->items.size() == 2 &&
                         (kernel.closure.style == lang::Style::thread_kernel ||
                          pair->items[0].object() || pair->items[1].object());
  launch.how.grid = extent_of(context, has_block ? pair->items[0] : index, "the grid");
  if (has_block) launch.how.block = extent_of(context, pair->items[1], "the block");
  for (const Value& value : arguments.positional)
    launch.arguments.push_back(argument_of(context, value));
  for (const auto& [name, value] : arguments.keywords)
    launch.arguments.push_back(sf::arg(name, argument_of(context, value)));
  return launch;
}

Value Launcher::configure_launch(Context&, lang::Function& kernel, const Value& index) {
  return lang::make<Configured>([this, &kernel, owner = kernel.shared_from_this(), index](
                                    Context& context, const lang::Arguments& arguments) {
    const PendingLaunch launch = spell_out(context, kernel, index, arguments);
    Record& record = record_of(context, kernel);
    record.index = index;
    record.arguments = arguments;
    if (sf::Recorder::is_recording())
      return void(launch.kernel.launch(launch.how, launch.arguments));
    if (!actions_) return run_launch(launch, arguments);
    ++intercepted_;
    actions_->on_launch(launch);
  });
}

int Launcher::intercept(const Actions& actions, const std::function<void()>& body) {
  actions_ = &actions;
  intercepted_ = 0;
  const std::shared_ptr<Launcher> until_the_end(this,
                                                [](Launcher* self) { self->actions_ = nullptr; });
  body();
  return intercepted_;
}

bool Launcher::intercepts(const PendingCall& call) {
  if (!actions_ || sf::Recorder::is_recording()) return false;
  ++intercepted_;
  actions_->on_call(call);
  return true;
}

std::optional<sf::Trace> Launcher::latest_trace(Context& context, const lang::Function& kernel) {
  const Record& record = record_of(context, kernel);
  if (!record.arguments) return std::nullopt;
  const PendingLaunch launch = spell_out(context, kernel, record.index, *record.arguments);
  return launch.kernel.tune(launch.how, launch.arguments);
}

}  // namespace sfjit::repl
