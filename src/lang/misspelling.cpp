#include "lang/misspelling.hpp"

#include <fmt/core.h>

#include "support/suggestion.hpp"

namespace sfjit::lang {
namespace {

// Names of Python, NumPy and Triton that are near another of ours. test/scripts/python_test.py
// finds any that is missing.
constexpr std::string_view foreign_names =
    " abs acos amax amin arccos arccosh arcsin arcsinh arctan arctan2 arctanh around asin astype"
    " atanh bin cfloat copyright copyto cosh cov ctypes dist emath exp2 fabs fdiv fill flat"
    " float16 float32 float64 float_ fmax fmin fsum inf info insert int int8 int_ intc intp isin"
    " isnat isqrt item itemset lgamma log2 logspace map mat min mod nanargmax nanargmin nancumsum"
    " ndenumerate pop range real resize reverse rint round_ rsqrt set sign sin sinc sinh sort tan"
    " tolist type uint vdot ";

}  // namespace

std::string near_name(std::string_view name, const std::vector<std::string>& candidates) {
  const bool is_foreign = foreign_names.find(fmt::format(" {} ", name)) != std::string_view::npos;
  return is_foreign ? "" : suggestion(name, candidates);
}

}  // namespace sfjit::lang
