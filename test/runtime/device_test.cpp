// Buffers, DLPack, and a driver for atreides-hw.

#include "files/buffers.hpp"
#include "runtime/api/dlpack.hpp"
#include "test/support/harness.hpp"
#include "tools/common/cc_driver.hpp"

BOOST_FIXTURE_TEST_SUITE(runtime_device, test::Lenient)

BOOST_AUTO_TEST_CASE(views_share_memory) {
  const sf::Buffer matrix = test::codes({0, 1, 2, 3, 4, 5}).reshape({2, 3});
  CHECK_CODES(matrix.transpose(), 0, 3, 1, 4, 2, 5);
  CHECK_CODES(matrix.slice(2, -1, -2, 1), 2, 0, 5, 3);
  BOOST_TEST(!matrix.transpose().contiguous());
  BOOST_TEST(matrix.transpose().copy().contiguous());
  test::kernel("x", "x[0] = 0.5").launch({}, matrix.slice(1, 2));
  CHECK_CODES(matrix, 0, 1, 2, 16384, 4, 5);
  CHECK_FAILS(matrix.slice(0, 3), "does not lie within the length 2");
  CHECK_FAILS(matrix.reshape({4}), "does not hold 6 elements");
  CHECK_FAILS(sf::Device().alloc({-1}), "negative size");
}

BOOST_AUTO_TEST_CASE(wrapping_neither_copies_nor_reads) {
  std::int16_t only = -32768;
  BOOST_TEST(sf::Device().wrap({&only, 1 << 28}).data() == &only);
  BOOST_TEST(only == -32768);
}

