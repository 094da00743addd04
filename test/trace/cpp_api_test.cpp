#include "ir/text.hpp"
#include "test/support/harness.hpp"

namespace {

using sf::arange;
using sf::Pointer;
using sf::Value;

// The benchmark's kernels. C++ leaves the order of a call's arguments open, so each statement here
// has at most one operand that records an op.

Value tile_index(int axis, int size) {
  const Value start = sf::program_id(axis) * size;
  return start + arange(0, size);
}

void axpy(Value a, Pointer x, Pointer y, Pointer out, Value n, int block) {
  const Value i = tile_index(0, block), live = i < n;
  const Value from_x = sf::load(x + i, live), from_y = sf::load(y + i, live);
  sf::store(out + i, sf::fma(a, from_x, from_y), live);
}

void axpy_threads(Value a, Pointer x, Pointer y, Pointer out, Value n) {
  const Value first = sf::block_dim() * sf::block_idx(), lane = first + sf::thread_idx();
  const sf::Predicate in_range(lane < n);
  const Value scaled = x[lane] * a;
  out[lane] = scaled + y[lane];
}

void residual(Pointer x, Pointer y, Pointer out, Value n, int block) {
  const Value i = tile_index(0, block), live = i < n;
  const Value skip = sf::load(x + i, live), v = skip * sf::load(y + i, live) + 0.25;
  const Value positive = v > 0;
  sf::store(out + i, sf::where(positive, v, v * 0.125) + skip, live);
}

void fir(Pointer x, Pointer taps, Pointer out, Value n, int tap_count, int block) {
  const Value i = tile_index(0, block);
  const sf::Predicate in_range(i < n);
  Value acc = sf::zeros({block});
  for (int t = 0; t < tap_count; ++t) {
    const Value tap = taps[t];
    acc = sf::fma(tap, x[i + t], acc);
  }
  out[i] = acc;
}

void matmul(Pointer a, Pointer b, Pointer out, Value m, Value n, Value depth, int bm, int bn,
            int bk) {
  const Value row = tile_index(0, bm).column(), col = tile_index(1, bn).row();
  const auto step = [&](const Value& t, const Value& acc) {
    const Value start = t * bk, k = start + arange(0, bk);
    Pointer from_a = a + row * depth;
    from_a += k.row();
    const Value rows = row < m, left = sf::load(from_a, rows & (k.row() < depth));
    const Pointer from_b = b + k.column() * n + col;
    const Value steps = k.column() < depth;
    return sf::dot(left, sf::load(from_b, steps & (col < n)), acc);
  };
  const Value trips = sf::cdiv(depth, bk), acc = sf::fori_loop(0, trips, step, sf::zeros({bm, bn}));
  const Pointer target = out + row * n + col;
  const Value rows = row < m;
  sf::store(target, acc, rows & (col < n));
}

void matmul_threads(Pointer a, Pointer b, Pointer out, Value n, int tile) {
  const Value tx = sf::thread_idx(0), ty = sf::thread_idx(1);
  const Value row = sf::block_idx(1) * tile + ty, col = sf::block_idx(0) * tile + tx;
  const sf::Shared left = sf::shared({tile, tile}), right = sf::shared({tile, tile});
  const auto step = [&](const Value& t, Value acc) {
    const Value start = row * n;
    left(ty, tx) = a[start + t * tile + tx];
    right(ty, tx) = b[(t * tile + ty) * n + col];
    sf::barrier();
    for (int k = 0; k < tile; ++k) {
      const Value factor = left(ty, k);
      acc = sf::fma(factor, right(k, tx), acc);
    }
    sf::barrier();
    return acc;
  };
  const Value trips = n / tile;
  out[row * n + col] = sf::fori_loop(0, trips, step, sf::zeros({tile, tile}));
}

void row_sums(Pointer x, Pointer out, int rows, int columns) {
  const Value row = tile_index(0, rows);
  const Pointer starts = x + row.column() * columns;
  sf::store(out + row, sf::sum(sf::load(starts + arange(0, columns)), 1));
}

void lookup(Pointer x, Pointer table, Pointer out, Value n, int block) {
  const Value i = tile_index(0, block), live = i < n;
  sf::store(out + i, table[sf::to_code(sf::load(x + i, live)) / 64 + 512], live);
}

void transpose(Pointer x, Pointer out, Value n, int tile) {
  const Value r = tile_index(0, tile), c = tile_index(1, tile);
  const Pointer target = out + c.column() * n + r;
  sf::store(target, sf::load(x + r.column() * n + c).transpose());
}

template <class Body, class... Arguments>
void check_same_ir(const char* name, Body body, const sf::Launch& how,
                   const Arguments&... arguments) {
  const auto text = [&](const sf::Kernel& kernel) {
    return print(sfjit::ir::parse(kernel.trace(how, arguments...).emit(sf::Form::ir), name),
                 sfjit::ir::Locations::hidden);
  };
  const sf::Kernel source = sf::Module::from_file("tools/bench/kernels.sfk").kernel(name);
  BOOST_TEST(text(how.block ? sf::kernel(name, source.parameters(), body)
                            : sf::jit(name, source.parameters(), body)) == text(source));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(trace_cpp_api)

BOOST_AUTO_TEST_CASE(the_benchmark_kernels_trace_to_the_ir_of_their_source) {
  const sf::Buffer b;
  check_same_ir("axpy", axpy, {}, 0.5, b, b, b, 1, 1024);
  check_same_ir("axpy_threads", axpy_threads, {.block = 256}, 0.5, b, b, b, 1);
  check_same_ir("residual", residual, {}, b, b, b, 1, 1024);
  check_same_ir("fir", fir, {}, b, b, b, 1, 32, 1024);
  check_same_ir("matmul", matmul, {}, b, b, b, 1, 1, 1, 64, 32, 16);
  check_same_ir("matmul_threads", matmul_threads, {.block = {16, 16}}, b, b, b, 1, 16);
  check_same_ir("row_sums", row_sums, {}, b, b, 32, 256);
  check_same_ir("lookup", lookup, {}, b, b, b, 1, 1024);
  check_same_ir("transpose", transpose, {}, b, b, 1, 64);
}

TEST_ON_EACH_BACKEND(subscripts_load_when_they_are_written_and_store_when_assigned) {
  const sf::Kernel kernel = sf::jit("f", {}, [](Pointer x) {
    auto old = x[0];
    x[0] = sf::fraction(5, 32768);
    x[1] = old;
    old = old + old;
    x[2] += old;
    x[3] = x[0];
  });
  const sf::Buffer x = test::codes({1, 2, 3, 4});
  const sf::Counters counters = kernel.launch({.backend = backend}, x).counters;
  CHECK_CODES(x, 5, 1, 5, 5);
  BOOST_TEST(counters.loads == 3);
  BOOST_TEST(counters.stores == 4);
}

TEST_ON_EACH_BACKEND(loops_carry_tuples) {
  const sf::Kernel fibonacci = sf::jit("f", {}, [](Pointer out, Value n) {
    const auto [a, b] = sf::fori_loop(
        0, n, [](Value, Value x, Value y) { return std::tuple(y, x + y); }, std::tuple(0, 1));
    sf::fori_loop(0, 2, [&, first = a](Value t) { out[t] = sf::from_code(first + t); });
  });
  const sf::Buffer out = test::zeros(2);
  fibonacci.launch({.backend = backend}, out, 10);
  CHECK_CODES(out, 55, 56);
}

BOOST_AUTO_TEST_CASE(a_kernel_is_traced_once_for_each_signature) {
  int traces = 0;
  const sf::Kernel kernel = sf::kernel("f", {}, [&](Value, int) { ++traces; });
  for (int round = 0; round < 2; ++round) {
    kernel.launch({.grid = 1 + round, .block = 1}, round, 7);
    kernel.launch({.block = 1}, 0.5, 7);
    kernel.launch({.block = 1}, round, 8);
    kernel.launch({.block = 2}, round, 7);
  }
  BOOST_TEST(traces == 4);
}

BOOST_AUTO_TEST_CASE(errors_and_faults_name_the_cpp_line) {
  const sf::Buffer x = test::zeros(1);
  const int line = __LINE__;
  const sf::Kernel mistyped = sf::jit("f", {}, [](Pointer p) { p[0] + sf::program_id(); });
  const sf::Kernel faulting = sf::jit("f", {}, [](Pointer p) { p[1] = 0.5; });
  CHECK_FAILS(mistyped.launch({}, x), fmt::format("cpp_api_test.cpp:{}:", line + 1));
  BOOST_TEST(test::fault_of([&] { faulting.launch({}, x); }).value().line == line + 2);
  CHECK_FAILS(sf::arange(0, 1), "only inside a kernel's body");

  Value escaped;
  sf::jit("f", {}, [&] { escaped = sf::program_id(); }).launch({});
  CHECK_FAILS(sf::jit("g", {}, [&] { escaped + 1; }).launch({}), "does not belong to the kernel");
}

BOOST_AUTO_TEST_CASE(the_lockstep_rule_is_a_compile_error) {
  const test::Workspace workspace;
  for (const char* statement :
       {"if (n < 1) {}", "for (int k = 0; k < n; ++k) {}", "(void)int(n);"}) {
    workspace.write(
        "bad.cpp",
        fmt::format("#include <sfjit/trace.hpp>\nvoid f(sf::Value n) {{ {} }}\n", statement));
    CHECK_CONTAINS(workspace
                       .run("c++ -std=c++20 -fsyntax-only bad.cpp -I " +
                            sfjit::tools::shell_word(std::filesystem::absolute("include").string()))
                       .output,
                   "lockstep rule");
  }
}

BOOST_AUTO_TEST_CASE(wide_arithmetic_and_tables) {
  const sf::Table weights = sf::table(std::array{3, -1});
  const sf::Tabulated cube = sf::tabulate([](double v) { return v * v * v; });
  const sf::Kernel f =
      sf::jit("f", {}, [&](Pointer x, Pointer out, double gain, const std::string& how) {
        const Value i = arange(0, 2), v = sf::scale(x[i], gain);
        const Value codes = sf::to_code(how == "cube" ? cube(v) : v);
        const Value total = sf::dot(codes.row(), weights[i].column());
        out[0] = sf::sum(total);
        out[1] = sf::argmin(v);
      });
  const sf::Buffer x = test::codes({8192, 4096}), out = test::ints({0, 0});
  f.launch({}, x, out, 2, "cube");
  CHECK_INTS(out, 3 * 4096 - 512, 1);
  f.launch({}, x, out, -1.5, "plain");
  CHECK_INTS(out, -3 * 12288 + 6144, 0);
  CHECK_FAILS(f.launch({}, x, out, "2", "cube"), "SFLaunchError");
  CHECK_FAILS(sf::table(std::vector<int>()), "cpp_api_test.cpp");
}

BOOST_AUTO_TEST_CASE(a_pointer_is_carried_alone_or_among_values) {
  const sf::Kernel f = sf::jit("f", {}, [](Pointer x) {
    const auto add = [](Value, Value total, Pointer p) { return std::tuple(total + p[0], p + 1); };
    const auto [total, end] = sf::fori_loop(0, 3, add, std::tuple(0, x));
    sf::fori_loop(0, 2, [](Value, Pointer p) { return p - 1; }, end)[0] = total;
  });
  const sf::Buffer x = test::ints({1, 2, 4});
  f.launch({}, x);
  CHECK_INTS(x, 1, 7, 4);
}

BOOST_AUTO_TEST_SUITE_END()
