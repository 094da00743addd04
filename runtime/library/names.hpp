// The names that a header for both C and C++ can use. No other text of the user's is written in
// one.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace sfjit::runtime {

void check_function_name(const std::string& name);

/// Keeps the names in one header apart.
class HeaderNames {
 public:
  /// `wanted`, or `fallback` if that is no identifier of C's, with underscores after it until it is
  /// free.
  std::string claim(const std::string& wanted, const std::string& fallback = {});

 private:
  std::set<std::string> taken_;
};

}  // namespace sfjit::runtime
