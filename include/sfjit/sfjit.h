/* sfjit's C99 API. docs/embedding.md is the guide.

   A function that can fail returns a status. After a failure sfjit_error_message() says why, and
   a handle that the function would have made is null. Any handle may be used from several threads
   at once, but for a prepared one, and freeing a null handle does nothing.

   No struct here ever changes, unless its first member is `size`. Set that to the struct's sizeof,
   and zero what you do not use. Later releases add members to those at the end, with zero as their
   default, so a program keeps working with the header that it was built with. */
#ifndef SFJIT_H
#define SFJIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  SFJIT_OK = 0,
  SFJIT_COMPILE_ERROR = 1,
  SFJIT_LAUNCH_ERROR = 2, /* also any wrong argument to a function here */
  SFJIT_DEVICE_ERROR = 3,
  SFJIT_OVERFLOW_ERROR = 4,
  SFJIT_UNDERFLOW_ERROR = 5,
  SFJIT_ZERO_DIVISION_ERROR = 6,
  SFJIT_INVALID_ERROR = 7,
  SFJIT_CANCELLED = 8,
  SFJIT_OUT_OF_MEMORY = 9,
  SFJIT_INTERNAL_ERROR = 10
} sfjit_status;

const char* sfjit_version(void);
/* Of the calling thread's last failure, and valid until its next one. */
const char* sfjit_error_message(void);

/* ---- Kernels ---- */

typedef struct sfjit_kernel sfjit_kernel;

/* `source` is the kernel language or IR text, and `file` names it in messages. `file` may be null,
   and so may `name` where there is one kernel. */
sfjit_status sfjit_kernel_from_source(const char* source, const char* file, const char* name,
                                      sfjit_kernel** kernel);
sfjit_status sfjit_kernel_from_file(const char* path, const char* name, sfjit_kernel** kernel);
void sfjit_kernel_free(sfjit_kernel* kernel);

/* ---- Buffers, on the simulator ---- */

typedef struct sfjit_buffer sfjit_buffer;

/* Of zeros. */
sfjit_status sfjit_buffer_alloc(size_t size, sfjit_buffer** buffer);
/* Quantizes, through the policy. */
sfjit_status sfjit_buffer_upload(const double* values, size_t size, sfjit_buffer** buffer);
/* Borrows the memory, which must outlive the buffer. */
sfjit_status sfjit_buffer_wrap(int16_t* codes, size_t size, sfjit_buffer** buffer);
/* `size` must be the buffer's. */
sfjit_status sfjit_buffer_download(const sfjit_buffer* buffer, double* values, size_t size);
size_t sfjit_buffer_size(const sfjit_buffer* buffer);
/* Null if the elements are wider than 16 bits. */
int16_t* sfjit_buffer_codes(const sfjit_buffer* buffer);
void sfjit_buffer_free(sfjit_buffer* buffer);

/* What a buffer holds. The functions above make and download sf16, and these take any type. */
enum { SFJIT_SF16, SFJIT_INT16, SFJIT_INT32, SFJIT_INT64 };

sfjit_status sfjit_buffer_alloc_typed(int type, size_t size, sfjit_buffer** buffer);
sfjit_status sfjit_buffer_wrap_typed(int type, void* elements, size_t size, sfjit_buffer** buffer);
int sfjit_buffer_type(const sfjit_buffer* buffer);
void* sfjit_buffer_data(const sfjit_buffer* buffer);

/* ---- Cancelling ---- */

typedef struct sfjit_cancellation sfjit_cancellation;

sfjit_status sfjit_cancellation_create(sfjit_cancellation** cancellation);
/* Non-zero stops the compiles and launches that were given it, and 0 lets them run again. Safe in a
   signal handler. */
void sfjit_cancellation_set(sfjit_cancellation* cancellation, int requested);
void sfjit_cancellation_free(sfjit_cancellation* cancellation);

/* ---- Launching ---- */

enum { SFJIT_ARG_BUFFER, SFJIT_ARG_INT, SFJIT_ARG_VALUE, SFJIT_ARG_CODE, SFJIT_ARG_STRING };

typedef struct {
  const char* name; /* null for the next parameter in order */
  int kind;
  const sfjit_buffer* buffer; /* for SFJIT_ARG_BUFFER */
  int64_t integer;            /* for SFJIT_ARG_INT (a constexpr too), _CODE and _STRING */
  double value;               /* for SFJIT_ARG_VALUE: sf16, through the policy, or a constexpr */
} sfjit_argument;

