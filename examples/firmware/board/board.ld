/* Both of qemu's boards have memory at these addresses. --defsym=ram_bytes=N leaves less RAM. */
MEMORY {
  FLASH (rx) : ORIGIN = 0, LENGTH = 512K
  RAM (rw) : ORIGIN = 0x21000000, LENGTH = DEFINED(ram_bytes) ? ram_bytes : 4M
}

ENTRY(reset)

systick = 0xE000E010;
coprocessor_access = 0xE000ED88;

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.* .rodata .rodata.*)
  } > FLASH
  .ARM.exidx : { *(.ARM.exidx .ARM.exidx.*) } > FLASH

  /* The stack comes first, so that one which overflows faults and overwrites nothing. */
  .stack (NOLOAD) : {
    . += DEFINED(stack_bytes) ? stack_bytes : 256K;
    . = ALIGN(8);
    stack_top = .;
  } > RAM
  .data : {
    data_start = .;
    *(.data .data.*)
    data_end = .;
  } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);
  .bss (NOLOAD) : {
    bss_start = .;
    *(.bss .bss.* COMMON)
    bss_end = .;
  } > RAM

  /* The C library's printf takes a buffer from the heap. */
  .heap (NOLOAD) : ALIGN(8) {
    heap_start = .;
    . += 8K;
    heap_end = .;
    end = .;
  } > RAM
}
