#include "runtime/api/c_boundary.hpp"

#include <algorithm>

#include "support/per_thread.hpp"

namespace sfjit::c_api {
namespace {

thread_local const char* last_message = "";

struct KeptMessage {
  std::string text;

  ~KeptMessage() { last_message = ""; }
};

sfjit_status failed_with_copy(sfjit_status status, const char* message) noexcept {
  try {
    return failed(status, per_thread<KeptMessage>().text.assign(message).c_str());
  } catch (const std::bad_alloc&) {
    return failed(status, "there is not enough memory to say why");
  }
}

sfjit_status status_of(const sf::Error& error) {
  constexpr std::array<std::string_view, 8> types{
      "SFCompileError",   "SFLaunchError",       "SFDeviceError",  "SFOverflowError",
      "SFUnderflowError", "SFZeroDivisionError", "SFInvalidError", "SFCancelledError"};
  const auto* const found = std::ranges::find(types, error.type());
  return found == types.end() ? SFJIT_INTERNAL_ERROR
                              : static_cast<sfjit_status>(found - types.begin() + 1);
}

}  // namespace

sfjit_status failed(sfjit_status status, const char* message) noexcept {
  last_message = message;
  return status;
}

sfjit_status failed() noexcept {
  try {
    throw;
  } catch (const sf::Error& error) {
    return failed_with_copy(status_of(error), error.what());
  } catch (const std::bad_alloc&) {
    return failed(SFJIT_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed_with_copy(SFJIT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return failed(SFJIT_INTERNAL_ERROR, "an unknown exception");
  }
}

}  // namespace sfjit::c_api

const char* sfjit_error_message() { return sfjit::c_api::last_message; }
