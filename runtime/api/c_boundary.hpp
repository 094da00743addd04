// What the functions of sfjit.h share: the handles, and a catch-all, so that no exception crosses
// into C.
#pragma once

#include <pthread.h>

#include "sfjit/sfjit.h"
#include "sfjit/sfjit.hpp"
#include "support/place.hpp"

struct sfjit_kernel {
  sf::Kernel kernel;
};
struct sfjit_buffer {
  sf::Buffer buffer;
};
struct sfjit_cancellation {
  sf::Cancellation cancellation;
};
struct sfjit_prepared {
  sf::PreparedLaunch launch;
};

namespace sfjit::c_api {

/// `message` is a literal, so nothing is allocated.
sfjit_status failed(sfjit_status status, const char* message) noexcept;
/// For the exception that is being handled.
sfjit_status failed() noexcept;

template <class Body>
sfjit_status guarded(Body body) noexcept {
  // pthread_cancel unwinds, and aborts if that is caught. So it has to wait for the call's end.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  sfjit_status status = SFJIT_OK;
  try {
    body();
  } catch (...) {
    status = failed();
  }
  pthread_setcancelstate(cancel_state, nullptr);
  return status;
}

template <class T>
T* given(T* pointer, const char* name, bool needed = true) {
  if (!pointer && needed) refuse("'{}' is a null pointer", name);
  return pointer;
}

template <class Handle, class Make>
sfjit_status create(Handle** handle, Make make) {
  return guarded([&] {
    *given(handle, "the result") = nullptr;
    *handle = new Handle{make()};
  });
}

template <class Enum>
Enum checked(int value, Enum last, const char* what) {
  if (value < 0 || value > static_cast<int>(last)) refuse("{} is no {}", value, what);
  return static_cast<Enum>(value);
}

}  // namespace sfjit::c_api
