/* The same in the header of every kernel, and in every release. */
#ifndef SFJIT_AOT_TYPES
#define SFJIT_AOT_TYPES

typedef enum {
  SFJIT_AOT_OK = 0,
  SFJIT_AOT_LAUNCH_ERROR = 2, /* an argument is wrong, and nothing has run */
  SFJIT_AOT_DEVICE_ERROR = 3  /* a program has faulted */
} sfjit_aot_status;

typedef struct {
  uint64_t programs, lane_ops, macs, loads, stores, barriers;
  uint64_t saturated, underflow, div0, invalid;
  uint64_t cycles;
} sfjit_aot_counters;

enum {
  SFJIT_AOT_FAULT_NONE,
  SFJIT_AOT_FAULT_LOAD_OUT_OF_BOUNDS,
  SFJIT_AOT_FAULT_STORE_OUT_OF_BOUNDS,
  SFJIT_AOT_FAULT_SHARED_LOAD_OUT_OF_BOUNDS,
  SFJIT_AOT_FAULT_SHARED_STORE_OUT_OF_BOUNDS,
  SFJIT_AOT_FAULT_INTEGER_DIVISION_BY_ZERO,
  SFJIT_AOT_FAULT_TABLE_LOAD_OUT_OF_BOUNDS
};

typedef struct {
  int kind;
  int line;
  int64_t program[3];
  int64_t offset; /* 0 for a division */
} sfjit_aot_fault;

/* The status says which part is set. All else is zero. */
typedef struct {
  sfjit_aot_counters counters;
  sfjit_aot_fault fault;
  const char *argument, *problem; /* of a launch error, as in "x" and "is a null pointer" */
} sfjit_aot_result;

#endif /* SFJIT_AOT_TYPES */
