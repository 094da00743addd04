/* Build with: cc -std=c99 host.c $(pkg-config --cflags --libs sfjit) */
#include <inttypes.h>
#include <sfjit/sfjit.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] =
    "@sf.jit\n"
    "def double(x, N: sf.constexpr):\n"
    "    i = sf.arange(0, N)\n"
    "    x[i] = x[i] + x[i]\n";

static void check(sfjit_status status) {
  if (status == SFJIT_OK) return;
  fprintf(stderr, "%s\n", sfjit_error_message());
  exit(EXIT_FAILURE);
}

int main(void) {
  int16_t codes[] = {100, -200, 30000, 4};
  sfjit_kernel* kernel = NULL;
  sfjit_buffer* x = NULL;
  check(sfjit_kernel_from_source(source, "double.sfk", NULL, &kernel));
  check(sfjit_buffer_wrap(codes, 4, &x));

  /* Count saturations, and do not fail on them. */
  sfjit_policy policy = sfjit_get_policy();
  policy.over = SFJIT_IGNORE;
  check(sfjit_set_policy(policy));

  const sfjit_launch_options options = {.grid = {1}};
  sfjit_argument arguments[] = {{.kind = SFJIT_ARG_BUFFER, .buffer = x},
                                {.name = "N", .kind = SFJIT_ARG_INT, .integer = 4}};
  sfjit_result result;
  check(sfjit_launch(kernel, &options, arguments, 2, &result));
  printf("%d %d %d %d, %" PRIu64 " saturated\n", codes[0], codes[1], codes[2], codes[3],
         result.counters.saturated);
  int right = codes[1] == -400 && codes[2] == 32767 && result.counters.saturated == 1;

  /* One lane too many is a fault, and nothing is written. */
  arguments[1].integer = 5;
  right = right && sfjit_launch(kernel, &options, arguments, 2, &result) == SFJIT_DEVICE_ERROR;
  printf("%s\n", sfjit_error_message());
  right = right && result.fault.offset == 4 && result.fault.line == 4 && codes[1] == -400;

  sfjit_buffer_free(x);
  sfjit_kernel_free(kernel);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
