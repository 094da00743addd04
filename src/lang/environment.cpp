#include "lang/environment.hpp"

#include <algorithm>
#include <thread>

#include "lang/evaluator.hpp"
#include "lang/library.hpp"
#include "lang/parser.hpp"
#include "lang/traced.hpp"
#include "support/fork_gate.hpp"
#include "support/limits.hpp"

namespace sfjit::lang {
namespace {

Value symbolic_value(const trace::Symbol& symbol) {
  if (const auto* term = std::get_if<trace::Term>(&symbol)) return to_value(*term);
  if (const auto* address = std::get_if<trace::Address>(&symbol)) return make<Memory>(*address);
  if (const auto* real = std::get_if<double>(&symbol)) return *real;
  if (const auto* text = std::get_if<std::string>(&symbol)) return make<String>(*text);
  if (const auto* flag = std::get_if<bool>(&symbol)) return *flag;
  return std::get<std::int64_t>(symbol);
}

void trace_body(Context& context, const Closure& kernel, std::span<const trace::Symbol> symbols) {
  Arguments arguments;
  for (const trace::Symbol& symbol : symbols)
    arguments.positional.push_back(symbolic_value(symbol));
  if (!make<Function>(kernel)->call(context, arguments).is_none())
    context.fail("a kernel returns nothing; store its results into a buffer");
}

}  // namespace

Environment::Environment(Host* host) : host_(host), globals_(make<Frame>(make<Frame>(nullptr))) {
  add_builtins(builtins());
  builtins().variables["sf"] = importer_.sf();
}

Environment::~Environment() {
  for (const auto& [address, weak] : watched_) {
    if (const auto object = weak.lock()) object->clear();
  }
}

void Environment::run(const std::string& file, std::string_view text,
                      const sf::Cancellation* cancellation) {
  const ast::Block block = parse(make_source(file, text, limits::source_bytes));
  Context context(*this, cancellation);
  execute(context, globals_, block);
}

trace::Definition Environment::define(const Function& kernel) {
  const Closure& closure = kernel.closure;
  trace::Definition definition{closure.syntax->name, kernel_parameters(closure),
                               closure.style == Style::thread_kernel, closure.tuning};
  const auto by_others = std::make_shared<Counter>(0);
  changes_by_others_.push_back(by_others);
  definition.generation = [self = shared_from_this(), by_others] {
    return self->changes_ + *by_others;
  };
  trace::set_body(
      definition, [self = shared_from_this(), closure, by_others](
                      trace::Recording& recording, std::span<const trace::Symbol> symbols,
                      const trace::Request& request) {
        Context context(*self, request.cancellation, &recording);
        context.place = closure.syntax->place;
        self->run_alone(context, [&] { trace_body(context, closure, symbols); }, by_others.get());
      });
  definition.imports = [self = shared_from_this()] {
    const LongWork long_work;
    const std::scoped_lock lock(self->tracing_);
    return self->importer_.files();
  };
  return definition;
}

void Environment::run_alone(Context& context, const std::function<void()>& code,
                            const Counter* own) {
  const LongWork long_work;
  std::unique_lock lock(tracing_, std::defer_lock);
  for (; !lock.try_lock(); context.charge(0))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::shared_ptr<void> tell_the_others(nullptr, [&](void*) {
    for (const std::weak_ptr<Counter>& weak : changes_by_others_) {
      const auto counter = context.has_changed_environment ? weak.lock() : nullptr;
      if (counter && counter.get() != own) ++*counter;
    }
  });
  code();
}

void Environment::depend_on(std::function<bool()> is_unchanged) {
  dependencies_.push_back(std::move(is_unchanged));
}

void Environment::review_dependencies() {
  if (std::ranges::all_of(dependencies_, [](const auto& is_unchanged) { return is_unchanged(); }))
    return;
  dependencies_.clear();
  note_change();
}

std::string Environment::hint_for(const std::string& name) const {
  if (const std::string statement = importer_.statement_for(name); !statement.empty())
    return fmt::format("; add '{}'", statement);
  return sf().variables.contains(name) ? fmt::format("; did you mean 'sf.{}'?", name) : "";
}

void Environment::watch_for_cycles(Object& object) {
  watched_[&object] = object.weak_from_this();
  if (watched_.size() < next_sweep_) return;
  std::erase_if(watched_, [](const auto& entry) { return entry.second.expired(); });
  next_sweep_ = 2 * watched_.size() + 64;
}

}  // namespace sfjit::lang
