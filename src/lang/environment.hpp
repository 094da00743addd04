// The globals of one source file or one interactive session.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "lang/context.hpp"
#include "lang/function.hpp"
#include "lang/importer.hpp"

namespace sfjit::lang {

/// What an interactive host adds to the language outside kernels.
class Host {
 public:
  virtual ~Host() = default;
  /// Ops on scalars.
  virtual Value compute(Context& context, std::span<const Value> operands,
                        const Formula& formula) = 0;
  /// `kernel[index]`, as something to call.
  virtual Value configure_launch(Context& context, Function& kernel, const Value& index) = 0;
  virtual void print(const std::string& text) = 0;
};

class Environment : public std::enable_shared_from_this<Environment> {
 public:
  using Counter = std::atomic<std::uint64_t>;

  explicit Environment(Host* host = nullptr);
  ~Environment();
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  /// Runs a source text at top level.
  void run(const std::string& file, std::string_view text,
           const sf::Cancellation* cancellation = nullptr);
  /// The kernel as the runtime takes it. It keeps this environment alive.
  trace::Definition define(const Function& kernel);

  /// Runs code that may read the globals, once no other thread's does. `own` counts the changes
  /// that others make to the kernel that it traces.
  void run_alone(Context& context, const std::function<void()>& code, const Counter* own = nullptr);

  Host* host() const { return host_; }
  const std::shared_ptr<Frame>& globals() const { return globals_; }
  Scope& builtins() const { return *globals_->parent; }
  Scope& sf() const { return *importer_.sf().object<Scope>(); }
  /// `what` is a module, or "module.name".
  Value import(Context& context, const std::string& what) {
    return importer_.import(context, what);
  }
  /// `sf.kernels`
  Value ready_made(Context& context) { return importer_.ready_made(context); }
  /// How to get at an undefined name that an import or `sf.` would supply, or nothing.
  std::string hint_for(const std::string& name) const;

  /// Something that a trace may have read has changed, so every kernel is traced again.
  void note_change() { ++changes_; }
  /// For what a trace has read of the host's, such as a buffer, which changes with no notice.
  void depend_on(std::function<bool()> is_unchanged);
  /// Notes a change in any of those.
  void review_dependencies();
  /// The object is cleared when the environment ends, in case it holds itself.
  void watch_for_cycles(Object& object);

 private:
  Host* host_;
  Importer importer_;
  std::shared_ptr<Frame> globals_;
  Counter changes_ = 0;
  /// For each kernel, the changes that tracing the others has made. Its own make no trace stale.
  std::vector<std::weak_ptr<Counter>> changes_by_others_;
  std::vector<std::function<bool()>> dependencies_;
  std::map<const Object*, std::weak_ptr<Object>> watched_;
  std::size_t next_sweep_ = 64;
  /// A kernel may change a global list. No code of the host runs during a trace.
  std::mutex tracing_;
};

}  // namespace sfjit::lang
