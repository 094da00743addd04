/* qemu's Cortex-M boards, on which the C library's files and streams are the host's. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Under `run`, a timer counts the instructions between these two. */
void board_start_counting(void);
uint32_t board_stop_counting(void);

#ifdef __cplusplus
}
#endif

#endif
