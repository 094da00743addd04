/* Streams sound through chain.sfk and fft.sfk, a block at a time, as an audio callback would.

   usage: stream FOLDER CUTOFF < IN

   FOLDER holds the kernels. IN is one channel of raw 16-bit PCM at 48 kHz. What each stage gives
   is written, in the same form, to a .raw file of its name. */
#include <sfjit/sfjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES = 256, KEPT = FRAMES / 2, FFT_SIZE = 512, TAPS = 64, CASCADE_STATE = 10 };
enum { CASCADE, DECIMATE, LIMIT, FFT, STAGES };

/* All the memory that the kernels touch. The host owns it, and it starts as zeros. */
static struct {
  int16_t in[FRAMES], filtered[FRAMES], decimated[KEPT], history[TAPS];
  int16_t recent[FFT_SIZE], spectrum[2 * FFT_SIZE];
  int64_t filter_state[CASCADE_STATE];
  int32_t envelope;
} memory;

/* The limiter writes the end of the FFT's input. */
static int16_t* const limited = memory.recent + FFT_SIZE - KEPT;

static sfjit_prepared* stages[STAGES];

static void fail(const char* message) {
  fprintf(stderr, "stream: %s\n", message);
  exit(EXIT_FAILURE);
}

static void check(sfjit_status status) {
  if (status != SFJIT_OK) fail(sfjit_error_message());
}

static sfjit_argument buffer(int type, void* elements, size_t size) {
  sfjit_buffer* handle = NULL;
  check(sfjit_buffer_wrap_typed(type, elements, size, &handle));
  return (sfjit_argument){.kind = SFJIT_ARG_BUFFER, .buffer = handle};
}

static sfjit_argument sound(int16_t* codes, size_t size) { return buffer(SFJIT_SF16, codes, size); }

static sfjit_argument integer(int64_t value) {
  return (sfjit_argument){.kind = SFJIT_ARG_INT, .integer = value};
}

/* It frees the buffers' handles, which a prepared launch outlives. */
static sfjit_prepared* prepare(const char* folder, const char* file, const char* name,
                               const sfjit_argument* arguments, size_t count) {
  char path[FILENAME_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, file);
  sfjit_kernel* kernel = NULL;
  sfjit_prepared* prepared = NULL;
  const sfjit_request request = {
      .size = sizeof request, .options = {.grid = {1}}, .arguments = arguments, .count = count};
  check(sfjit_kernel_from_file(path, name, &kernel));
  check(sfjit_prepare(kernel, &request, &prepared));
  sfjit_kernel_free(kernel);
  for (size_t at = 0; at < count; ++at) sfjit_buffer_free((sfjit_buffer*)arguments[at].buffer);
  return prepared;
}

/* Before the sound starts. This takes as long as four compiles. */
static void prepare_stages(const char* folder, double cutoff) {
  /* Loud input may clip, which is counted and is no reason to stop. */
  sfjit_policy policy = sfjit_get_policy();
  policy.over = SFJIT_IGNORE;
  check(sfjit_set_policy(policy));

  const sfjit_argument cascade[] = {sound(memory.in, FRAMES),
                                    sound(memory.filtered, FRAMES),
                                    buffer(SFJIT_INT64, memory.filter_state, CASCADE_STATE),
                                    integer(FRAMES),
                                    {.kind = SFJIT_ARG_VALUE, .value = cutoff}};
  const sfjit_argument decimate[] = {sound(memory.filtered, FRAMES), sound(memory.decimated, KEPT),
                                     sound(memory.history, TAPS), integer(FRAMES)};
  const sfjit_argument limit[] = {sound(memory.decimated, KEPT), sound(limited, KEPT),
                                  buffer(SFJIT_INT32, &memory.envelope, 1), integer(KEPT)};
  const sfjit_argument fft[] = {sound(memory.recent, FFT_SIZE),
                                sound(memory.spectrum, sizeof memory.spectrum / sizeof(int16_t))};
  stages[CASCADE] = prepare(folder, "chain.sfk", "cascade", cascade, 5);
  stages[DECIMATE] = prepare(folder, "chain.sfk", "decimate", decimate, 4);
  stages[LIMIT] = prepare(folder, "chain.sfk", "limit", limit, 4);
  stages[FFT] = prepare(folder, "fft.sfk", "fft", fft, 2);
}

/* The callback's part: it does not allocate, lock or make a system call. */
static sfjit_status process(uint64_t* clipped) {
  memmove(memory.recent, memory.recent + KEPT, (FFT_SIZE - KEPT) * sizeof(int16_t));
  sfjit_status status = SFJIT_OK;
  for (int stage = 0; stage < STAGES && status == SFJIT_OK; ++stage) {
    sfjit_report report = {.size = sizeof report};
    status = sfjit_prepared_run(stages[stage], NULL, &report);
    *clipped += report.result.counters.saturated;
  }
  return status;
}

int main(int argc, char** argv) {
  if (argc != 3) fail("usage: stream FOLDER CUTOFF < IN");
  prepare_stages(argv[1], strtod(argv[2], NULL));

  struct {
    const char* name;
    const int16_t* codes;
    size_t size;
    FILE* file;
  } outputs[STAGES] = {{"cascade.raw", memory.filtered, FRAMES},
                       {"decimate.raw", memory.decimated, KEPT},
                       {"limit.raw", limited, KEPT},
                       {"fft.raw", memory.spectrum, sizeof memory.spectrum / sizeof(int16_t)}};
  for (int stage = 0; stage < STAGES; ++stage) {
    outputs[stage].file = fopen(outputs[stage].name, "wb");
    if (!outputs[stage].file) fail("cannot write to this folder");
  }

  uint64_t blocks = 0, clipped = 0;
  for (size_t got = FRAMES; got == FRAMES; ++blocks) {
    memset(memory.in, 0, sizeof memory.in); /* a last, short block ends in silence */
    got = fread(memory.in, sizeof(int16_t), FRAMES, stdin);
    if (got == 0) break;
    check(process(&clipped));
    for (int stage = 0; stage < STAGES; ++stage)
      fwrite(outputs[stage].codes, sizeof(int16_t), outputs[stage].size, outputs[stage].file);
  }

  for (int stage = 0; stage < STAGES; ++stage) {
    const int was_lost = ferror(outputs[stage].file);
    if (fclose(outputs[stage].file) != 0 || was_lost) fail("cannot write the results");
    sfjit_prepared_free(stages[stage]);
  }
  printf("%llu blocks, %llu saturated\n", (unsigned long long)blocks, (unsigned long long)clipped);
  return EXIT_SUCCESS;
}
