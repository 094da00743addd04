// The library's one way into the private parts of its public classes.
#pragma once

namespace sf {

// NOLINTBEGIN(bugprone-macro-parentheses): it expands to a declaration.
#define SFJIT_EXPOSE(field)      \
  template <class T>             \
  static auto& field(T& owner) { \
    return owner.field##_;       \
  }

// NOLINTEND(bugprone-macro-parentheses)

struct Internals {
  template <class T>
  static T make() {
    return T();
  }

  SFJIT_EXPOSE(address)
  SFJIT_EXPOSE(approximation)
  SFJIT_EXPOSE(base)
  SFJIT_EXPOSE(before_long_work)
  SFJIT_EXPOSE(caller)
  SFJIT_EXPOSE(column)
  SFJIT_EXPOSE(contiguous)
  SFJIT_EXPOSE(data)
  SFJIT_EXPOSE(device)
  SFJIT_EXPOSE(element_type)
  SFJIT_EXPOSE(file)
  SFJIT_EXPOSE(flag)
  SFJIT_EXPOSE(function)
  SFJIT_EXPOSE(half_codes)
  SFJIT_EXPOSE(hardware)
  SFJIT_EXPOSE(here)
  SFJIT_EXPOSE(indices)
  SFJIT_EXPOSE(inexact)
  SFJIT_EXPOSE(integer)
  SFJIT_EXPOSE(ir)
  SFJIT_EXPOSE(kernels)
  SFJIT_EXPOSE(kind)
  SFJIT_EXPOSE(line)
  SFJIT_EXPOSE(name)
  SFJIT_EXPOSE(owner)
  SFJIT_EXPOSE(progress)
  SFJIT_EXPOSE(residue)
  SFJIT_EXPOSE(shape)
  SFJIT_EXPOSE(size)
  SFJIT_EXPOSE(source)
  SFJIT_EXPOSE(state)
  SFJIT_EXPOSE(strides)
  SFJIT_EXPOSE(table)
  SFJIT_EXPOSE(term)
  SFJIT_EXPOSE(value)
  SFJIT_EXPOSE(writable)
};

#undef SFJIT_EXPOSE

}  // namespace sf
