// sfjit.h: conversions around the C++ API, and a catch-all, so that no exception crosses into C.
#include <algorithm>
#include <string>

#include "runtime/launch/binding.hpp"
#include "runtime/launch/policy.hpp"
#include "sfjit/sfjit.h"
#include "sfjit/sfjit.hpp"

struct sfjit_kernel {
  sf::Kernel kernel;
};
struct sfjit_buffer {
  sf::Buffer buffer;
};
struct sfjit_cancellation {
  sf::Cancellation cancellation;
};

namespace {

using sfjit::refuse;

thread_local std::string last_error;

sfjit_status failed(sfjit_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error.clear();
  }
  return status;
}

sfjit_status status_of(const sf::Error& error) {
  constexpr std::array<std::string_view, 8> types{
      "SFCompileError",   "SFLaunchError",       "SFDeviceError",  "SFOverflowError",
      "SFUnderflowError", "SFZeroDivisionError", "SFInvalidError", "SFCancelledError"};
  const auto* const found = std::ranges::find(types, error.type());
  return found == types.end() ? SFJIT_INTERNAL_ERROR
                              : static_cast<sfjit_status>(found - types.begin() + 1);
}

template <class Body>
sfjit_status guarded(Body body) noexcept {
  try {
    body();
    return SFJIT_OK;
  } catch (const sf::Error& error) {
    return failed(status_of(error), error.what());
  } catch (const std::bad_alloc&) {
    return failed(SFJIT_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(SFJIT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return failed(SFJIT_INTERNAL_ERROR, "an unknown exception");
  }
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

sf::Argument convert(const sfjit_argument& argument) {
  switch (argument.kind) {
    case SFJIT_ARG_BUFFER: return given(argument.buffer, "an argument's buffer")->buffer;
    case SFJIT_ARG_INT: return argument.integer;
    case SFJIT_ARG_VALUE: return argument.value;
    case SFJIT_ARG_CODE: return sf::Scalar::from_code(argument.integer);
    default: refuse("{} is no kind of argument", argument.kind);
  }
}

sf::Launch convert(const sfjit_launch_options& options) {
  const auto size = [](const auto& axes) {
    return sf::Extent(axes[0], axes[1] == 0 ? 1 : axes[1], axes[2] == 0 ? 1 : axes[2]);
  };
  const bool has_block = std::ranges::count(options.block, 0) < 3;
  return {size(options.grid), has_block ? size(options.block) : sf::Extent(),
          checked(options.backend, sf::Backend::interp, "backend"), options.threads,
          options.cancellation ? &options.cancellation->cancellation : nullptr};
}

sfjit_counters convert(const sf::Counters& c) {
  return {c.programs,  c.lane_ops,  c.macs, c.loads,   c.stores,  c.barriers,
          c.saturated, c.underflow, c.div0, c.invalid, c.cycles()};
}

sfjit_fault convert(const sf::Fault& fault) {
  return {static_cast<int>(fault.kind) + 1,
          fault.line,
          {fault.program.x, fault.program.y, fault.program.z},
          fault.offset.value_or(0)};
}

}  // namespace

const char* sfjit_version() { return SFJIT_VERSION; }
const char* sfjit_error_message() { return last_error.c_str(); }

sfjit_status sfjit_kernel_from_source(const char* source, const char* file, const char* name,
                                      sfjit_kernel** kernel) {
  return create(kernel, [&] {
    return sf::Module::from_source(given(source, "source"), file ? file : "<source>")
        .kernel(name ? name : "");
  });
}

sfjit_status sfjit_kernel_from_file(const char* path, const char* name, sfjit_kernel** kernel) {
  return create(
      kernel, [&] { return sf::Module::from_file(given(path, "path")).kernel(name ? name : ""); });
}

void sfjit_kernel_free(sfjit_kernel* kernel) { delete kernel; }

sfjit_status sfjit_buffer_alloc(size_t size, sfjit_buffer** buffer) {
  return create(buffer, [&] { return sf::Device().alloc({static_cast<std::int64_t>(size)}); });
}

sfjit_status sfjit_buffer_upload(const double* values, size_t size, sfjit_buffer** buffer) {
  return create(buffer, [&] {
    return sf::Device().upload(std::span(given(values, "values", size > 0), size));
  });
}

sfjit_status sfjit_buffer_wrap(int16_t* codes, size_t size, sfjit_buffer** buffer) {
  return create(buffer, [&] { return sf::Device().wrap({codes, size}); });
}

sfjit_status sfjit_buffer_download(const sfjit_buffer* buffer, double* values, size_t size) {
  return guarded([&] {
    const size_t held = sfjit_buffer_size(given(buffer, "buffer"));
    if (size != held) refuse("the buffer has {} elements, not {}", held, size);
    std::ranges::copy(buffer->buffer.values(), given(values, "values", size > 0));
  });
}

size_t sfjit_buffer_size(const sfjit_buffer* buffer) { return buffer ? buffer->buffer.size() : 0; }
int16_t* sfjit_buffer_codes(const sfjit_buffer* buffer) {
  return buffer ? buffer->buffer.data() : nullptr;
}
void sfjit_buffer_free(sfjit_buffer* buffer) { delete buffer; }

sfjit_status sfjit_cancellation_create(sfjit_cancellation** cancellation) {
  return create(cancellation, [] { return sf::Cancellation(); });
}

void sfjit_cancellation_set(sfjit_cancellation* cancellation, int requested) {
  if (cancellation)
    requested != 0 ? cancellation->cancellation.request() : cancellation->cancellation.reset();
}

void sfjit_cancellation_free(sfjit_cancellation* cancellation) { delete cancellation; }

sfjit_status sfjit_launch(const sfjit_kernel* kernel, const sfjit_launch_options* options,
                          const sfjit_argument* arguments, size_t count, sfjit_result* result) {
  sfjit_result unwanted;
  sfjit_result& out = result ? *result : unwanted;
  out = {};
  return guarded([&] {
    sfjit::runtime::PerParameter<sf::Argument> converted;
    for (const sfjit_argument& each : std::span(given(arguments, "arguments", count > 0), count)) {
      converted.push_back(sf::arg(each.name ? each.name : "", convert(each)));
    }
    try {
      out.counters = convert(
          given(kernel, "kernel")
              ->kernel
              .launch(convert(*given(options, "options")), std::span(converted.data(), count))
              .counters);
    } catch (const sf::NumericError& error) {
      if (const auto& finished = error.result()) out.counters = convert(finished->counters);
      throw;
    } catch (const sf::DeviceError& error) {
      if (const auto& fault = error.fault()) out.fault = convert(*fault);
      throw;
    }
  });
}

sfjit_policy sfjit_get_policy() {
  const sf::Policy policy = sf::current_policy();
  return {static_cast<int>(policy.invalid), static_cast<int>(policy.divide),
          static_cast<int>(policy.over), static_cast<int>(policy.under)};
}

sfjit_status sfjit_set_policy(sfjit_policy policy) {
  const auto action = [](int value) { return checked(value, sf::Action::ignore, "action"); };
  return guarded([&] {
    sfjit::runtime::set_policy(
        {action(policy.invalid), action(policy.divide), action(policy.over), action(policy.under)});
  });
}

sfjit_status sfjit_set_warning_handler(void (*handler)(const char* message, void* user),
                                       void* user) {
  return guarded([&] {
    const auto forward = [=](const std::string& message) { handler(message.c_str(), user); };
    sf::set_warning_handler(handler ? sf::WarningHandler(forward) : nullptr);
  });
}
