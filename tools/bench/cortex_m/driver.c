/* Prints the instructions that each kernel takes for each output, and its saturations. */
#include <stdio.h>
#include <stdlib.h>

#include "biquad.h"
#include "board.h"
#include "fir.h"
#include "matmul.h"

enum { SAMPLES = 256, TAPS = 32, SECTIONS = 4, ELEMENTS = 32 * 32 };

static int16_t x[ELEMENTS], weights[ELEMENTS], out[ELEMENTS], state[4 * SECTIONS];
static char scratch[fir_SCRATCH_BYTES + biquad_SCRATCH_BYTES + matmul_SCRATCH_BYTES];
static sfjit_aot_result result;

/* A low-pass, in CMSIS-DSP's order and with 14 bits of fraction. */
#define SECTION 1105, 0, 2210, 1105, 18727, -6763
static const int16_t sections[6 * SECTIONS] = {SECTION, SECTION, SECTION, SECTION};

static void fill(int16_t* values, int largest) {
  for (int at = 0; at < ELEMENTS; ++at) values[at] = rand() % (2 * largest + 1) - largest;
}

static void show(const char* name, sfjit_aot_status status, int outputs) {
  const uint32_t instructions = board_stop_counting();
  if (status != SFJIT_AOT_OK) exit(1);
  printf("%-6s %5.1f instructions for each output, %d saturated\n", name,
         (double)instructions / outputs, (int)result.counters.saturated);
}

#define COUNT(name, outputs, ...) \
  board_start_counting();         \
  show(#name, name(__VA_ARGS__, scratch, sizeof scratch, &result), outputs)

/* The weights of the second round are at full scale, so that sums pass 32 bits and results clamp.
 */
int main(void) {
  for (int is_loud = 0; is_loud < 2; ++is_loud) {
    fill(x, is_loud ? 32767 : 16000);
    fill(weights, is_loud ? 32767 : 2000);
    COUNT(fir, SAMPLES, SAMPLES / fir_B, 1, 1, x, SAMPLES + TAPS - 1, weights, TAPS, out, SAMPLES);
    COUNT(biquad, SAMPLES, 1, 1, 1, x, SAMPLES, is_loud ? weights : sections, 6 * SECTIONS, state,
          4 * SECTIONS, out, SAMPLES, SAMPLES);
    COUNT(matmul, ELEMENTS, 1, 1, 1, x, ELEMENTS, weights, ELEMENTS, out, ELEMENTS);
  }
  return 0;
}