enum { SFJIT_BACKEND_JIT, SFJIT_BACKEND_PORTABLE, SFJIT_BACKEND_INTERP };

/* Zero is the default of every field but grid[0]. */
typedef struct {
  int64_t grid[3];  /* y and z of 0 mean 1 */
  int64_t block[3]; /* likewise; all 0 for a block kernel */
  int backend;
  int threads; /* 0 for one for each core */
  const sfjit_cancellation* cancellation;
} sfjit_launch_options;

typedef struct {
  uint64_t programs, lane_ops, macs, loads, stores, barriers;
  uint64_t saturated, underflow, div0, invalid;
  uint64_t cycles;
} sfjit_counters;

enum {
  SFJIT_FAULT_NONE,
  SFJIT_FAULT_LOAD_OUT_OF_BOUNDS,
  SFJIT_FAULT_STORE_OUT_OF_BOUNDS,
  SFJIT_FAULT_SHARED_LOAD_OUT_OF_BOUNDS,
  SFJIT_FAULT_SHARED_STORE_OUT_OF_BOUNDS,
  SFJIT_FAULT_INTEGER_DIVISION_BY_ZERO,
  SFJIT_FAULT_TABLE_LOAD_OUT_OF_BOUNDS
};

typedef struct {
  int kind;
  int line;
  int64_t program[3];
  int64_t offset; /* 0 for a division */
} sfjit_fault;

/* The counters are set if the launch ran to its end, even if the policy then made it an error.
   The fault is set if it faulted. All else is zero. */
typedef struct {
  sfjit_counters counters;
  sfjit_fault fault;
} sfjit_result;

/* `result` may be null. */
sfjit_status sfjit_launch(const sfjit_kernel* kernel, const sfjit_launch_options* options,
                          const sfjit_argument* arguments, size_t count, sfjit_result* result);

/* A launch, with room to grow. */
typedef struct {
  size_t size;
  sfjit_launch_options options;
  const sfjit_argument* arguments;
  size_t count;
  /* If not null, these stand for the options' own: "X[,Y[,Z]]" over the integer arguments and the
     tuned config, as in "cdiv(n, BLOCK)". */
  const char* grid;
  const char* block;
  /* String constexprs. The `integer` of an SFJIT_ARG_STRING is an index into these. */
  const char* const* strings;
  size_t string_count;
} sfjit_request;

/* What came of one, with room to grow. */
typedef struct {
  size_t size;
  sfjit_result result;
  int64_t grid[3]; /* as it was evaluated */
  int64_t threads;
} sfjit_report;

/* `report` may be null. */
sfjit_status sfjit_launch_request(const sfjit_kernel* kernel, const sfjit_request* request,
                                  sfjit_report* report);

/* ---- Prepared launches, for a real-time thread ---- */

typedef struct sfjit_prepared sfjit_prepared;

/* Traces, tunes and compiles all that the launch could need, and does not run it. The prepared
   launch keeps the arguments, the grid and the calling thread's policy, in which warning means
   ignoring. It may outlive the kernel and the buffers' handles. */
sfjit_status sfjit_prepare(const sfjit_kernel* kernel, const sfjit_request* request,
                           sfjit_prepared** prepared);
void sfjit_prepared_free(sfjit_prepared* prepared);

/* The functions below do not allocate, lock or make a system call, unless a setter has to report a
   mistake. Memory is borrowed, and may have any size. */
sfjit_status sfjit_prepared_set_memory(sfjit_prepared* prepared, const char* name, int16_t* codes,
                                       size_t size);
/* For a buffer that the kernel never stores to. */
sfjit_status sfjit_prepared_set_input(sfjit_prepared* prepared, const char* name,
                                      const int16_t* codes, size_t size);
/* Both again, for a buffer of any type. `element_size` is the sizeof of one element. */
sfjit_status sfjit_prepared_set_memory_typed(sfjit_prepared* prepared, const char* name,
                                             void* elements, size_t element_size, size_t size);
sfjit_status sfjit_prepared_set_input_typed(sfjit_prepared* prepared, const char* name,
                                            const void* elements, size_t element_size, size_t size);