BOOST_AUTO_TEST_CASE(dlpack_goes_both_ways) {
  DLManagedTensor* const exported =
      test::codes({1, 2, 3, 4}).reshape({2, 2}).transpose().to_dlpack();
  const sf::Buffer imported = sf::Device().from_dlpack(exported);
  CHECK_CODES(imported, 1, 3, 2, 4);
  BOOST_TEST(!imported.writable());
  BOOST_TEST(
      sf::Device().from_dlpack(test::zeros(1).to_dlpack(), sf::ElementType::sf16, true).writable());

  std::array<std::int16_t, 3> codes{7, 8, 9};
  std::int64_t size = 2;
  int deleted = 0;
  DLManagedTensor tensor{{codes.data(), {kDLCPU, 0}, 1, {kDLFloat, 16, 1}, &size, nullptr, 2},
                         &deleted,
                         [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  CHECK_FAILS(sf::Device().from_dlpack(&tensor), "must hold int16 codes");
  tensor.dl_tensor.dtype.code = kDLInt;
  {
    const sf::Buffer view = sf::Device().from_dlpack(&tensor).slice(0, 2);
    CHECK_CODES(view, 8, 9);
    BOOST_TEST(deleted == 0);
  }
  BOOST_TEST(deleted == 1);
}

BOOST_AUTO_TEST_CASE(read_only_memory_is_read_and_never_stored_to) {
  static constexpr std::array<std::int16_t, 3> constants{7, 8, 9};
  const sf::Buffer fixed = sf::Device().borrow({.address = constants.data(), .shape = {3}});
  const sf::Buffer out = test::zeros(1);
  const sf::Kernel copy = test::kernel("N: sf.constexpr, x, y", "y[0] = x[N]");
  copy.launch({}, 1, fixed, out);
  CHECK_CODES(out, 8);

  const char* const refusal = "stores to 'y', so its memory cannot be read-only";
  CHECK_FAILS(copy.launch({}, 0, out, fixed), refusal);
  CHECK_FAILS(copy.launch({}, 0, out, fixed.slice(1, 2).reshape({1, 1})), refusal);
  CHECK_FAILS(copy.autotune({{{"N", 0}}}, {}).launch({}, sf::arg("x", out), sf::arg("y", fixed)),
              refusal);
  CHECK_FAILS(copy.prepare({}, 0, out, fixed), refusal);
  CHECK_FAILS(copy.prepare({}, 0, fixed, out).set("y", fixed), refusal);
  BOOST_TEST(!copy.check({}, 0, out, fixed));
  BOOST_TEST(fixed.copy().writable());
  CHECK_FAILS(sf::Device().borrow({.address = constants.data(), .shape = {3}, .strides = {1, 1}}),
              "2 strides for a rank of 1");
}

BOOST_AUTO_TEST_CASE(dlpack_1_keeps_memory_read_only) {
  const sf::Device device;
  const auto owner = std::make_shared<std::array<std::int32_t, 3>>(std::array{7, 8, 9});
  {
    const sf::Buffer fixed = device.borrow({.address = owner->data(),
                                            .type = sf::ElementType::int32,
                                            .shape = {2},
                                            .strides = {2},
                                            .owner = owner});
    CHECK_FAILS(fixed.to_dlpack(), "read-only");
    DLManagedTensorVersioned* const tensor = fixed.to_dlpack_versioned();
    BOOST_TEST(tensor->flags == 1U);
    tensor->version.major = 2;
    CHECK_FAILS(device.from_dlpack_versioned(tensor), "DLPack 2.0, and sfjit speaks 1.x");
    tensor->version = {1, 3};
    const sf::Buffer back = device.from_dlpack_versioned(tensor, sf::ElementType::int32);
    CHECK_INTS(back, 7, 9);
    BOOST_TEST(!back.writable());
  }
  BOOST_TEST(owner.use_count() == 1);
  BOOST_TEST(device.from_dlpack_versioned(test::zeros(1).to_dlpack_versioned()).writable());
}

BOOST_AUTO_TEST_CASE(the_hardware_device_runs_through_its_driver) {
  const sf::Device hardware("atreides-hw");
  const sf::Kernel matmul = sf::Module::from_file("tools/bench/kernels.sfk").kernel("matmul");
  const sf::Buffer a = sfjit::files::random_buffer({400}, 1), expected = test::zeros(400);
  const sf::Buffer there = hardware.upload_codes(a.codes()), out = hardware.alloc({400});
  const auto launch = [&](const sf::Buffer& in, const sf::Buffer& to) {
    return matmul.launch({.grid = {3, 3}}, in, in, to, 20, 20, 20, 8, 8, 8).counters;
  };
  CHECK_FAILS(launch(there, out), "SFDeviceError: atreides-hw has no driver");
  CHECK_FAILS(launch(there, out.slice(0, 400, 2)), "not contiguous");

  hardware.attach(std::make_shared<sfjit::tools::CcDriver>(
      "cc -O2 -std=c99 -pedantic -Wall -Werror -shared -fPIC"));
  BOOST_TEST((launch(there, out) == launch(a, expected)));
  BOOST_TEST(out.codes() == expected.codes(), boost::test_tools::per_element());
  const auto fault = test::fault_of([&] { launch(there, out.slice(0, 300)); });
  BOOST_TEST((fault && fault == test::fault_of([&] { launch(a, expected.slice(0, 300)); })));

  hardware.detach();
  CHECK_FAILS(launch(there, out), "has no driver");
  CHECK_FAILS(sf::Device("atreides"), "there is no device 'atreides'");
}

BOOST_AUTO_TEST_CASE(buffers_of_ints_have_views_and_tensors_too) {
  using sf::ElementType;
  const sf::Buffer matrix = test::ints({1, -70000, 3, 4}, ElementType::int32).reshape({2, 2});
  CHECK_INTS(matrix.transpose().copy(), 1, 3, -70000, 4);
  DLManagedTensor* const tensor = matrix.slice(1, 2, 1, 1).to_dlpack();
  CHECK_FAILS(sf::Device().from_dlpack(tensor), "must hold int16 codes");
  CHECK_INTS(sf::Device().from_dlpack(tensor, ElementType::int32), -70000, 4);
  CHECK_FAILS(matrix.values(), "int32");
  CHECK_FAILS(matrix.data(), "int32");
  CHECK_FAILS(test::ints({0, 32768}, ElementType::int16), "at index 1");
}

BOOST_AUTO_TEST_CASE(a_driver_gets_ints_only_if_it_takes_them) {
  struct Plain : sf::Driver {
    sf::Counters launch(const sf::Trace&, const sf::Dim3&, const std::optional<sf::Dim3>&,
                        std::span<const sf::Buffer>, std::span<const std::int64_t>) override {
      return {};
    }
  };
  const sf::Device hardware("atreides-hw");
  const sf::Kernel f = test::kernel("out", "out[1] = sf.table([5, 2**40])[1] + sf.num_programs(0)");
  const sf::Buffer out = hardware.alloc({2}, sf::ElementType::int64);
  hardware.attach(std::make_shared<Plain>());
  CHECK_FAILS(f.launch({}, out), "SFLaunchError");
  hardware.attach(std::make_shared<sfjit::tools::CcDriver>(
      "cc -O2 -std=c99 -pedantic -Wall -Werror -shared -fPIC"));
  f.launch({.grid = 3}, out);
  hardware.detach();
  CHECK_INTS(out, 0, (std::int64_t{1} << 40) + 3);
}

BOOST_AUTO_TEST_SUITE_END()
