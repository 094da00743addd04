// Pipelines from C++ and C. test/python has what is the same in every language.
#include <numeric>
#include <thread>

#include "sfjit/sfjit.h"
#include "test/support/harness.hpp"

namespace {

using test::codes;
using test::zeros;

/// Adds each input to a state, and gives twice the sum.
sf::Pipeline running_sum() {
  const sf::Kernel add = test::kernel("x, y, out", "i = sf.arange(0, 2)\nout[i] = x[i] + y[i]");
  const auto chain = [&](const sf::Buffer& x) {
    const sf::Buffer total = sf::state({2}), out = zeros(2);
    add.launch({}, x, total, total);
    const sf::Label label("twice");
    add.launch({}, total, total, out);
    return out;
  };
  return sf::record("sums", {"x"}, chain, zeros(2));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(runtime_pipeline)

BOOST_AUTO_TEST_CASE(ports_with_scales_take_and_give_reals) {
  const sf::Pipeline scaled = running_sum().with_scales({{"x", {0.25}}, {"out", {0.5, true}}});
  const sf::Pipeline pipeline = sf::Pipeline::from_bytes(scaled.to_bytes());
  const sf::Port &x = pipeline.inputs()[0], &out = pipeline.outputs()[0];
  BOOST_TEST((x.scale && !x.scale->is_complex && out.scale && out.scale->is_complex));

  std::array<std::int16_t, 2> in{};
  std::array<double, 2> reals{};
  x.quantize(std::array{-8192.0F, 0.375F}, in);  // the range includes its ends, and ties go to even
  BOOST_TEST((in == std::array<std::int16_t, 2>{-32767, 2}));
  out.dequantize(in, reals);
  BOOST_TEST((reals == std::array{-16383.5, 1.0}));
  CHECK_FAILS(x.quantize(std::array{0.0, 8193.0}, in),
              "'x' has 1 value beyond its range of +-8192, first 8193 at index 1");
  CHECK_FAILS(x.quantize(std::array<double, 2>{NAN, 1e300}, in), "1 value with no code");
  BOOST_TEST((in == std::array<std::int16_t, 2>{0, 32767}));
  CHECK_FAILS(x.quantize(std::array{0.0}, in), "'x' has 2 elements, not 1");
  CHECK_FAILS(running_sum().inputs()[0].quantize(reals, in), "has no scale");
  CHECK_FAILS(scaled.with_scales({{"x", {0}}}), "the scale of 'x' is 0");
  CHECK_FAILS(scaled.with_scales({{"y", {1}}}), "has no input or output 'y'");
  BOOST_TEST(scaled.compile({"sums", "native"}).header.find("#define sums_x_SCALE 0.25\n") !=
             std::string::npos);

  const std::string bytes = scaled.to_bytes();
  sfjit_pipeline* handle = nullptr;
  sfjit_port port{};
  std::array<float, 2> floats{1, -2};
  BOOST_REQUIRE(sfjit_pipeline_from_bytes(bytes.data(), bytes.size(), &handle) == SFJIT_OK);
  BOOST_TEST(sfjit_pipeline_output(handle, 0, &port) == SFJIT_OK);
  BOOST_TEST((port.scale == 0.5 && port.is_complex == 1));
  BOOST_TEST(sfjit_pipeline_quantize(handle, 0, floats.data(), 2, {in.data(), 4}) == SFJIT_OK);
  BOOST_TEST(sfjit_pipeline_dequantize(handle, 0, {in.data(), 4}, floats.data(), 2) == SFJIT_OK);
  BOOST_TEST((floats == std::array{2.0F, -4.0F}));
  BOOST_TEST(sfjit_pipeline_quantize(handle, 1, floats.data(), 2, {in.data(), 4}) != SFJIT_OK);
  sfjit_pipeline_free(handle);
}

TEST_ON_EACH_BACKEND(a_call_keeps_its_state_and_names_a_step_that_fails) {
  const sf::Pipeline pipeline = running_sum();
  const sf::Buffer x = codes({1, 6000});
  const std::array<sf::Argument, 1> inputs{sf::arg("x", x)};
  CHECK_CODES(pipeline.call(inputs, {backend}).outputs[0], 2, 12000);
  const sf::Pipeline copy = pipeline.copy();
  BOOST_TEST(pipeline.call(inputs, {backend}).counters.programs == 2);
  CHECK_FAILS(pipeline.call(inputs, {backend}), "in step 2 of 'sums' (twice: f), 1 result");
  CHECK_CODES(pipeline.state()[0], 3, 18000);
  CHECK_CODES(copy(x), 4, 24000);
  pipeline.reset();
  CHECK_CODES(pipeline(x), 2, 12000);
}

BOOST_AUTO_TEST_CASE(a_recorder_that_is_left_by_an_error_records_no_more) {
  const auto peeks = [](const sf::Buffer& x) { return x.copy(); };
  CHECK_FAILS(sf::record("peeks", {}, peeks, zeros(2)), "the host cannot read");
  BOOST_TEST(!sf::Recorder::is_recording());
}

BOOST_AUTO_TEST_CASE(each_thread_has_the_state_that_it_prepared) {
  const sf::Pipeline pipeline = running_sum();
  std::array<std::array<std::int16_t, 2>, 4> results{};
  {
    std::vector<std::jthread> threads;
    for (std::int16_t own = 0; own < 4; ++own) {
      threads.emplace_back([&, own] {
        sf::PreparedPipeline prepared = pipeline.prepare();
        const std::array<std::int16_t, 2> x{own, 1};
        for (int call = 0; call < 1000 && prepared.run({x}, {results[own]}).ok();) ++call;
      });
    }
  }
  for (int own = 0; own < 4; ++own)
    BOOST_TEST((results[own][0] == 2000 * own && results[own][1] == 2000));
  CHECK_CODES(pipeline.state()[0], 0, 0);
}

BOOST_AUTO_TEST_CASE(the_hosts_memory_is_checked) {
  sf::PreparedPipeline prepared = running_sum().prepare();
  std::array<std::int16_t, 2> x{}, out{};
  std::array<std::int16_t, 3> longer{};
  const sf::InputMemory odd(reinterpret_cast<const char*>(longer.data()) + 1, 4), none(nullptr, 4);
  CHECK_FAILS(void(prepared.run({longer}, {out})), "'x'");
  CHECK_FAILS(void(prepared.run({odd}, {out})), "aligned");
  CHECK_FAILS(void(prepared.run({none}, {out})), "null");
  CHECK_FAILS(void(prepared.run({x}, {x})), "overlaps");
  CHECK_FAILS(void(prepared.run({x, x}, {out})), "1 input");
}

BOOST_AUTO_TEST_CASE(fixed_ints_count_their_rounding_in_cpp) {
  const sf::Buffer weights =
      sf::Device().upload_fixed(sf::fixed(std::array{0.3, -0.7}, 3), sf::ElementType::int16);
  CHECK_INTS(weights, 2, -6);
  const sf::Kernel scale = test::kernel(
      "x, w, out", "i = sf.arange(0, 2)\nout[i] = sf.narrow(sf.to_code(x[i]) * w[i], 3)");
  const auto chain = [&](const sf::Buffer& x) {
    const sf::Buffer out = zeros(2);
    scale.launch({}, x, weights, out);
    return out;
  };
  const sf::Buffer x = codes({8000, 8000});
  const sf::PipelineAccuracy report = sf::record("scale", {}, chain, x).accuracy({{x}});
  BOOST_TEST(report.outputs[0].max_error == 400, boost::test_tools::tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(a_converted_file_of_version_1_keeps_its_scales) {
  const sf::Pipeline pipeline =
      sf::Pipeline::load("test/parsers/seeds/pipeline/version1_scales.sfp");
  std::array<float, 16> ramp{};
  std::array<float, 18> bins{};
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const sf::Buffer x = zeros(16);
  pipeline.inputs()[0].quantize(ramp, std::span(x.data(), 16));
  pipeline.outputs()[0].dequantize(pipeline(x).codes(), bins);
  BOOST_TEST(bins[0] == 212.0093F, boost::test_tools::tolerance(1e-6F));
  BOOST_TEST(bins[3] == 79.26823F, boost::test_tools::tolerance(1e-6F));
}

BOOST_AUTO_TEST_CASE(a_file_of_version_1_opens_whole) {
  const sf::Pipeline pipeline = sf::Pipeline::load("test/parsers/seeds/pipeline/version1.sfp");
  const sf::Buffer x = codes({16384, 16384, -8192, 4096}).reshape({2, 2});
  BOOST_TEST(pipeline.step_name(2) == "step 3 of 'chain' (tail: add)");
  CHECK_CONTAINS(to_string(pipeline.accuracy({{x}})), "sound: SNR 43.8 dB");
  CHECK_CONTAINS(to_string(pipeline.events({{x}})), "11 |     y[i] += x[i]");
  pipeline.call({{x}});
  const sf::CallResult second = pipeline.call({{x}});
  CHECK_CODES(second.outputs[0], 17552, 14613, -6129, -8762);
  CHECK_CODES(second.outputs[1], 32767, 8192);
  BOOST_TEST(second.counters.saturated == 1);
}

BOOST_AUTO_TEST_CASE(c_opens_describes_and_calls_one) {
  const test::Workspace files;
  const std::string path = files.folder.path() / "sums.sfp";
  sfjit_pipeline* pipeline = nullptr;
  BOOST_TEST(sfjit_pipeline_from_file(path.c_str(), &pipeline) == SFJIT_COMPILE_ERROR);
  CHECK_CONTAINS(sfjit_error_message(), path);
  running_sum().save(path);
  BOOST_REQUIRE(sfjit_pipeline_from_file(path.c_str(), &pipeline) == SFJIT_OK);

  sfjit_port port{};
  BOOST_TEST(sfjit_pipeline_input_count(pipeline) + sfjit_pipeline_output_count(pipeline) == 2);
  BOOST_TEST(sfjit_pipeline_input(pipeline, 1, &port) == SFJIT_LAUNCH_ERROR);
  BOOST_TEST(sfjit_pipeline_output(pipeline, 0, &port) == SFJIT_OK);
  BOOST_TEST((port.name == std::string("out") && port.type == SFJIT_SF16 && port.shape[0] == 2));

  std::array<std::int16_t, 2> x{3, -32768}, out{};
  const sfjit_input input{x.data(), sizeof x};
  const sfjit_output output{out.data(), sizeof out};
  sfjit_report report{sizeof report};
  const auto call = [&](std::size_t outputs) {
    return sfjit_pipeline_call(pipeline, nullptr, &input, 1, &output, outputs, &report);
  };
  BOOST_TEST(call(0) == SFJIT_LAUNCH_ERROR);
  BOOST_TEST(call(1) == SFJIT_OVERFLOW_ERROR);
  BOOST_TEST(report.result.counters.saturated == 1);
  x[1] = 0;
  BOOST_TEST(sfjit_pipeline_reset(pipeline) == SFJIT_OK);
  BOOST_TEST((call(1) == SFJIT_OK && call(1) == SFJIT_OK && out[0] == 12));
  sfjit_pipeline_free(pipeline);
}

BOOST_AUTO_TEST_SUITE_END()
