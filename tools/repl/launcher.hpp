// Launches from the language: `kernel[grid](...)` and `kernel[grid, block](...)`.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "lang/environment.hpp"
#include "sfjit/pipeline.hpp"

namespace sfjit::repl {

/// A launch that has been spelt out and not yet run. It lives only as long as its call.
struct PendingLaunch {
  sf::Kernel kernel;
  sf::Launch how;
  std::vector<sf::Argument> arguments;
};

/// Likewise a call of a pipeline.
struct PendingCall {
  sf::Pipeline pipeline;
  sf::CallOptions how;
  std::vector<sf::Argument> inputs;
};

class Launcher final : public lang::Host {
 public:
  struct Actions {
    std::function<void(const PendingLaunch&)> on_launch;
    std::function<void(const PendingCall&)> on_call;
  };

  sf::Backend backend = sf::Backend::jit;

  lang::Value compute(lang::Context& context, std::span<const lang::Value> operands,
                      const lang::Formula& formula) override;
  lang::Value configure_launch(lang::Context& context, lang::Function& kernel,
                               const lang::Value& index) override;
  void print(const std::string& text) override;

  /// Runs `body`, in which launches and calls go to the actions instead of running, unless they are
  /// being recorded. Gives how many there were.
  int intercept(const Actions& actions, const std::function<void()>& body);
  /// Gives whether an action has taken it.
  bool intercepts(const PendingCall& call);
  /// The kernel as it is now defined, traced for the arguments of its last launch.
  std::optional<sf::Trace> latest_trace(lang::Context& context, const lang::Function& kernel);
  /// The kernels keep their environment alive, so they must go before it can.
  void forget() { records_.clear(); }

 private:
  struct Record {
    sf::Kernel kernel;
    std::shared_ptr<const lang::Object> function;
    std::optional<sf::Kernel> previous{};  // keeps its code in the memory cache
    lang::Value index{};
    std::optional<lang::Arguments> arguments{};
  };

  Record& record_of(lang::Context& context, const lang::Function& kernel);
  PendingLaunch spell_out(lang::Context& context, const lang::Function& kernel,
                          const lang::Value& index, const lang::Arguments& arguments);

  std::map<std::string, Record> records_;
  const Actions* actions_ = nullptr;
  int intercepted_ = 0;
};

}  // namespace sfjit::repl
