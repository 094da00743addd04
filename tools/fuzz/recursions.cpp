#include "tools/fuzz/recursions.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

namespace sfjit::fuzz {
namespace {

/// A function `advance(x, s)` of the language, which gives an sf16 output and the next state.
struct Section {
  std::string body;
  int states;
  sf::ElementType type;
};

double real(Random& random, double low, double high) {
  return std::lerp(low, high, static_cast<double>(random.between(0, 9999)) / 9999);
}

/// Two poles, on ints. The state may have guard bits.
Section on_ints(Random& random, double radius, double angle) {
  const int shift = random.pick({8, 13, 14, 20, 28}), guard = random.pick({0, 0, 3, 10});
  const auto fixed = [&](double value) { return std::llround(std::ldexp(value, shift)); };
  const auto tap = [&] { return random.percent(20) ? 0 : fixed(real(random, -0.6, 0.6)); };
  const std::string unit = fmt::format("2**{}", shift);
  std::string rounded = random.pick<std::string>(
      {fmt::format("w >> {}", shift), fmt::format("(w + {} // 2) >> {}", unit, shift),
       "w // " + unit, fmt::format("-w // -{}", unit), fmt::format("-(-w >> {})", shift),
       guard == 0 ? fmt::format("sf.to_code(sf.narrow(w, {}))", shift)
                  : fmt::format("(w + 3) >> {}", shift)});
  if (random.percent(8))
    rounded = fmt::format("sf.clamp({}, -9000 << {}, 20000 << {})", rounded, guard, guard);

  Section section{
      fmt::format(
          "    b0, b1, b2, a1, a2 = {}, {}, {}, {}, {}\n    v = (sf.to_code(x) << {}) + {}\n",
          fixed(real(random, 0.02, 0.5)), tap(), tap(), fixed(-2 * radius * std::cos(angle)),
          fixed(radius * radius), guard, random.percent(85) ? 0 : random.between(-200, 200)),
      4,
      random.pick({sf::ElementType::int64, sf::ElementType::int64,
                   guard == 0 ? sf::ElementType::int16 : sf::ElementType::int32})};
  constexpr const char* direct = "b0 * v + b1 * s[0] + b2 * s[1] - a1 * s[2] - a2 * s[3]";
  std::string sum = direct, next = "v, s[0], y, s[2]";
  if (const std::int64_t form = random.between(0, 2); form == 1) {
    sum += " + s[4]";
    next += random.pick<std::string>({fmt::format(", w & ({} - 1)", unit), ", w % " + unit,
                                      fmt::format(", w - (y << {})", shift)});
    section = {section.body, 5, sf::ElementType::int64};
  } else if (form == 2) {
    sum = "b0 * v + s[0]";
    next = "b1 * v - a1 * y + s[1], b2 * v - a2 * y";
    section = {section.body, 2, sf::ElementType::int64};
  }
  section.body += fmt::format("    w = {}\n    y = {}\n    return sf.narrow(y, {}), ({})\n", sum,
                              rounded, guard, next);
  return section;
}

Section on_sf16(Random& random, double radius, double angle) {
  const double cos = radius * std::cos(angle), sin = radius * std::sin(angle);
  const std::string body = random.pick<std::string>(
      {fmt::format("    y = sf.fma({0:.4f}, s[0], x * 0.3) - {1:.4f} * s[1]\n    return y, (y, "
                   "{1:.4f} * s[0] + s[1] * {0:.4f})\n",
                   cos, sin),
       fmt::format(
           "    y = x * 0.25 + sf.scale(s[0], {:.4f}) - s[1] * {:.4f}\n    return y, (y, s[0])\n",
           2 * cos, radius * radius),
       fmt::format("    y = x * 0.2 - s[1] * {:.4f}\n    return y / 0.75, (y, -s[0])\n", radius),
       // The products cancel, and leave little but their roundings.
       fmt::format("    y = x * 0.5 + x * -0.499 + s[0] * {:.4f}\n    return y, (y, s[0])\n", cos),
       fmt::format("    y = sf.maximum(abs(x), s[0] * {:.4f})\n    return y + s[1] * 0.5, (y, x - "
                   "s[1] * 0.6)\n",
                   radius)});
  return {body, 2, sf::ElementType::sf16};
}

/// The channels are lanes, or programs. The state is a carry, or stays in memory.
sf::Kernel kernel_for(Random& random, const Section& section, std::int64_t frames,
                      std::int64_t channels, bool in_lanes) {
  std::string text = fmt::format(
      "def advance(x, s):\n{0}@sf.jit\ndef filter(x, state, out):\n    c = {1}\n"
      "    def load():\n        return [state[k * {2} + c] for k in range({3})]\n"
      "    def store(s):\n        for k, each in enumerate(s):\n            state[k * {2} + c] = "
      "each\n"
      "    def step(t, s):\n        y, s = advance(x[t * {2} + c], s)\n        out[t * {2} + c] = "
      "y\n        return s\n",
      section.body, in_lanes ? fmt::format("sf.arange(0, {})", channels) : "sf.program_id(0)",
      channels, section.states);
  const std::int64_t shape = random.between(0, frames <= 16 ? 3 : 2);
  text +=
      shape <= 1 ? fmt::format("    store(sf.fori_loop(0, {}, step, load()))\n", frames)
      : shape == 2
          ? fmt::format("    sf.fori_loop(0, {}, lambda t, _: store(step(t, load())), None)\n",
                        frames)
          : fmt::format(
                "    s = load()\n    for t in range({}):\n        s = step(t, s)\n    store(s)\n",
                frames);
  return sf::Module::from_source(text).kernel();
}

}  // namespace

sf::Pipeline generate_recursion(Random& random) {
  const bool has_state = random.percent(70);
  const std::int64_t frames =
                         has_state ? random.pick({1, 2, 3, 7, 16, 50}) : random.between(100, 300),
                     channels = random.pick({1, 1, 2, 3});
  sf::Recorder recorder("recursion");
  sf::Buffer x = recorder.input("x", sf::Device().alloc({frames, channels}));
  for (int steps = random.pick({1, 1, 2}); steps > 0; --steps) {
    const double radius = random.percent(3) ? real(random, 0.995, 0.9999) : real(random, 0.5, 0.97),
                 angle = real(random, 0.1, std::numbers::pi - 0.1);
    const Section section =
        random.percent(70) ? on_ints(random, radius, angle) : on_sf16(random, radius, angle);
    const bool in_lanes = random.percent(50);
    const sf::Shape size{section.states * channels};
    const sf::Buffer state = has_state ? sf::state(size, section.type)
                                       : sf::Device().alloc(size, section.type),
                     out = sf::Device().alloc(x.shape());
    kernel_for(random, section, frames, channels, in_lanes)
        .launch({.grid = in_lanes ? 1 : channels}, x, state, out);
    x = out;
  }
  return recorder.finish(x);
}

}  // namespace sfjit::fuzz
