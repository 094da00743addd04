#include "runtime/library/names.hpp"

#include <algorithm>

#include "runtime/library/c_library.hpp"
#include "sfjit/kernel.hpp"
#include "support/place.hpp"

namespace sfjit::runtime {
namespace {

constexpr std::string_view keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "restrict return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned "
    "using virtual void volatile wchar_t while xor xor_eq";

/// Macros and types that a program is likely to have, and the functions that a library relies on.
constexpr std::string_view standard_names =
    "EOF I NULL SIZE_MAX complex errno linux main max_align_t memcpy memmove memset nullptr_t "
    "offsetof ptrdiff_t size_t std stderr stdin stdout unix";

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || is_capital(letter) || is_digit(letter) ||
         letter == '_';
}

bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != std::string_view::npos;
       at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_in_word(text[at - 1])) && (end == text.size() || !is_in_word(text[end])))
      return true;
  }
  return false;
}

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_in_word);
}

/// No underscore after it would free such a name.
bool has_reserved_prefix(std::string_view name) {
  return name.starts_with("sfjit_") || name.starts_with("SFJIT_") || name.starts_with("__") ||
         (name.size() > 1 && name[0] == '_' && is_capital(name[1]));
}

bool is_standard(std::string_view name) {
  const bool is_int_type =
      (name.starts_with("int") || name.starts_with("uint")) && name.ends_with("_t");
  const bool is_int_limit = (name.starts_with("INT") || name.starts_with("UINT")) &&
                            (name.ends_with("_MAX") || name.ends_with("_MIN"));
  return is_int_type || is_int_limit || has_word(standard_names, name);
}

bool is_builtin(std::string_view name) {
  return (name.starts_with("sf") || name.starts_with("SF")) &&
         has_word(sf::builtins_header(), name);
}

}  // namespace

void check_function_name(const std::string& name) {
  if (!is_identifier(name))
    refuse("the name '{}' is no C identifier: use ASCII letters, digits and _, and no digit first",
           name);
  if (has_word(keywords, name))
    refuse("the name '{}' is no C identifier, but a keyword of C or C++", name);
  // Its macros go on with an underscore.
  if (has_reserved_prefix(name + "_") || is_standard(name) || is_builtin(name))
    refuse("the name '{}' is reserved, by C or by sfjit; choose another", name);
  if (const auto clash = clash_with_c_library(name))
    refuse("the name '{0}' is the C library's, and {1}; choose another, such as '{0}_kernel'", name,
           *clash);
}

std::string HeaderNames::claim(const std::string& wanted, const std::string& fallback) {
  std::string name = is_identifier(wanted) && !has_reserved_prefix(wanted) ? wanted : fallback;
  while (has_word(keywords, name) || is_standard(name) || !taken_.insert(name).second) name += '_';
  return name;
}

}  // namespace sfjit::runtime
