// How the launches and the pipelines of sfjit.h tell what came of them.
#pragma once

#include <algorithm>

#include "runtime/api/c_boundary.hpp"

namespace sfjit::c_api {

/// Its first release's size is the least that a struct may claim.
template <class Sized>
void check_size(const Sized& sized, std::size_t least, const char* name) {
  constexpr std::size_t largest = 4096;
  if (sized.size < least || sized.size > largest)
    refuse("the {0}'s size is {1}; set it to sizeof(sfjit_{0})", name, sized.size);
}

/// The bytes that a later release's header has added.
template <class Sized>
auto unknown_members(Sized& sized) {
  using Byte = std::conditional_t<std::is_const_v<Sized>, const char, char>;
  return std::span(reinterpret_cast<Byte*>(&sized), sized.size)
      .subspan(std::min(sized.size, sizeof(Sized)));
}

sfjit_report& emptied(sfjit_report& report);

void fill(sfjit_report& report, const sf::LaunchInfo& info);
void fill(sfjit_report& report, const sf::Counters& counters);
void fill(sfjit_report& report, const sf::Fault& fault);
void fill(sfjit_report& report, const sf::RunResult& result);

/// Fills the report from the error that `body` throws, if it does.
template <class Body>
void reporting_errors(sfjit_report& report, Body body) {
  try {
    body();
  } catch (const sf::NumericError& error) {
    if (const auto& finished = error.result()) {
      fill(report, *finished);
      fill(report, finished->counters);
    }
    throw;
  } catch (const sf::DeviceError& error) {
    if (const auto& started = error.launch()) fill(report, *started);
    if (const auto& fault = error.fault()) fill(report, *fault);
    throw;
  }
}

/// It sets the message too, which names the step if one is given, and allocates nothing.
sfjit_status status_of(const sf::RunResult& result, std::string_view step = {});

inline const sf::Cancellation* convert(const sfjit_cancellation* cancellation) {
  return cancellation ? &cancellation->cancellation : nullptr;
}

}  // namespace sfjit::c_api
