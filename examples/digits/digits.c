/* Classifies the digits with a kernel that was compiled ahead of time. usage: digits [FOLDER] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "classify.h"

enum { IMAGES = 797, PIXELS = 64, HIDDEN = 32, DIGITS = 10 };

#define COUNT(array) (sizeof(array) / sizeof *(array))

static int16_t images[IMAGES * PIXELS], labels[IMAGES], answers[IMAGES];
static int16_t w1[PIXELS * HIDDEN], b1[HIDDEN], w2[HIDDEN * DIGITS], b2[DIGITS];
static char scratch[classify_SCRATCH_BYTES];
static const char* folder = ".";

/* A .npy file ends with its elements. */
static void read_elements(const char* name, void* elements, size_t bytes) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s.npy", folder, name);
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, -(long)bytes, SEEK_END) != 0 || fread(elements, bytes, 1, file) != 1) {
    fprintf(stderr, "cannot read %s; give the folder examples/digits\n", path);
    exit(1);
  }
  fclose(file);
}

/* To the nearest code, and a half to the even one. All of these values are in range. */
static void read_codes(const char* name, int16_t* codes, size_t count) {
  static float values[COUNT(images)];
  const double whole_numbers_only = 0x1.8p52;
  read_elements(name, values, count * sizeof *values);
  for (size_t at = 0; at < count; ++at)
    codes[at] = (int16_t)(values[at] * 32768.0 + whole_numbers_only - whole_numbers_only);
}

int main(int argc, char** argv) {
  if (argc > 1) folder = argv[1];
  read_codes("images", images, COUNT(images));
  read_codes("w1", w1, COUNT(w1));
  read_codes("b1", b1, COUNT(b1));
  read_codes("w2", w2, COUNT(w2));
  read_codes("b2", b2, COUNT(b2));
  read_elements("labels", labels, sizeof labels);

  const int programs = (IMAGES + classify_ROWS - 1) / classify_ROWS;
  sfjit_aot_result result;
  switch (classify(programs, 1, 1, images, COUNT(images), w1, COUNT(w1), b1, COUNT(b1), w2,
                   COUNT(w2), b2, COUNT(b2), answers, COUNT(answers), IMAGES, scratch,
                   sizeof scratch, &result)) {
    case SFJIT_AOT_OK: break;
    case SFJIT_AOT_LAUNCH_ERROR:
      fprintf(stderr, "%s %s\n", result.argument, result.problem);
      return 1;
    case SFJIT_AOT_DEVICE_ERROR:
      fprintf(stderr, "a fault on line %d\n", result.fault.line);
      return 1;
  }

  int right = 0;
  for (int image = 0; image < IMAGES; ++image) right += answers[image] == labels[image];
  printf("%d of %d right\n", right, IMAGES);
#define SHOW(counter) printf("%-9s %" PRIu64 "\n", #counter, result.counters.counter)
  SHOW(programs);
  SHOW(lane_ops);
  SHOW(macs);
  SHOW(loads);
  SHOW(stores);
  SHOW(barriers);
  SHOW(saturated);
  SHOW(underflow);
  SHOW(div0);
  SHOW(invalid);
  SHOW(cycles);
  return 0;
}
