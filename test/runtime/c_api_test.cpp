#include "sfjit/sfjit.h"
#include "test/support/harness.hpp"

BOOST_AUTO_TEST_SUITE(runtime_c_api)

BOOST_AUTO_TEST_CASE(failures_are_statuses_with_messages) {
  sfjit_kernel* kernel = nullptr;
  sfjit_buffer* buffer = nullptr;
  const double too_large = 2;
  BOOST_TEST(sfjit_kernel_from_source("def f(:", "bad.sfk", nullptr, &kernel) ==
             SFJIT_COMPILE_ERROR);
  CHECK_CONTAINS(sfjit_error_message(), "bad.sfk:1:6");
  BOOST_TEST(sfjit_kernel_from_file("missing.sfk", nullptr, &kernel) == SFJIT_COMPILE_ERROR);
  BOOST_TEST(sfjit_kernel_from_source(nullptr, nullptr, nullptr, &kernel) == SFJIT_LAUNCH_ERROR);
  CHECK_CONTAINS(sfjit_error_message(), "'source' is a null pointer");
  BOOST_TEST(sfjit_buffer_upload(&too_large, 1, &buffer) == SFJIT_OVERFLOW_ERROR);
  BOOST_TEST(sfjit_buffer_alloc(SIZE_MAX, &buffer) == SFJIT_LAUNCH_ERROR);
  BOOST_TEST(sfjit_launch(nullptr, nullptr, nullptr, 0, nullptr) == SFJIT_LAUNCH_ERROR);
  BOOST_TEST(sfjit_set_policy({7, 0, 0, 0}) == SFJIT_LAUNCH_ERROR);
  BOOST_TEST((!kernel && !buffer));
}

BOOST_AUTO_TEST_CASE(a_launch_reports_counters_faults_and_warnings) {
  const sf::PolicyScope restored(sf::current_policy());
  sfjit_kernel* kernel = nullptr;
  sfjit_buffer* x = nullptr;
  sfjit_cancellation* cancellation = nullptr;
  std::array values{0.75, -0.25};
  BOOST_REQUIRE(sfjit_kernel_from_source("@sf.kernel\ndef f(x, a): x[sf.thread_idx()] += a",
                                         nullptr, "f", &kernel) == SFJIT_OK);
  BOOST_REQUIRE(sfjit_buffer_upload(values.data(), 2, &x) == SFJIT_OK);
  BOOST_REQUIRE(sfjit_cancellation_create(&cancellation) == SFJIT_OK);
  sfjit_launch_options options{{1}, {2}, SFJIT_BACKEND_JIT, 0, cancellation};
  const std::array<sfjit_argument, 2> arguments{
      {{"a", SFJIT_ARG_CODE, nullptr, 16384, 0}, {"x", SFJIT_ARG_BUFFER, x, 0, 0}}};
  sfjit_result result;
  const auto launch = [&] { return sfjit_launch(kernel, &options, arguments.data(), 2, &result); };

  BOOST_TEST(launch() == SFJIT_OVERFLOW_ERROR);
  BOOST_TEST((result.counters.saturated == 1 && result.counters.cycles == 3));
  BOOST_TEST(sfjit_buffer_download(x, values.data(), 2) == SFJIT_OK);
  BOOST_TEST(values[1] == 0.25);

  std::string warning;
  sfjit_set_warning_handler(
      [](const char* message, void* user) { *static_cast<std::string*>(user) = message; },
      &warning);
  sfjit_set_policy({SFJIT_RAISE, SFJIT_RAISE, SFJIT_WARN, SFJIT_WARN});
  BOOST_TEST(launch() == SFJIT_OK);
  sfjit_set_warning_handler(nullptr, nullptr);
  BOOST_TEST(warning == "in 'f', 1 result saturated");

  options.block[0] = 3;
  BOOST_TEST(launch() == SFJIT_DEVICE_ERROR);
  BOOST_TEST((result.fault.kind == SFJIT_FAULT_LOAD_OUT_OF_BOUNDS && result.fault.offset == 2 &&
              result.counters.programs == 0));
  sfjit_cancellation_set(cancellation, 1);
  BOOST_TEST(launch() == SFJIT_CANCELLED);

  sfjit_cancellation_free(cancellation);
  sfjit_buffer_free(x);
  sfjit_kernel_free(kernel);
}

BOOST_AUTO_TEST_CASE(released_structs_keep_their_layout) {
  BOOST_TEST((sizeof(sfjit_argument) == 40 && offsetof(sfjit_argument, value) == 32));
  BOOST_TEST((sizeof(sfjit_launch_options) == 64 && offsetof(sfjit_launch_options, threads) == 52));
  BOOST_TEST((sizeof(sfjit_counters) == 88 && offsetof(sfjit_counters, saturated) == 48));
  BOOST_TEST((sizeof(sfjit_result) == 128 && offsetof(sfjit_result, fault.offset) == 120));
  BOOST_TEST(sizeof(sfjit_policy) == 16);
  BOOST_TEST((offsetof(sfjit_request, block) == 96 && offsetof(sfjit_report, threads) == 160));
}

