// The launches of sfjit.h, plain and prepared.
#include <algorithm>
#include <cstring>

#include "number/quantize.hpp"
#include "runtime/api/c_reports.hpp"
#include "runtime/launch/binding.hpp"

namespace {

using namespace sfjit::c_api;
using sfjit::refuse;
using sfjit::c_api::convert;

/// With zeros for the members that the caller's header does not have.
sfjit_request known(const sfjit_request* request) {
  check_size(*given(request, "request"), offsetof(sfjit_request, strings), "request");
  if (std::ranges::any_of(unknown_members(*request), std::identity()))
    refuse("the request sets a member that sfjit {} does not know", SFJIT_VERSION);
  sfjit_request whole{};
  std::memcpy(&whole, request, std::min(request->size, sizeof whole));
  return whole;
}

sf::Argument convert(const sfjit_argument& argument, std::span<const char* const> strings = {}) {
  switch (argument.kind) {
    case SFJIT_ARG_BUFFER: return given(argument.buffer, "an argument's buffer")->buffer;
    case SFJIT_ARG_INT: return argument.integer;
    case SFJIT_ARG_VALUE: return argument.value;
    case SFJIT_ARG_CODE: return sf::Scalar::from_code(argument.integer);
    case SFJIT_ARG_STRING:
      if (argument.integer < 0 || argument.integer >= std::ssize(strings))
        refuse("the request has no string at index {}", argument.integer);
      return given(strings[argument.integer], "an argument's string");
    default: refuse("{} is no kind of argument", argument.kind);
  }
}

/// A request in the terms of the C++ API.
class Request {
 public:
  explicit Request(const sfjit_request& request) {
    const std::span strings(given(request.strings, "strings", request.string_count > 0),
                            request.string_count);
    for (const sfjit_argument& each :
         std::span(given(request.arguments, "arguments", request.count > 0), request.count)) {
      arguments_.push_back(sf::arg(each.name ? each.name : "", convert(each, strings)));
    }
    const sfjit_launch_options& options = request.options;
    const auto size = [](const auto& axes) {
      return sf::Extent(axes[0], axes[1] == 0 ? 1 : axes[1], axes[2] == 0 ? 1 : axes[2]);
    };
    const bool has_block = std::ranges::count(options.block, 0) < 3;
    how = {size(options.grid), has_block ? size(options.block) : sf::Extent(),
           checked(options.backend, sf::Backend::interp, "backend"), options.threads,
           convert(options.cancellation)};
    if (request.grid) how.grid = sf::parse_extent(request.grid, "grid");
    if (request.block) how.block = sf::parse_extent(request.block, "block");
  }

  std::span<const sf::Argument> arguments() const { return {arguments_.data(), arguments_.size()}; }

  sf::Launch how;

 private:
  sfjit::runtime::PerParameter<sf::Argument> arguments_;
};

void launch(const sfjit_kernel* kernel, const sfjit_request& request, sfjit_report& report) {
  const Request converted(request);
  reporting_errors(report, [&] {
    const sf::LaunchResult result =
        given(kernel, "kernel")->kernel.launch(converted.how, converted.arguments());
    fill(report, result);
    fill(report, result.counters);
  });
}

template <class Visit>
void with_elements(void* elements, size_t element_size, size_t size, Visit visit) {
  switch (element_size) {
    case sizeof(int16_t): return visit(std::span(static_cast<int16_t*>(elements), size));
    case sizeof(int32_t): return visit(std::span(static_cast<int32_t*>(elements), size));
    case sizeof(int64_t): return visit(std::span(static_cast<int64_t*>(elements), size));
    default: refuse("an element has 2, 4 or 8 bytes, not {}", element_size);
  }
}

sf::PreparedLaunch& launch_of(sfjit_prepared* prepared) {
  return given(prepared, "prepared")->launch;
}

}  // namespace

sfjit_status sfjit_launch(const sfjit_kernel* kernel, const sfjit_launch_options* options,
                          const sfjit_argument* arguments, size_t count, sfjit_result* result) {
  sfjit_report report{};
  const sfjit_status status =
      guarded([&] { launch(kernel, {0, *given(options, "options"), arguments, count}, report); });
  if (result) *result = report.result;
  return status;
}

sfjit_status sfjit_launch_request(const sfjit_kernel* kernel, const sfjit_request* request,
                                  sfjit_report* report) {
  return guarded([&] {
    sfjit_report unwanted;
    sfjit_report& out = report ? emptied(*report) : unwanted;
    launch(kernel, known(request), out);
  });
}

sfjit_status sfjit_prepare(const sfjit_kernel* kernel, const sfjit_request* request,
                           sfjit_prepared** prepared) {
  return create(prepared, [&] {
    const Request converted(known(request));
    return given(kernel, "kernel")->kernel.prepare(converted.how, converted.arguments());
  });
}

void sfjit_prepared_free(sfjit_prepared* prepared) { delete prepared; }

sfjit_status sfjit_prepared_set_memory(sfjit_prepared* prepared, const char* name, int16_t* codes,
                                       size_t size) {
  return guarded([&] { launch_of(prepared).set_memory(given(name, "name"), {codes, size}); });
}

sfjit_status sfjit_prepared_set_input(sfjit_prepared* prepared, const char* name,
                                      const int16_t* codes, size_t size) {
  return guarded([&] { launch_of(prepared).set_input(given(name, "name"), {codes, size}); });
}

sfjit_status sfjit_prepared_set_memory_typed(sfjit_prepared* prepared, const char* name,
                                             void* elements, size_t element_size, size_t size) {
  return guarded([&] {
    with_elements(elements, element_size, size, [&](auto memory) {
      launch_of(prepared).set_memory(given(name, "name"), memory);
    });
  });
}

sfjit_status sfjit_prepared_set_input_typed(sfjit_prepared* prepared, const char* name,
                                            const void* elements, size_t element_size,
                                            size_t size) {
  return guarded([&] {
    with_elements(const_cast<void*>(elements), element_size, size,
                  [&](auto memory) { launch_of(prepared).set_input(given(name, "name"), memory); });
  });
}

sfjit_status sfjit_prepared_set(sfjit_prepared* prepared, const sfjit_argument* argument) {
  return guarded([&] {
    const char* name = given(given(argument, "argument")->name, "the argument's name");
    // As a value, a code that is out of range meets the prepared policy, and not this thread's.
    constexpr std::int64_t exact = std::int64_t{1} << 53;
    const auto code = static_cast<double>(std::clamp(argument->integer, -exact, exact));
    launch_of(prepared).set(name, argument->kind == SFJIT_ARG_CODE
                                      ? sf::Argument(code / sfjit::code_scale)
                                      : convert(*argument));
  });
}

sfjit_status sfjit_prepared_set_grid(sfjit_prepared* prepared, int64_t x, int64_t y, int64_t z) {
  return guarded([&] { launch_of(prepared).set_grid({x, y, z}); });
}

sfjit_status sfjit_prepared_run(sfjit_prepared* prepared, const sfjit_cancellation* cancellation,
                                sfjit_report* report) {
  sf::RunResult result;
  const sfjit_status status = guarded([&] {
    sfjit_report unwanted;
    sfjit_report& out = report ? emptied(*report) : unwanted;
    result = launch_of(prepared).run(convert(cancellation));
    fill(out, prepared->launch.info());
    fill(out, result);
  });
  return status == SFJIT_OK ? status_of(result) : status;
}
