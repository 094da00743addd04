/* A gain for an audio callback, which may not allocate, lock or make a system call. */
#include <sfjit/sfjit.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] =
    "@sf.jit\n"
    "def scale(x, out, gain, n):\n"
    "    def block(t, _):\n"
    "        i = t * 64 + sf.arange(0, 64)\n"
    "        with sf.predicate(i < n):\n"
    "            out[i] = x[i] * gain\n"
    "        return 0\n"
    "    sf.fori_loop(0, sf.cdiv(n, 64), block, 0)\n";

static void check(sfjit_status status) {
  if (status == SFJIT_OK) return;
  fprintf(stderr, "%s\n", sfjit_error_message());
  exit(EXIT_FAILURE);
}

/* Before the sound starts. This takes as long as a compile. */
static sfjit_prepared* prepare(void) {
  sfjit_kernel* kernel = NULL;
  sfjit_buffer* empty = NULL;
  sfjit_prepared* prepared = NULL;
  check(sfjit_kernel_from_source(source, "scale.sfk", NULL, &kernel));
  check(sfjit_buffer_alloc(0, &empty));
  const sfjit_argument arguments[] = {{.kind = SFJIT_ARG_BUFFER, .buffer = empty},
                                      {.kind = SFJIT_ARG_BUFFER, .buffer = empty},
                                      {.kind = SFJIT_ARG_VALUE, .value = 0.5},
                                      {.kind = SFJIT_ARG_INT, .integer = 0}};
  const sfjit_request request = {
      .size = sizeof request, .options = {.grid = {1}}, .arguments = arguments, .count = 4};
  check(sfjit_prepare(kernel, &request, &prepared));
  sfjit_buffer_free(empty);
  sfjit_kernel_free(kernel);
  return prepared;
}

static sfjit_status callback(sfjit_prepared* scale, const int16_t* in, int16_t* out, size_t size) {
  const sfjit_argument n = {.name = "n", .kind = SFJIT_ARG_INT, .integer = (int64_t)size};
  sfjit_status status = sfjit_prepared_set_input(scale, "x", in, size);
  if (status == SFJIT_OK) status = sfjit_prepared_set_memory(scale, "out", out, size);
  if (status == SFJIT_OK) status = sfjit_prepared_set(scale, &n);
  return status == SFJIT_OK ? sfjit_prepared_run(scale, NULL, NULL) : status;
}

int main(void) {
  sfjit_prepared* scale = prepare();
  const int16_t in[] = {100, -200, 30000};
  int16_t out[3] = {0};
  check(callback(scale, in, out, 3));
  printf("%d %d %d\n", out[0], out[1], out[2]);
  sfjit_prepared_free(scale);
  return out[2] == 15000 ? EXIT_SUCCESS : EXIT_FAILURE;
}
