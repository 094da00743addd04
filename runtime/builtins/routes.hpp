// The routes that helpers choose while a kernel runs. They are recorded in sf_context::routes, so
// that the fuzzer can tell whether it has reached them all.
#pragma once

namespace sfjit::builtins {

// clang-format off
#define SFJIT_ROUTES(ROUTE)                                                                    \
  ROUTE(bounded_dot) ROUTE(clamped_dot) ROUTE(unit_factors) ROUTE(bounded_row_dot)             \
  ROUTE(clamped_row_dot) ROUTE(column_sums) ROUTE(bounded_sum) ROUTE(clamped_sum)              \
  ROUTE(slow_path)
// clang-format on

#define SFJIT_ROUTE(name) name,
enum class Route { SFJIT_ROUTES(SFJIT_ROUTE) };
#undef SFJIT_ROUTE

#define SFJIT_ROUTE(name) #name,
inline constexpr const char* route_names[]{SFJIT_ROUTES(SFJIT_ROUTE)};
#undef SFJIT_ROUTE
#undef SFJIT_ROUTES

}  // namespace sfjit::builtins
