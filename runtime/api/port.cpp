// The host's memory for a port, and the way between its reals and its codes.
#include "runtime/api/port.hpp"

#include <atomic>
#include <bit>
#include <cmath>

#include "files/text.hpp"
#include "runtime/launch/binding.hpp"
#include "runtime/launch/cores.hpp"
#include "runtime/launch/policy.hpp"
#include "runtime/launch/shares.hpp"
#include "runtime/launch/thread_pool.hpp"
#include "support/float_mode.hpp"

namespace sfjit::runtime {
namespace {

Interval checked_bytes(const sf::Port& port, const sf::InputMemory& memory) {
  if (const std::size_t wanted = port.size * size_in_bytes(port.type); memory.bytes != wanted) {
    refuse("'{}' was recorded as {} of shape {}, which is {} bytes, and this memory has {}",
           port.name, to_string(port.type), shape_text(port.shape), wanted, memory.bytes);
  }
  if (!memory.data && port.size > 0) refuse("the memory of '{}' is a null pointer", port.name);
  if (reinterpret_cast<std::uintptr_t>(memory.data) % size_in_bytes(port.type) != 0)
    refuse("the memory of '{}' is not aligned to its elements", port.name);
  return bytes_of({const_cast<void*>(memory.data), port.size}, port.type);
}

double checked_step(const sf::Port& port, const sf::InputMemory& codes, std::size_t reals) {
  if (!port.scale) refuse("'{}' has no scale, and so takes and gives codes only", port.name);
  checked_bytes(port, codes);
  if (std::cmp_not_equal(reals, port.size))
    refuse("'{}' has {}, not {}", port.name, counted(port.size, "element"), reals);
  return port.scale->step;
}

/// For the reals that did not all fit.
template <class Real>
[[gnu::cold]] void apply_policy_to(const sf::Port& port, std::span<const Real> reals, double end) {
  const auto report = [&](HostEvent event, auto is_bad, const std::string& what) {
    const auto first = std::ranges::find_if(reals, is_bad);
    if (first == reals.end()) return;
    apply_policy(event, fmt::format("the input '{}' has {} {}, first {} at index {}", port.name,
                                    counted(std::ranges::count_if(reals, is_bad), "value"), what,
                                    *first, first - reals.begin()));
  };
  report(HostEvent::invalid, [](Real real) { return std::isnan(real); }, "with no code");
  report(
      HostEvent::overflow, [&](Real real) { return std::abs(real) > end; },
      fmt::format("beyond its range of +-{:g}", end));
}

/// These loops take as long as a small pipeline does, unless they use the processor's widest
/// vectors.
template <class Loop>
auto in_wide_vectors(Loop loop) {
#ifdef __x86_64__
  const auto with_avx2 = [&]() __attribute__((target("avx2"), flatten)) { return loop(); };
  if (__builtin_cpu_supports("avx2")) return with_avx2();
#endif
  return loop();
}

/// Runs `loop(first, stop)` over the elements, and gives whether any run of it gave true.
template <class Loop>
bool in_pieces(std::size_t size, int most_threads, Loop loop) {
  constexpr std::size_t piece = 4096, least_for_a_thread = 32 * piece;
  if (most_threads == 1 || size < 2 * least_for_a_thread) return loop(0, size);
  const int threads = static_cast<int>(
      std::min<std::size_t>(thread_count(most_threads), size / least_for_a_thread));
  if (threads == 1) return loop(0, size);
  Shares shares(static_cast<std::int64_t>((size + piece - 1) / piece), threads);
  std::atomic<bool> any = false;
  run_on_threads(threads - 1, [&](int seat) {
    const DefaultFloatMode float_mode;
    shares.take(seat, [&](std::size_t first, std::size_t stop) {
      if (loop(first * piece, std::min(stop * piece, size))) any = true;
      return true;
    });
  });
  return any;
}

/// `Wide` holds every code exactly. The loop has no branch, so that it runs in vectors.
template <class Code, class Wide, class Real>
void quantize_as(const sf::Port& port, std::span<const Real> reals, void* codes, int threads) {
  using Bits = std::conditional_t<sizeof(Wide) == 4, std::int32_t, std::int64_t>;
  constexpr auto largest = static_cast<Wide>(std::numeric_limits<Code>::max());
  // Adding this rounds to an integer, which is then in the low bits.
  constexpr auto rounder = static_cast<Wide>(3LL << (std::numeric_limits<Wide>::digits - 2));
  const auto per_step = static_cast<Wide>(1 / port.scale->step);
  const auto has_doubts = [=](std::size_t first, std::size_t stop) {
    return in_wide_vectors([=] {
      Bits changed = 0;
      for (std::size_t at = first; at < stop; ++at) {
        const Wide steps = static_cast<Wide>(reals[at]) * per_step;
        const Wide above = steps > -largest ? steps : -largest,
                   within = above < largest ? above : largest;
        changed |= std::bit_cast<Bits>(within) ^ std::bit_cast<Bits>(steps);
        static_cast<Code*>(codes)[at] = static_cast<Code>(std::bit_cast<Bits>(within + rounder));
      }
      return changed != 0;
    });
  };
  if (!in_pieces(reals.size(), threads, has_doubts)) return;
  for (std::size_t at = 0; at < reals.size(); ++at) {
    if (std::isnan(reals[at])) static_cast<Code*>(codes)[at] = 0;
  }
  // The end of a range may have been rounded to a float on its way here.
  constexpr double slack = 1 + 0x1p-23;
  apply_policy_to(port, reals, (largest + 1.0) * port.scale->step * slack);
}

/// Whether floats can compute with a step and its inverse.
bool suits_floats(double step) { return 0x1p-100 < step && step < 0x1p100; }

template <class Real>
void quantize(const sf::Port& port, std::span<const Real> reals, const sf::OutputMemory& codes,
              int threads) {
  if (threads != 1) check_threads(threads);
  const DefaultFloatMode float_mode;
  const double step = checked_step(port, {codes.data, codes.bytes}, reals.size());
  if (port.type == ElementType::int32)
    return quantize_as<std::int32_t, double>(port, reals, codes.data, threads);
  if (suits_floats(step)) return quantize_as<std::int16_t, Real>(port, reals, codes.data, threads);
  quantize_as<std::int16_t, double>(port, reals, codes.data, threads);
}

template <class Code, class Wide, class Real>
void dequantize_as(const void* codes, double step, std::span<Real> reals) {
  const auto factor = static_cast<Wide>(step);
  in_wide_vectors([=] {
    for (std::size_t at = 0; at < reals.size(); ++at)
      reals[at] =
          static_cast<Real>(static_cast<Wide>(static_cast<const Code*>(codes)[at]) * factor);
  });
}

template <class Real>
void dequantize(const sf::Port& port, const sf::InputMemory& codes, std::span<Real> reals) {
  const DefaultFloatMode float_mode;
  const double step = checked_step(port, codes, reals.size());
  if (port.type == ElementType::int32)
    return dequantize_as<std::int32_t, double>(codes.data, step, reals);
  if (suits_floats(step)) return dequantize_as<std::int16_t, Real>(codes.data, step, reals);
  dequantize_as<std::int16_t, double>(codes.data, step, reals);
}

}  // namespace

void check_port_memory(const pipeline::Definition& pipeline,
                       std::span<const sf::InputMemory> inputs,
                       std::span<const sf::OutputMemory> outputs) {
  if (inputs.size() != pipeline.inputs.size() || outputs.size() != pipeline.outputs.size()) {
    refuse("'{}' has {} and {}, not {} and {}", pipeline.name,
           counted(pipeline.inputs.size(), "input"), counted(pipeline.outputs.size(), "output"),
           inputs.size(), outputs.size());
  }
  const auto output_at = [&](std::size_t at) {
    return checked_bytes(pipeline.outputs[at], {outputs[at].data, outputs[at].bytes});
  };
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const Interval written = output_at(at);
    const auto keep_apart = [&](const sf::Port& other, const Interval& bytes) {
      if (!written.meet(bytes).empty())
        refuse("the output '{}' overlaps '{}'; give it memory of its own",
               pipeline.outputs[at].name, other.name);
    };
    for (std::size_t other = 0; other < inputs.size(); ++other)
      keep_apart(pipeline.inputs[other], checked_bytes(pipeline.inputs[other], inputs[other]));
    for (std::size_t other = 0; other < at; ++other)
      keep_apart(pipeline.outputs[other], output_at(other));
  }
}

}  // namespace sfjit::runtime

namespace sf {

void Port::quantize(std::span<const float> reals, OutputMemory codes, int threads) const {
  sfjit::runtime::quantize(*this, reals, codes, threads);
}
void Port::quantize(std::span<const double> reals, OutputMemory codes, int threads) const {
  sfjit::runtime::quantize(*this, reals, codes, threads);
}
void Port::dequantize(InputMemory codes, std::span<float> reals) const {
  sfjit::runtime::dequantize(*this, codes, reals);
}
void Port::dequantize(InputMemory codes, std::span<double> reals) const {
  sfjit::runtime::dequantize(*this, codes, reals);
}

}  // namespace sf
