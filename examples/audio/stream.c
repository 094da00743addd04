/* Streams sound through the chain a block at a time, as an audio callback would.

   It reads one channel of raw 16-bit PCM at 48 kHz, and writes sound.raw and spectrum.raw. With
   AHEAD_OF_TIME it calls the chain's own library. Without, it opens the file that it is given. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int16_t x[256], sound[128], spectrum[2 * 512];

static void fail(const char* message) {
  fprintf(stderr, "stream: %s\n", message);
  exit(EXIT_FAILURE);
}

#ifdef AHEAD_OF_TIME
#include "chain.h"

static chain_state state;
static char scratch[chain_SCRATCH_BYTES];

static void start(const char* file) {
  if (file) fail("usage: stream_aot < IN");
  chain_reset(&state);
}

static uint64_t process(void) {
  sfjit_aot_result result;
  if (chain(&state, x, sound, spectrum, scratch, sizeof scratch, &result)) fail(result.argument);
  return result.counters.saturated;
}
#else
#include <sfjit/sfjit.h>

static sfjit_prepared_pipeline* chain;

static void start(const char* file) {
  if (!file) fail("usage: stream FILE.sfp < IN");
  /* Loud input may clip, which is counted and is no reason to stop. */
  sfjit_policy policy = sfjit_get_policy();
  policy.over = SFJIT_IGNORE;
  sfjit_pipeline* pipeline = NULL;
  if (sfjit_set_policy(policy) || sfjit_pipeline_from_file(file, &pipeline) ||
      sfjit_pipeline_prepare(pipeline, NULL, &chain))
    fail(sfjit_error_message());
  sfjit_pipeline_free(pipeline);
}

/* The callback's part: it does not allocate, lock or make a system call. */
static uint64_t process(void) {
  const sfjit_input input = {x, sizeof x};
  const sfjit_output outputs[] = {{sound, sizeof sound}, {spectrum, sizeof spectrum}};
  sfjit_report report = {.size = sizeof report};
  if (sfjit_prepared_pipeline_run(chain, &input, 1, outputs, 2, NULL, &report))
    fail(sfjit_error_message());
  return report.result.counters.saturated;
}
#endif

int main(int argc, char** argv) {
  start(argc > 1 ? argv[1] : NULL);
  FILE *sounds = fopen("sound.raw", "wb"), *spectra = fopen("spectrum.raw", "wb");
  if (!sounds || !spectra) fail("cannot write to this folder");

  unsigned long long blocks = 0, saturated = 0;
  for (; fread(x, 1, sizeof x, stdin) > 0; ++blocks) {
    saturated += process();
    if (!fwrite(sound, sizeof sound, 1, sounds) || !fwrite(spectrum, sizeof spectrum, 1, spectra))
      fail("cannot write the results");
    memset(x, 0, sizeof x); /* a last, short block ends in silence */
  }
  if (fclose(sounds) != 0 || fclose(spectra) != 0) fail("cannot write the results");
  printf("%llu blocks, %llu saturated\n", blocks, saturated);
  return EXIT_SUCCESS;
}
