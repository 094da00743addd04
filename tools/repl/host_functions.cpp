#include "tools/repl/host_functions.hpp"

#include <cmath>

#include "lang/native.hpp"
#include "lang/numbers.hpp"
#include "runtime/launch/policy.hpp"
#include "tools/common/array_files.hpp"
#include "tools/common/buffers.hpp"
#include "tools/repl/buffer_object.hpp"

namespace sfjit::repl {
namespace {

using lang::Call;
using lang::Value;

Value wrapped(sf::Buffer buffer) { return lang::make<BufferObject>(std::move(buffer)); }

class ErrorState final : public lang::Object {
 public:
  explicit ErrorState(std::vector<std::pair<std::string, std::string>> changes)
      : changes_(std::move(changes)) {}
  std::string type_name() const override { return "errstate"; }

  std::shared_ptr<void> enter(lang::Context& context) override {
    sf::Policy policy = sf::current_policy();
    for (const auto& [kind, action] : changes_) {
      if (const std::string problem = runtime::set_action(policy, kind, action); !problem.empty())
        context.fail("{}", problem);
    }
    return std::make_shared<sf::PolicyScope>(policy);
  }

 private:
  std::vector<std::pair<std::string, std::string>> changes_;
};

Value errstate(Call& call) {
  constexpr std::array kinds{"all", "over", "under", "divide", "invalid"};
  std::vector<std::pair<std::string, std::string>> changes;
  for (std::size_t at = 0; at < kinds.size(); ++at) {
    if (!call[at].is_none())
      changes.emplace_back(kinds[at], call.context.string(call[at], kinds[at]));
  }
  return lang::make<ErrorState>(std::move(changes));
}

Value random(Call& call) {
  const double scale = call.has(2) ? lang::to_double(call.context, call[2]) : 1;
  if (!(scale >= 0 && scale <= 1)) call.context.fail("the scale is 0 to 1, not {}", scale);
  return wrapped(tools::random_buffer(call.context.shape(call[0]), call.integer(1, "the seed"),
                                      quantize(scale).code));
}

Value linspace(Call& call) {
  const double start = lang::to_double(call.context, call[0]),
               stop = lang::to_double(call.context, call[1]);
  const sf::Buffer buffer = tools::new_buffer({call.integer(2, "the number of values", 50)});
  runtime::EventTally tally;
  for (std::int64_t at = 0; at < buffer.size(); ++at) {
    const double value =
        std::lerp(start, stop,
                  static_cast<double>(at) /
                      static_cast<double>(std::max<std::int64_t>(buffer.size() - 1, 1)));
    buffer.data()[at] = tally.note(quantize(value), value, at);
  }
  tally.apply_policy();
  return wrapped(buffer);
}

}  // namespace

void add_host_functions(lang::Scope& sf) {
  const auto files = std::make_shared<tools::ArrayFiles>();
  define(sf, "sf.upload(values, codes=False)",
         "A buffer from nested lists, quantized through the policy, or taken as codes.",
         [](Call& call) {
           const sf::Buffer buffer = upload(call.context, call[0], call.context.truth(call[1]));
           return wrapped(buffer.shape().empty() ? buffer.reshape({1}) : buffer);
         });
  define(sf, "sf.alloc(shape)", "A buffer of zeros.",
         [](Call& call) { return wrapped(tools::new_buffer(call.context.shape(call[0]))); });
  define(sf, "sf.random(shape, seed=0, scale=1)",
         "A buffer of values spread evenly over -scale..scale, the same for a seed.", random);
  define(sf, "sf.linspace(start, stop, num=50)",
         "A buffer of evenly spaced values, both ends included.", linspace);
  define(sf, "sf.read(path)", "A buffer from a .npy, .csv, .txt or .wav file.",
         [files](Call& call) {
           return wrapped(files->read(call.context.string(call[0], "the path")));
         });
  define(sf, "sf.write(path, buffer)",
         "Saves a buffer as .npy, .csv or .wav. The two arguments may come in either order.",
         [files](Call& call) {
           const std::size_t path = call[0].object<BufferObject>() ? 1 : 0;
           files->write(call.context.string(call[path], "the path"),
                        buffer_of(call.context, call[1 - path]));
           return Value();
         });
  define(sf, "sf.errstate(all=None, over=None, under=None, divide=None, invalid=None)",
         "In a `with`: sets kinds of event to 'raise', 'warn' or 'ignore'.", errstate);
}

}  // namespace sfjit::repl
