// Plants bugs in the generated C, one at a time, to show that the fuzzer finds and reduces each.
// Usage: sfjit-planted [NAME]...
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <regex>

#include "tools/fuzz/campaign.hpp"
#include "tools/fuzz/sandbox.hpp"

namespace {

constexpr std::uint64_t most_kernels = 1000;
constexpr std::size_t most_ops = 10;

enum class Where { header, source, preamble };

/// Replaces text in the header, replaces a regular expression in a kernel's C, or puts text ahead
/// of the kernel's first function.
struct Bug {
  const char* name;
  Where where;
  const char *right, *wrong;
};

// clang-format off
constexpr auto bugs = std::to_array<Bug>({
    {"floor-for-truncation", Where::header, "return sf_with_sign((SF_CODES)magnitude, a, b);",
     "return SF_CONVERT(SF_CONVERT(a, SF_INTS) * SF_CONVERT(b, SF_INTS) >> 15, SF_CODES);"},
    {"add-clamps-to-32768", Where::header, "sf_read(__builtin_elementwise_add_sat(a, b))", "__builtin_elementwise_add_sat(a, b)"},
    {"sub-clamps-to-32768", Where::header, "sf_read(__builtin_elementwise_sub_sat(a, b))", "__builtin_elementwise_sub_sat(a, b)"},
    {"limit-is-an-event", Where::header, "sum == a + b", "SF_ABS(sum) != SF16_MAX"},
    {"zero-underflows", Where::header, "SF_MINIMUM(nonzero, y)", "(SF_CODES)1"},
    {"quotient-rounds-up", Where::header, "quotient += quotient * bottom > top;", ""},
    {"root-rounds-up", Where::header, "root + (root * root > square)", "root"},
    {"equal-quotient-fits", Where::header, "too_large = x >= y", "too_large = x > y"},
    {"scalar-floordiv-truncates", Where::header, "a / b - (a % b != 0 && (a ^ b) < 0)", "a / b"},
    {"vector-floordiv-truncates", Where::header, "((a) / (b) + ((a) % (b) < 0))", "((a) / (b))"},
    {"tail-stores-whole-vector", Where::header, "&codes, 2 * count", "&codes, sizeof codes"},
    {"shared-is-not-cleared", Where::header, "__builtin_memset(tile, 0,", "__builtin_memset(tile, 1,"},
    {"negative-trips-count", Where::header, "return lower < upper ?", "return lower != upper ?"},
    {"load-keeps-32768", Where::source, R"(sf_read\(SF_AT)", "(SF_AT"},
    {"bound-off-by-one", Where::source, R"(= (sf_int_maximum\(\(arguments.*, 0\));)", "= $1 + 1;"},
    {"no-overlap-check", Where::source, R"(= sf_distance\(.*\);)", "= 1 << 30;"},
    {"events-in-dead-lanes", Where::source, R"(SF_SELECT\(v\d+(.*_before))", "SF_SELECT(-1$1"},
    {"events-past-the-tail", Where::source, R"( & \(SF_IOTA.*?\)\),)", ","},
    {"mask-off-by-one", Where::source, R"((sf_mask_narrow.*), 1\);)", "$1, 0);"},
    {"other-is-ignored", Where::source, R"((sf_load.*), \(?-?\d+\)?\)\);)", "$1, 0));"},
    {"loop-runs-once-more", Where::source, R"(; (s\d+) < (.*); \+\+)", "; $1 <= $2; ++"},
    {"partial-store-before-fault", Where::preamble, "", R"(
      #define sf_store(cx, op, memory, size, shape, offsets, mask, tile)             \
        (sf_store(cx, op, memory, size, shape, offsets, mask, tile) &&               \
         (sf_outside((offsets)->base, size) || ((memory)[(offsets)->base] = *(tile), 1))))"},
    {"fault-at-the-first-lane", Where::preamble, "", R"(
      #define sf_load(cx, op, memory, size, shape, offsets, ...) \
        (sf_load(cx, op, memory, size, shape, offsets, __VA_ARGS__) && sf_trap(cx, op, (offsets)->base)))"},
    {"reordered-sum", Where::preamble, "", R"(
      const sf_view* backwards(sf_shape shape, sf_view* view) {
        view->data = (int16_t*)view->data + ((int64_t)(shape & 0xFFFF) - 1) * view->stride[2];
        view->stride[2] = -view->stride[2];
        return view;
      }
      #define sf_sum_codes(cx, shape, result, input, mask) \
        sf_sum_codes(cx, shape, result, backwards(shape, input), mask))"},
    {"dot-ignores-its-predicate", Where::preamble, "", R"(
      #define sf_dot(cx, mnk, result, a, b, start, mask, ...) \
        sf_dot(cx, mnk, result, a, b, start, 0, __VA_ARGS__))"},
    {"division-by-zero-hangs", Where::preamble, "", R"(
      int spin(sf_context* cx) { while (!*cx->cancelled) {} return SF_FAULT; }
      #define sf_trap(cx, op, offset) spin(cx))"},
});
// clang-format on

void plant(const Bug& bug, std::string& source, std::string& header) {
  switch (bug.where) {
    case Where::header:
      header.replace(header.find(bug.right), std::strlen(bug.right), bug.wrong);
      break;
    case Where::source:
      source = std::regex_replace(source, std::regex(bug.right), bug.wrong);
      break;
    case Where::preamble:
      source.insert(source.find("\nint sf_"), std::string(bug.wrong) + "\n");
      break;
  }
}

bool is_caught(const Bug& bug) {
  sfjit::fuzz::Campaign campaign{
      .seed = 1, .count = most_kernels, .patience = std::chrono::seconds(5)};
  campaign.tamper = [&](std::string& source, std::string& header) { plant(bug, source, header); };
  campaign.proceed = [](const sfjit::fuzz::Results& results) { return results.findings.empty(); };
  const sfjit::fuzz::Results results = campaign.run();
  if (results.findings.empty()) {
    fmt::print("{:<28} NOT FOUND in {} kernels\n", bug.name, most_kernels);
    return false;
  }
  const sfjit::fuzz::Case& reduced = results.findings[0].reduced;
  const std::size_t ops = sfjit::fuzz::op_count(reduced.kernel);
  fmt::print("{:<28} kernel {:>3}, {:>2} ops: {}\n", bug.name, results.coverage.kernels, ops,
             reduced.finding);
  // A plant that no longer applies, or no longer compiles, must not pass for a finding.
  const bool fails_afresh =
      !sfjit::fuzz::Sandbox(campaign.tamper, campaign.patience).run(reduced).finding.empty();
  const bool passes_unplanted =
      sfjit::fuzz::Sandbox({}, campaign.patience).run(reduced).finding.empty();
  const bool is_real = fails_afresh && passes_unplanted &&
                       reduced.finding.find("internal error") == std::string::npos && ops > 0;
  if (!is_real || ops > most_ops) fmt::print("{}", sfjit::fuzz::to_reproducer(reduced));
  return is_real && ops <= most_ops;
}

}  // namespace

int main(int argc, char** argv) {
  int passed = 0, failed = 0;
  for (const Bug& bug : bugs) {
    if (argc > 1 && std::count(argv + 1, argv + argc, std::string_view(bug.name)) == 0) continue;
    ++(is_caught(bug) ? passed : failed);
    std::fflush(stdout);
  }
  fmt::print("{} passed, {} failed\n", passed, failed);
  return failed == 0 && passed > 0 ? 0 : 1;
}
