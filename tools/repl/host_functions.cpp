#include "tools/repl/host_functions.hpp"

#include <cmath>

#include "lang/library.hpp"
#include "lang/native.hpp"
#include "lang/numbers.hpp"
#include "sfjit/policy.hpp"
#include "tools/common/array_files.hpp"
#include "tools/common/buffers.hpp"
#include "tools/repl/accuracy_scope.hpp"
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
    try {
      for (const auto& [kind, action] : changes_) policy.set(kind, action);
    } catch (const sf::LaunchError& error) {
      context.fail("{}", error.what());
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
  // Refused here if it is too long.
  std::vector<double> values(
      tools::new_buffer({call.integer(2, "the number of values", 50)}).size());
  const auto steps = static_cast<double>(std::max<std::size_t>(values.size(), 2) - 1);
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = std::lerp(start, stop, static_cast<double>(at) / steps);
  return wrapped(sf::Device().upload(values));
}

Value read(Call& call, std::set<int>& rates_read) {
  const auto [buffer, rate] = tools::read_array(call.context.string(call[0], "the path"),
                                                lang::element_type(call.context, call[1]));
  if (rate) rates_read.insert(*rate);
  return lang::make<BufferObject>(buffer, std::make_shared<SampleRate>(SampleRate{rate}));
}

Value write(Call& call, const std::set<int>& rates_read) {
  const std::size_t path_at = call[0].object<BufferObject>() ? 1 : 0;
  const std::string path = call.context.string(call[path_at], "the path");
  const BufferObject& saved = buffer_of(call.context, call[1 - path_at]);
  std::set<int> rates = saved.rate->candidates();
  // A buffer that no launch wrote may have been computed from any sound.
  if (rates.empty()) rates = rates_read;
  if (!call[2].is_none()) rates = {tools::checked_rate(call.integer(2, "the rate"))};
  tools::write_array(path, {saved.buffer, tools::common_rate(path, rates, "rate=HZ")});
  return {};
}

}  // namespace

void add_host_functions(lang::Scope& sf) {
  define(sf, "sf.upload(values, codes=False, dtype=None)",
         "A buffer from nested lists: quantized through the policy, taken as codes, or ints.",
         [](Call& call) {
           const sf::Buffer buffer =
               upload(call.context, call[0], lang::element_type(call.context, call[2]),
                      call.context.truth(call[1]));
           return wrapped(buffer.shape().empty() ? buffer.reshape({1}) : buffer);
         });
  define(sf, "sf.alloc(shape, dtype=None)", "A buffer of zeros.", [](Call& call) {
    const sf::Shape shape = call.context.shape(call[0]);
    return wrapped(tools::new_buffer(shape, lang::element_type(call.context, call[1])));
  });
  define(sf, "sf.random(shape, seed=0, scale=1)",
         "A buffer of values spread evenly over -scale..scale, the same for a seed.", random);
  define(sf, "sf.linspace(start, stop, num=50)",
         "A buffer of evenly spaced values, both ends included.", linspace);
  const auto rates_read = std::make_shared<std::set<int>>();
  define(sf, "sf.read(path, dtype=None)",
         "A buffer from a .npy, .csv, .txt or .wav file, or from x.npz:name.",
         [rates_read](Call& call) { return read(call, *rates_read); });
  define(sf, "sf.write(path, buffer, rate=None)",
         "Saves a buffer as .npy, .csv or .wav. The first two may come in either order.",
         [rates_read](Call& call) { return write(call, *rates_read); });
  define(sf, "sf.errstate(all=None, over=None, under=None, divide=None, invalid=None)",
         "In a `with`: sets kinds of event to 'raise', 'warn' or 'ignore'.", errstate);
  define(
      sf, "sf.accuracy()",
      "In a `with`: measures each launch against real arithmetic, from the floats uploaded there.",
      [](Call&) { return make_accuracy_scope(); });
}

}  // namespace sfjit::repl
