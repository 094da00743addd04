#include "trace/habits.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

namespace sfjit::trace {
namespace {

struct Habit {
  std::string_view names;   // each with a space on both sides
  std::string_view advice;  // {0} is the name
};

constexpr std::string_view conversions =
    "types never convert implicitly: sf.to_code(v) gives an int, and sf.from_code(i) or "
    "sf.narrow(i, shift) gives sf16";

constexpr auto functions = std::to_array<Habit>({
    {" exp exp2 log log2 sin cos tan tanh erf ",
     "make f = sf.tabulate(lambda x: ...) from math.{0}, scaled so that its results lie in -1..1, "
     "and call f(v)"},
    {" sigmoid rsqrt floor ceil pow math libdevice extra ",
     "make any function of one value with f = sf.tabulate(lambda x: ...), and call f(v)"},
    {" softmax ",
     "subtract sf.max, take an sf.tabulate of math.exp, and divide by the sf.sum of the codes"},
    {" static_range ", "write range(...), since a host loop always unrolls"},
    {" range ",
     "write range(...) for host bounds, or sf.fori_loop(lower, upper, body, init) for traced ones"},
    {" trans permute ", "write v.T"},
    {" reshape view ravel ", "write v.reshape(...)"},
    {" expand_dims ", "write v[:, None] or v[None, :]"},
    {" broadcast_to ", "shapes broadcast by themselves, and sf.full(shape, v) does it outright"},
    {" zeros_like ", "write sf.zeros(v.shape)"},
    {" cast ", conversions},
    {" atomic_add ",
     "programs run as if in order, so write p[k] += v, after sf.sum has joined the lanes that "
     "share an address"},
    {" atomic_max atomic_min atomic_and atomic_or atomic_xor atomic_xchg atomic_cas ",
     "programs run as if in order, so load and store plainly, as in p[k] = sf.maximum(p[k], v)"},
    {" float16 bfloat16 float32 float64 float8e4nv float8e5 half float ",
     "there are no floats: values are sf16, the default dtype, and a wide accumulator is "
     "dtype=sf.int64"},
    {" int1 int8 uint8 uint16 uint32 uint64 ", "the int types are sf.int16, sf.int32 and sf.int64"},
    {" static_assert device_assert ", "write assert, on host values"},
    {" static_print device_print ",
     "print shows host values while tracing, and --events the range of each line"},
    {" debug_barrier ", "write sf.barrier()"},
    {" multiple_of max_contiguous max_constancy assume ",
     "leave it out, since the compiler works that out"},
    {" make_block_ptr advance ", "add offsets to a pointer, which an sf.fori_loop may carry"},
    {" fdiv div_rn ", "write a / b"},
    {" sqrt_rn ", "write sf.sqrt(v)"},
    {" Config ", "a config is a dict, such as {{\"BLOCK\": 64}}"},
});

constexpr auto methods = std::to_array<Habit>({
    {" to cast astype ", conversions},
    {" dtype ", "a value is sf16, an int or a bool, and print(v) shows which"},
    {" trans transpose permute ", "write v.T"},
    {" view ravel flatten ", "write v.reshape(...)"},
    {" sum max min argmax argmin cumsum abs sqrt ", "write sf.{0}(v)"},
});

std::optional<std::string> look_up(std::span<const Habit> habits, std::string_view name) {
  for (const auto& [names, advice] : habits) {
    if (names.find(fmt::format(" {} ", name)) != std::string_view::npos)
      return fmt::format(fmt::runtime(advice), name);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> instead_of_function(std::string_view name) {
  return look_up(functions, name);
}

std::optional<std::string> instead_of_method(std::string_view name) {
  return look_up(methods, name);
}

}  // namespace sfjit::trace
