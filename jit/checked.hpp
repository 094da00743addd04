// LLVM's errors as exceptions, where only a bug of ours could cause one.
#pragma once

#include <llvm/Support/Error.h>

#include "sfjit/errors.hpp"

namespace sfjit::jit {

static inline void check(llvm::Error error) {
  if (error) throw sf::InternalError("cannot link a kernel: " + toString(std::move(error)));
}

template <class T>
static T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

}  // namespace sfjit::jit
