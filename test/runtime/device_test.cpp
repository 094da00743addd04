// Buffers, DLPack, and a driver for atreides-hw.
#include <dlpack/dlpack.h>

#include "test/support/harness.hpp"
#include "tools/common/buffers.hpp"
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
  CHECK_CODES(sf::Device().from_dlpack(exported), 1, 3, 2, 4);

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

BOOST_AUTO_TEST_CASE(the_hardware_device_runs_through_its_driver) {
  const sf::Device hardware("atreides-hw");
  const sf::Kernel matmul = sf::Module::from_file("tools/bench/kernels.sfk").kernel("matmul");
  const sf::Buffer a = sfjit::tools::random_buffer({400}, 1), expected = test::zeros(400);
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
