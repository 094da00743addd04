/* Firmware that makes the calls in the file "calls", and writes what came of each to "replies".
   emulated_library.cpp is the other end. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  void* data;
  int64_t value;
} argument;

int call(const int64_t* grid, const argument* arguments, void* state, void* scratch,
         int64_t* numbers, const char** words);

/* A call's arguments are at the start of its memory, and each `data` is an offset into that. */
static struct {
  int64_t grid[3], arguments, bytes, state, scratch;
} request;
static struct {
  int64_t status, stack_bytes, numbers[11];
  char words[2][256];
} reply;
static _Alignas(64) char memory[MEMORY_BYTES];

enum { paint = 0x5AA5C33C, painted_words = 48 << 10 };
static __attribute__((used)) uint32_t* stack_at_call;

/* The linker puts this between `call` and the library. */
void note_the_stack(void) __asm__("__wrap_kernel");
__attribute__((naked)) void note_the_stack(void) {
  __asm__("ldr r12, =stack_at_call\nstr sp, [r12]\nb __real_kernel\n.ltorg");
}

static void serve(void) {
  argument* const arguments = (argument*)memory;
  for (int at = 0; at < request.arguments; ++at)
    arguments[at].data = memory + (uintptr_t)arguments[at].data;

  volatile uint32_t* top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  volatile uint32_t* deepest = top - painted_words;
  for (volatile uint32_t* word = deepest; word < top; ++word) *word = paint;
  const char* words[2];
  reply.status = call(request.grid, arguments, memory + request.state, memory + request.scratch,
                      reply.numbers, words);
  while (*deepest == paint) ++deepest;
  reply.stack_bytes = (stack_at_call - deepest) * (int)sizeof *deepest;
  for (int at = 0; at < 2; ++at)
    strncpy(reply.words[at], words[at] ? words[at] : "", sizeof reply.words[at] - 1);
}

int main(void) {
  FILE *const calls = fopen("calls", "rb"), *const replies = fopen("replies", "wb");
  if (!calls || !replies) return 1;
  while (fread(&request, sizeof request, 1, calls) == 1 &&
         fread(memory, request.bytes, 1, calls) == 1) {
    serve();
    fwrite(&reply, sizeof reply, 1, replies);
    fwrite(memory, request.bytes, 1, replies);
  }
  return 0;
}