BOOST_AUTO_TEST_CASE(a_later_headers_structs_work_until_a_new_member_is_set) {
  struct {
    sfjit_request known;
    int added;
    int padding;
  } request{{.size = sizeof request, .grid = "2, 1 + 2"}};
  struct {
    sfjit_report known;
    std::int64_t added;
  } report{{sizeof report}, -1};
  sfjit_kernel* kernel = nullptr;
  BOOST_REQUIRE(sfjit_kernel_from_source("@sf.jit\ndef f(): pass", "", "", &kernel) == SFJIT_OK);
  const auto launch = [&] { return sfjit_launch_request(kernel, &request.known, &report.known); };
  BOOST_TEST(launch() == SFJIT_OK);
  BOOST_TEST((report.known.result.counters.programs == 6 && report.known.grid[1] == 3));
  BOOST_TEST(report.added == 0);
  request.added = 1;
  BOOST_TEST(launch() == SFJIT_LAUNCH_ERROR);
  CHECK_CONTAINS(sfjit_error_message(), "does not know");
  request.known.size = 0;
  BOOST_TEST(launch() == SFJIT_LAUNCH_ERROR);
  CHECK_CONTAINS(sfjit_error_message(), "set it to sizeof(sfjit_request)");
  sfjit_kernel_free(kernel);
}

BOOST_AUTO_TEST_CASE(a_request_from_before_strings_still_works) {
  const sfjit_request request{
      .size = offsetof(sfjit_request, strings), .grid = "2", .string_count = 99};
  sfjit_kernel* kernel = nullptr;
  BOOST_REQUIRE(sfjit_kernel_from_source("@sf.jit\ndef f(): pass", "", "", &kernel) == SFJIT_OK);
  BOOST_TEST(request.size == 104U);
  BOOST_TEST(sfjit_launch_request(kernel, &request, nullptr) == SFJIT_OK);
  sfjit_kernel_free(kernel);
}

BOOST_AUTO_TEST_CASE(int_buffers_and_string_constexprs) {
  sfjit_kernel* kernel = nullptr;
  sfjit_buffer* x = nullptr;
  BOOST_REQUIRE(sfjit_kernel_from_source("@sf.jit\ndef f(x, S: sf.constexpr): x[0] += len(S) << 20",
                                         "", "", &kernel) == SFJIT_OK);
  BOOST_TEST(sfjit_buffer_alloc_typed(9, 1, &x) == SFJIT_LAUNCH_ERROR);
  BOOST_REQUIRE(sfjit_buffer_alloc_typed(SFJIT_INT32, 1, &x) == SFJIT_OK);
  BOOST_TEST((sfjit_buffer_type(x) == SFJIT_INT32 && !sfjit_buffer_codes(x)));

  const char* const word = "abc";
  const std::array<sfjit_argument, 2> arguments{
      {{.kind = SFJIT_ARG_BUFFER, .buffer = x}, {.kind = SFJIT_ARG_STRING, .integer = 0}}};
  sfjit_request request{.size = sizeof request,
                        .arguments = arguments.data(),
                        .count = 2,
                        .grid = "1",
                        .strings = &word};
  BOOST_TEST(sfjit_launch_request(kernel, &request, nullptr) == SFJIT_LAUNCH_ERROR);
  request.string_count = 1;
  BOOST_TEST(sfjit_launch_request(kernel, &request, nullptr) == SFJIT_OK);
  BOOST_TEST(*static_cast<std::int32_t*>(sfjit_buffer_data(x)) == 3 << 20);

  sfjit_prepared* prepared = nullptr;
  std::int32_t own = 1;
  BOOST_REQUIRE(sfjit_prepare(kernel, &request, &prepared) == SFJIT_OK);
  BOOST_TEST(sfjit_prepared_set_memory_typed(prepared, "x", &own, 8, 1) == SFJIT_LAUNCH_ERROR);
  BOOST_TEST(sfjit_prepared_set_memory_typed(prepared, "x", &own, sizeof own, 1) == SFJIT_OK);
  BOOST_TEST(sfjit_prepared_run(prepared, nullptr, nullptr) == SFJIT_OK);
  BOOST_TEST(own == (3 << 20) + 1);
  sfjit_prepared_free(prepared);
  sfjit_buffer_free(x);
  sfjit_kernel_free(kernel);
}

BOOST_AUTO_TEST_SUITE_END()
