/* What a board needs before main, and its count of instructions. */
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "board.h"

extern volatile struct {
  uint32_t control, reload, now;
} systick;
extern volatile uint32_t coprocessor_access;

enum { megahertz = __ARM_ARCH >= 8 ? 32 : 25, nanoseconds_per_instruction = 64, lap = 1 << 24 };

extern char stack_top[], data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];
extern char heap_start[], heap_end[];
void initialise_monitor_handles(void);
int main(void);

void reset(void) {
  /* Helium's registers are the floating-point unit's, and start switched off. */
  coprocessor_access |= 0xF << 20;
  __asm__ volatile("dsb\nisb" ::: "memory");
  memcpy(data_start, data_in_flash, data_end - data_start);
  memset(bss_start, 0, bss_end - bss_start);
  initialise_monitor_handles();
  const int status = main();
  fflush(NULL);
  _exit(status);
}

void* grow_heap(ptrdiff_t bytes) __asm__("_sbrk");
void* grow_heap(ptrdiff_t bytes) {
  static char* next = heap_start;
  if (bytes > heap_end - next) return (void*)-1; /* NOLINT(performance-no-int-to-ptr) */
  next += bytes;
  return next - bytes;
}

static void fault(void) {
  puts("the core has faulted");
  _exit(1);
}

static volatile uint32_t laps;
static void count_lap(void) { ++laps; }

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))stack_top, reset, fault, fault, [15] = count_lap};

void board_start_counting(void) {
  laps = 0;
  systick.reload = lap - 1;
  systick.now = 0;
  systick.control = 7; /* on, with its interrupt, from the core's clock */
}

uint32_t board_stop_counting(void) {
  systick.control = 4;
  const uint64_t ticks = (uint64_t)laps * lap + (lap - systick.now) % lap;
  return ticks * 1000 / (nanoseconds_per_instruction * megahertz);
}
