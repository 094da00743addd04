#include "tools/repl/host_functions.hpp"

#include <cmath>

#include "files/array_files.hpp"
#include "files/buffers.hpp"
#include "lang/library.hpp"
#include "lang/native.hpp"
#include "lang/numbers.hpp"
#include "sfjit/policy.hpp"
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
  return wrapped(files::random_buffer(call.context.shape(call[0]), call.integer(1, "the seed"),
                                      quantize(scale).code));
}

Value linspace(Call& call) {
  const double start = lang::to_double(call.context, call[0]),
               stop = lang::to_double(call.context, call[1]);
  // Refused here if it is too long.
  std::vector<double> values(
      files::new_buffer({call.integer(2, "the number of values", 50)}).size());
  const auto steps = static_cast<double>(std::max<std::size_t>(values.size(), 2) - 1);
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = std::lerp(start, stop, static_cast<double>(at) / steps);
  return wrapped(sf::Device().upload(values));
}

/// What sf.fixed gave is ints, whether or not a dtype says so.
sf::ElementType upload_type(Call& call) {
  Value first = call[0];
  for (int depth = 0; depth < limits::nesting; ++depth) {
    const auto* list = first.object<lang::Sequence>();
    if (list && !list->items.empty()) first = Value(list->items[0]);
  }
  if (call[2].is_none() && !call.context.truth(call[1]) && is_fixed(first.literal().value_or(0)))
    return sf::ElementType::int64;
  return lang::element_type(call.context, call[2]);
}

Value read(Call& call) {
  const files::Array array = files::read_array(call.context.string(call[0], "the path"),
                                               lang::element_type(call.context, call[1]));
  return lang::make<BufferObject>(array.buffer, std::make_shared<files::Sound>(array));
}

Value write(Call& call) {
  const std::size_t path_at = call[0].object<BufferObject>() ? 1 : 0;
  const std::string path = call.context.string(call[path_at], "the path");
  const BufferObject& saved = buffer_of(call.context, call[1 - path_at]);
  files::Sound sound = *saved.sound;
  if (!call[2].is_none()) sound.rate = files::checked_rate(call.integer(2, "the rate"));
  files::write_array(path, sound.to_save(saved.buffer, path, "rate=HZ"));
  return {};
}

}  // namespace

void add_host_functions(lang::Scope& sf) {
  define(
      sf, "sf.upload(values, codes=False, dtype=None)",
      "A buffer from nested lists: quantized through the policy, taken as codes, or ints.",
      [](Call& call) {
        const sf::Buffer buffer =
            upload(call.context, call[0], upload_type(call), call.context.truth(call[1]));
        const auto* const source = call[0].object<BufferObject>();
        return Value(lang::make<BufferObject>(
            buffer.shape().empty() ? buffer.reshape({1}) : buffer,
            std::make_shared<files::Sound>(source ? source->sound->detached() : files::Sound())));
      });
  define(sf, "sf.alloc(shape, dtype=None)", "A buffer of zeros.", [](Call& call) {
    const sf::Shape shape = call.context.shape(call[0]);
    return wrapped(files::new_buffer(shape, lang::element_type(call.context, call[1])));
  });
  define(sf, "sf.random(shape, seed=0, scale=1)",
         "A buffer of values spread evenly over -scale..scale, the same for a seed.", random);
  define(sf, "sf.linspace(start, stop, num=50)",
         "A buffer of evenly spaced values, both ends included.", linspace);
  define(sf, "sf.read(path, dtype=None)",
         "A buffer from a .npy, .csv, .txt or .wav file, or from x.npz:name or x.csv:heading.",
         read);
  define(sf, "sf.write(path, buffer, rate=None)",
         "Saves a buffer as .npy, .csv or .wav. The first two may come in either order.", write);
  define(sf, "sf.errstate(all=None, over=None, under=None, divide=None, invalid=None)",
         "In a `with`: sets kinds of event to 'raise', 'warn' or 'ignore'.", errstate);
  define(
      sf, "sf.accuracy()",
      "In a `with`: measures each launch against real arithmetic, from the floats uploaded there.",
      [](Call&) { return make_accuracy_scope(); });
}

}  // namespace sfjit::repl
