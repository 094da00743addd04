/* Classifies the digits and filters a sound, and holds each result to the JIT's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "digits.h"
#include "samples.h"
#include "voice.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static void check(sfjit_aot_status status, const int16_t* outputs, const int16_t* expected,
                  size_t bytes) {
  if (status == SFJIT_AOT_OK && memcmp(outputs, expected, bytes) == 0) return;
  puts("a call has failed, or its bits are not the JIT's");
  exit(1);
}

static void classify(void) {
  static digits_state state;
  static char scratch[digits_SCRATCH_BYTES];
  int right = 0;
  unsigned long instructions = 0;
  for (int image = 0; image < COUNT(labels); ++image) {
    int16_t scores[digits_scores_SIZE];
    board_start_counting();
    const sfjit_aot_status status = digits(&state, &digits_inputs[image * digits_pixels_SIZE],
                                           scores, scratch, sizeof scratch, NULL);
    instructions += board_stop_counting();
    check(status, scores, &digits_expected[image * COUNT(scores)], sizeof scores);

    int best = 0;
    for (int digit = 1; digit < COUNT(scores); ++digit)
      best = scores[digit] > scores[best] ? digit : best;
    right += best == labels[image];
  }
  printf("digits: %d of %d right, with the JIT's bits, in %lu instructions each\n", right,
         COUNT(labels), instructions / COUNT(labels));
}

static void filter(void) {
  static voice_state state;
  static char scratch[voice_SCRATCH_BYTES];
  static int16_t band[voice_out_SIZE];
  unsigned long instructions = 0;
  for (int first = 0; first < COUNT(voice_inputs); first += voice_x_SIZE) {
    board_start_counting();
    const sfjit_aot_status status =
        voice(&state, &voice_inputs[first], band, scratch, sizeof scratch, NULL);
    instructions += board_stop_counting();
    check(status, band, &voice_expected[first], sizeof band);
  }
  printf("voice: %d samples, with the JIT's bits, in %lu instructions each\n", COUNT(voice_inputs),
         instructions / COUNT(voice_inputs));
}

int main(void) {
  classify();
  filter();
  return 0;
}
