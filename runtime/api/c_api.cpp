// sfjit.h, but for its launches.
#include <algorithm>

#include "runtime/api/buffer.hpp"
#include "runtime/api/c_boundary.hpp"
#include "runtime/launch/policy.hpp"

using namespace sfjit::c_api;
using sfjit::refuse;

const char* sfjit_version() { return SFJIT_VERSION; }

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
  return sfjit_buffer_alloc_typed(SFJIT_SF16, size, buffer);
}

sfjit_status sfjit_buffer_upload(const double* values, size_t size, sfjit_buffer** buffer) {
  return create(buffer, [&] {
    return sf::Device().upload(std::span(given(values, "values", size > 0), size));
  });
}

sfjit_status sfjit_buffer_wrap(int16_t* codes, size_t size, sfjit_buffer** buffer) {
  return sfjit_buffer_wrap_typed(SFJIT_SF16, codes, size, buffer);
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
  const bool is_narrow = buffer && size_in_bytes(buffer->buffer.element_type()) == sizeof(int16_t);
  return is_narrow ? buffer->buffer.data() : nullptr;
}
void sfjit_buffer_free(sfjit_buffer* buffer) { delete buffer; }

sfjit_status sfjit_buffer_alloc_typed(int type, size_t size, sfjit_buffer** buffer) {
  return create(buffer, [&] {
    return sf::Device().alloc({static_cast<std::int64_t>(size)},
                              checked(type, sf::ElementType::int64, "type"));
  });
}

sfjit_status sfjit_buffer_wrap_typed(int type, void* elements, size_t size, sfjit_buffer** buffer) {
  return create(buffer, [&] {
    return sfjit::runtime::borrow({}, checked(type, sf::ElementType::int64, "type"), elements,
                                  size);
  });
}

int sfjit_buffer_type(const sfjit_buffer* buffer) {
  return buffer ? static_cast<int>(buffer->buffer.element_type()) : SFJIT_SF16;
}

void* sfjit_buffer_data(const sfjit_buffer* buffer) {
  return buffer ? buffer->buffer.address() : nullptr;
}

sfjit_status sfjit_cancellation_create(sfjit_cancellation** cancellation) {
  return create(cancellation, [] { return sf::Cancellation(); });
}

void sfjit_cancellation_set(sfjit_cancellation* cancellation, int requested) {
  if (cancellation)
    requested != 0 ? cancellation->cancellation.request() : cancellation->cancellation.reset();
}

void sfjit_cancellation_free(sfjit_cancellation* cancellation) { delete cancellation; }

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