/* By its name, and of the kind that it was prepared with. A constexpr cannot change. */
sfjit_status sfjit_prepared_set(sfjit_prepared* prepared, const sfjit_argument* argument);
sfjit_status sfjit_prepared_set_grid(sfjit_prepared* prepared, int64_t x, int64_t y, int64_t z);
/* Runs on the calling thread alone. `cancellation` and `report` may be null. */
sfjit_status sfjit_prepared_run(sfjit_prepared* prepared, const sfjit_cancellation* cancellation,
                                sfjit_report* report);

/* ---- Pipelines, from the files that Pipeline.save writes ---- */

typedef struct sfjit_pipeline sfjit_pipeline;

/* A file that cannot be read or is not whole is an SFJIT_COMPILE_ERROR. */
sfjit_status sfjit_pipeline_from_file(const char* path, sfjit_pipeline** pipeline);
sfjit_status sfjit_pipeline_from_bytes(const void* bytes, size_t size, sfjit_pipeline** pipeline);
void sfjit_pipeline_free(sfjit_pipeline* pipeline);

/* An input or an output. Its pointers last as long as the pipeline. */
typedef struct {
  const char* name;
  int type;
  size_t elements;
  size_t rank;
  const int64_t* shape;
  double scale;   /* a real is its code times this; 0 unless the pipeline was converted */
  int is_complex; /* whether the last axis has a real and an imaginary part */
} sfjit_port;

size_t sfjit_pipeline_input_count(const sfjit_pipeline* pipeline);
size_t sfjit_pipeline_output_count(const sfjit_pipeline* pipeline);
sfjit_status sfjit_pipeline_input(const sfjit_pipeline* pipeline, size_t index, sfjit_port* port);
sfjit_status sfjit_pipeline_output(const sfjit_pipeline* pipeline, size_t index, sfjit_port* port);

/* The host's memory for a port, whose size it must have. No output may overlap another port. */
typedef struct {
  const void* data;
  size_t bytes;
} sfjit_input;
typedef struct {
  void* data;
  size_t bytes;
} sfjit_output;

/* Between `count` reals and the codes of the port at an index, which must have a scale. A real
   beyond the range saturates, through the policy. */
sfjit_status sfjit_pipeline_quantize(const sfjit_pipeline* pipeline, size_t input,
                                     const float* reals, size_t count, sfjit_output codes);
sfjit_status sfjit_pipeline_dequantize(const sfjit_pipeline* pipeline, size_t output,
                                       sfjit_input codes, float* reals, size_t count);

/* With the pipeline's own state, and with threads for its large steps. `options` and `report` may
   be null, and the options' grid and block are not used. */
sfjit_status sfjit_pipeline_call(const sfjit_pipeline* pipeline,
                                 const sfjit_launch_options* options, const sfjit_input* inputs,
                                 size_t input_count, const sfjit_output* outputs,
                                 size_t output_count, sfjit_report* report);
sfjit_status sfjit_pipeline_reset(const sfjit_pipeline* pipeline);

typedef struct sfjit_prepared_pipeline sfjit_prepared_pipeline;

/* For a real-time thread, as sfjit_prepare. Each has a state of its own, which starts as zeros. */
sfjit_status sfjit_pipeline_prepare(const sfjit_pipeline* pipeline,
                                    const sfjit_cancellation* cancellation,
                                    sfjit_prepared_pipeline** prepared);
void sfjit_prepared_pipeline_free(sfjit_prepared_pipeline* prepared);

/* These do not allocate, lock or make a system call, unless the memory is wrong. */
sfjit_status sfjit_prepared_pipeline_run(sfjit_prepared_pipeline* prepared,
                                         const sfjit_input* inputs, size_t input_count,
                                         const sfjit_output* outputs, size_t output_count,
                                         const sfjit_cancellation* cancellation,
                                         sfjit_report* report);
void sfjit_prepared_pipeline_reset(sfjit_prepared_pipeline* prepared);

/* ---- The policy, which belongs to the calling thread ---- */

enum { SFJIT_RAISE, SFJIT_WARN, SFJIT_IGNORE };

typedef struct {
  int invalid, divide, over, under;
} sfjit_policy;

sfjit_policy sfjit_get_policy(void);
sfjit_status sfjit_set_policy(sfjit_policy policy);

/* For the whole process. A null handler prints to standard error. */
sfjit_status sfjit_set_warning_handler(void (*handler)(const char* message, void* user),
                                       void* user);

#ifdef __cplusplus
}
#endif

#endif /* SFJIT_H */
