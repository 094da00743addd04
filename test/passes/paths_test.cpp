// A kernel for each way of compiling an op, and for each route through a helper. A fast path that
// is lost still gives the right results, so only these tests would notice.
#include <map>

#include "passes/pipeline.hpp"
#include "runtime/builtins/routes.hpp"
#include "runtime/launch/executable.hpp"
#include "test/support/harness.hpp"
#include "test/support/samples.hpp"

using namespace sfjit;
using builtins::Route;
using loops::Path;

namespace {

sf::Kernel kernel_with(const std::string& body) {
  return test::kernel("x, y, out, n",
                      "i, k, code = sf.arange(0, 256), sf.arange(0, 32), sf.to_code\n"
                      "row = k[:, None]\n" +
                          body);
}

std::string difference(const sf::Kernel& kernel) {
  return kernel.check({}, test::sample_arguments(kernel)).value_or("");
}

const std::multimap<Path, std::string>& path_cases() {
  static const std::multimap<Path, std::string> cases{
      {Path::rerolled, "v = x[i]\nfor t in range(20): v = v + x[i + t]\nout[i] = v"},
      {Path::induction,
       "def step(t, at):\n  out[at] = x[at]\n  return at + 32\nsf.fori_loop(0, n, step, k)"},
      {Path::sunk_loop, "out[i] = sf.fori_loop(0, n, lambda t, v: v + x[i + t], x[i])"},
      {Path::promoted_tiles,
       "j = sf.arange(0, 64)\ndef step(t, v):\n  out[64 * t + j] = v\n  return v + x[64 * t + j]\n"
       "sf.fori_loop(0, n, step, x[j])"},
      {Path::narrow_recurrence,
       "def step(t, s):\n  return code(x[t]) + (code(y[k]) * s[0] >> 14) - s[1], s[0]\n"
       "out[k] = sf.narrow(sf.fori_loop(0, n, step, (k * 0, k * 0))[0], 12)"},
      {Path::headroom, "out[i] = sf.from_code(abs(code(x[i]) - code(y[i])) + code(x[i + 1]))"},
      {Path::joined_programs,
       "at = sf.program_id(0) * 4 + sf.arange(0, 4)\nout[at] = x[at] * y[at]"},
      {Path::scalarized,
       "j = sf.arange(0, 2)\ndef step(t, s):\n  out[2 * t + j] = sf.from_code(s)\n"
       "  return s + ((code(x[2 * t + j]) - s) * 3000 >> 15)\nsf.fori_loop(0, n, step, j)"},
      {Path::row_by_row, "out[i] = x[(i + 7) // n * 300 + (i + 7) % n]"},
      {Path::row_by_row, "out[i // n * 300 + i % n] = x[i]"},
      // In the later rows the live lanes would begin after their end.
      {Path::row_by_row,
       "with sf.predicate((i >= row * 5) & (i < 60)):\n"
       "  out[row * 1000 + i // n * 300 + i % n] = x[i]"},
      {Path::guarded, "out[i] = x[i + n]"},
      {Path::checked_box, "out[i] = x[abs(code(y[0])) // 2 + i]"},
      {Path::checked_lanes, "out[i] = sf.load(x + abs(code(y[0])) * i, mask=i * i < 2)"},
      {Path::assumed_apart, "out[i] = x[i] + y[i]"},
      {Path::scalar_access, "out[0] = x[n]"},
      {Path::broadcast, "out[row * 40 + k] = x[row * 40 + k] + y[row]"},
      {Path::contiguous, "out[i] = x[i]"},
      {Path::strided, "out[i] = x[3 * i]"},
      {Path::strided, "out[i] = x[255 - i]"},
      {Path::patterned, "out[i] = x[i // 2]"},
      {Path::patterned, "out[i] = x[i ^ 1]"},
      {Path::interleaved, "v = x[i]\nout[2 * i], out[2 * i + 1] = v, -v"},
      {Path::clamped, "out[i] = x[sf.minimum(sf.maximum(i - 1, 0), n)]"},
      {Path::wrapped, "out[i] = x[(i + 7) % (n * 4)]"},
      {Path::windowed, "out[i] = x[i * (n * 400) >> 16]"},
      {Path::windowed, "at = sf.arange(0, 1024)\nout[at] = x[at // 3]"},
      {Path::lane_by_lane,
       "j = sf.arange(0, 4) * n\nout[j] = sf.fori_loop(0, n, lambda t, v: v + x[j + t], x[j])"},
      {Path::masked, "sf.store(out + i, x[i], mask=y[i] > 0)"},
      {Path::in_place, "out[row * 32 + k] = sf.dot(x[row * n + k], y[row * n + k])"},
      {Path::transposed, "out[row * n + k] = abs(x[k * n + row])"},
      {Path::lookup, "out[i] = y[abs(code(x[i]))]"},
      {Path::lookup, "out[i] = y[code(x[i]) % 1000 + n]"},
      {Path::lookup, "j = sf.arange(0, 70)\nout[j] = y[code(x[j]) % 129 + 30000]"},
      {Path::table_lookup, "out[i] = sf.tabulate(abs)(x[i])"},
      {Path::table_lookup, "out[i] = sf.table([j / 512 for j in range(256)])[code(x[i]) & 255]"},
      {Path::gather, "out[i] = x[i * i // 2]"},
      {Path::scatter, "out[i * i // 2] = x[i]"},
      {Path::live_box, "with sf.predicate(i < n): out[i] = x[i] + y[i]"},
      {Path::joined_rows, "at = row * 5 + sf.arange(0, 5)\nout[at] = abs(x[at])"},
      {Path::lane_reduction, "out[0] = sf.max(x[i])"},
      {Path::axis_reduction, "out[k] = sf.from_code(sf.argmax(x[row * 32 + k], axis=0))"},
      {Path::ordered_sum, "out[0] = sf.sum(x[i])"},
      {Path::row_sums, "out[k] = sf.sum(x[row * 256 + i], axis=1)"},
      {Path::scan, "out[i] = sf.cumsum(x[i])"},
      {Path::scan, "out[row * 32 + k] = sf.narrow(sf.cumsum(code(x[row * 32 + k]), axis=1), 3)"},
      {Path::dot, "out[row * 32 + k] = sf.dot(x[row * 32 + k], y[row * 32 + k])"},
      {Path::contraction, "out[i] = sf.max(x[i[:, None] + sf.arange(0, 9)], axis=1)"},
      {Path::contraction,
       "j = sf.arange(0, 16)\na, b = code(x[row * n + j]), code(y[j[:, None] * n + k])\n"
       "out[row * 32 + k] = sf.from_code(sf.sum(a[:, :, None] * b[None, :, :], axis=1) >> 19)"},
      {Path::contraction,
       "s = 0\nfor t in range(40): s = s + code(x[i + t])\nout[i] = sf.from_code(s >> 5)"},
      // This window is too long for one stretch.
      {Path::lane_contraction,
       "total = sf.fori_loop(0, 70000, lambda t, s: s + code(x[k * 3 + t]), k * 0)\n"
       "out[k] = sf.from_code(total >> 10)"},
      {Path::lane_contraction, "out[k] = sf.narrow(sf.sum(code(x[row * 256 + i]), axis=1), 8)"},
      {Path::staged,
       "s = 0\nfor t in range(9): s = s + code(x[sf.clamp(i + t - 4, 0, 200)]) * (t * t - 20)\n"
       "out[i] = sf.narrow(s, 7)"},
      {Path::packed,
       "out[row * 32 + k] = sf.narrow(sf.dot(code(x[row * n + k]), code(y[row * n + k])), 19)"},
      {Path::packed_once,
       "w = sf.table([t * t % 999 - 400 for t in range(1024)])\n"
       "out[row * 32 + k] = sf.narrow(sf.dot(code(x[row * n + k]), w[row * 32 + k]), 19)"},
      {Path::bounded_weights,
       "s = 0\nfor t in range(32): s = s + code(y[t]) * code(x[i + t])\nout[i] = sf.narrow(s, 19)"},
      {Path::split_sum,
       "v = code(x[row * 256 + i])\nout[k] = sf.narrow(sf.sum(v * v, axis=1), 23)"},
      {Path::wide_lanes,
       "out[row * 32 + k] = sf.narrow(sf.dot(code(x[row * n + k]) * n, code(y[row * n + k])), 26)"},
      {Path::paired_products, "out[i] = sf.from_code(code(x[i]) * 30 + code(y[i]) * 20 >> 6)"},
      {Path::high_half, "out[i] = sf.from_code(code(x[i]) * (code(y[i]) >> 3) >> 14)"},
      {Path::bounded_weights,
       "a, b, c = code(x[i]), code(x[i + n]), code(x[i + 7])\n"
       "out[i] = sf.from_code(code(y[0]) * a + code(y[1]) * b + code(y[2]) * c >> 16)"},
      {Path::split_sum,
       "a, b, c = code(x[i]), code(x[i + n]), code(y[i])\n"
       "out[i] = sf.from_code(a * b + b * c + c * a >> 17)"},
      {Path::wide_lanes, "out[i] = sf.from_code((code(x[i]) << 20) * code(y[i]) >> 36)"},
      {Path::index_division, "out[i] = sf.from_code((i + sf.program_id(0) * 256) % 100)"},
      {Path::constant_division, "out[i] = sf.from_code(code(x[i]) // 12)"},
      {Path::real_division, "out[i] = sf.from_code((code(x[i]) << 6) // n)"},
      {Path::lane_division, "out[i] = sf.from_code((code(x[i]) << 40) // n >> 34)"},
      {Path::tabulated,
       "out[i] = sf.fori_loop(0, 16, lambda t, v: sf.fma(y[t], x[i + t], v), x[i])"},
      {Path::split_function,
       "v = x[0]\nfor t in range(400): v = sf.fma(v, x[t * t % 1000], 0.25)\nout[0] = v"},
  };
  return cases;
}

/// Each of these is taken on both cores.
const std::multimap<Path, std::string>& cortex_m_cases() {
  static const std::multimap<Path, std::string> cases{
      {Path::dot_contraction,
       "s = 0\nfor t in range(32): s = s + code(y[t]) * code(x[i + t])\nout[i] = sf.narrow(s, 16)"},
      {Path::dot_contraction,
       "s = 0\nfor t in range(37): s = s - code(y[36 - t]) * code(x[k * 3 + t])\nout[k] = "
       "sf.narrow(s, 17)"},
      {Path::dot_contraction,
       "out[row * 32 + k] = sf.narrow(sf.dot(code(x[row * n + k]), code(y[row * n + k])), 17)"},
      // The second program must not take the weights that the first has prepared.
      {Path::dot_contraction,
       "y[row * 32 + k] = sf.narrow(sf.dot(code(x[row * 32 + k]), code(y[row * 32 + k])), 17)"},
      {Path::scalar_contraction,
       "s = 0\nfor t in range(9): s = s + (code(y[t]) << 20) * code(x[i + t])\nout[i] = "
       "sf.narrow(s, 37)"},
      {Path::delay_line,
       "a, b = code(y[0]), code(y[1])\ndef step(t, s):\n  out[t] = sf.narrow(a * s[0] - b * s[1], "
       "15)\n"
       "  return code(sf.narrow(a * s[0] + b * s[1] + (code(x[t]) << 15), 16)), "
       "s[0]\nsf.fori_loop(0, n, step, (0, 0))"},
  };
  return cases;
}

const std::map<Route, std::string>& route_cases() {
  const std::string dot = "out[row * 32 + k] = sf.dot(x[row * 32 + k] * gain, y[row * 32 + k])",
                    row_dot = "out[row] = sf.dot(x[row * 256 + i] * gain, y[i[:, None]])",
                    sum = "out[0] = sf.sum(x[sf.arange(0, 2048)] * gain)", quiet = "gain = 0.002\n",
                    loud = "gain = 0.9\n";
  static const std::map<Route, std::string> cases{
      {Route::bounded_dot, quiet + dot},
      {Route::clamped_dot, loud + dot},
      {Route::unit_factors, "y[row * 32 + k] = 2.0 ** -15\n" + quiet + dot},
      {Route::bounded_row_dot, quiet + row_dot},
      {Route::clamped_row_dot, loud + row_dot},
      {Route::column_sums, "out[k] = sf.sum(x[row * 32 + k], axis=0)"},
      {Route::bounded_sum, quiet + sum},
      {Route::clamped_sum, loud + sum},
      {Route::slow_path, "out[i] = x[i + 10000 * n]"},
  };
  return cases;
}

/// The bits of the routes that two programs take.
std::uint64_t routes_of(const sf::Kernel& kernel) {
  const ir::Kernel traced = test::sample_ir(kernel);
  std::array buffers{test::noise('x'), test::noise('y'), test::noise('o')};
  std::vector<ir::RawArgument> arguments;
  for (test::Codes& codes : buffers) arguments.push_back({codes.data(), std::ssize(codes)});
  arguments.push_back({nullptr, 100});
  std::uint64_t routes = 0;
  runtime::Executable({std::make_shared<const ir::Kernel>(traced)})
      .run({{2}, arguments}, {}, &routes);
  return routes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(passes_paths)

BOOST_AUTO_TEST_CASE(each_path_is_taken_and_agrees_with_the_interpreter) {
  for (std::size_t at = 0; at < loops::path_table.size(); ++at) {
    const auto path = static_cast<Path>(at);
    BOOST_TEST((is_taken_on_hosts(path) ? path_cases() : cortex_m_cases()).contains(path),
               info(path).name);
  }
  for (const auto& [path, body] : path_cases()) {
    const sf::Kernel kernel = kernel_with(body);
    for (const loops::Target& target : {test::avx2, test::avx512}) {
      const auto function = passes::run_pipeline(test::sample_ir(kernel), target);
      BOOST_TEST(std::ranges::count(function->notes, path, &loops::Note::path) > 0,
                 fmt::format("{} in {} lanes: {}", info(path).name, target.lanes, body));
    }
    BOOST_TEST(difference(kernel) == "", body);
  }
}

BOOST_AUTO_TEST_CASE(so_it_is_on_cortex_m) {
  for (const auto& [core, target] :
       {std::pair("cortex-m4", test::dsp), {"cortex-m55", test::helium}}) {
    BOOST_TEST_INFO_SCOPE(core);
    for (const auto& [path, body] : cortex_m_cases()) {
      const auto function = passes::run_pipeline(test::sample_ir(kernel_with(body)), target);
      BOOST_TEST(std::ranges::count(function->notes, path, &loops::Note::path) > 0, body);
    }
    for (const auto* cases : {&path_cases(), &cortex_m_cases()}) {
      for (const auto& [path, body] : *cases)
        BOOST_TEST(test::difference_on(core, kernel_with(body)) == "", body);
    }
  }
}

BOOST_AUTO_TEST_CASE(each_route_is_taken_and_agrees_with_the_interpreter) {
  BOOST_TEST(route_cases().size() == std::size(builtins::route_names));
  for (const auto& [route, body] : route_cases()) {
    const auto bit = static_cast<std::size_t>(route);
    const sf::Kernel kernel = kernel_with(body);
    BOOST_TEST((routes_of(kernel) >> bit & 1) == 1U, builtins::route_names[bit]);
    BOOST_TEST(difference(kernel) == "", body);
  }
}

BOOST_AUTO_TEST_CASE(a_program_that_cannot_fault_stays_off_the_slow_path) {
  BOOST_TEST(routes_of(kernel_with("out[i] = sf.load(x + i * 1000, mask=i < n // 4)")) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
