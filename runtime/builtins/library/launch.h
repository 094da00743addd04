/* What the function of a library hands to the helper that launches its kernel. */
#ifndef SF_LAUNCH_H
#define SF_LAUNCH_H

/* The buffers come first, in the order of sf::ElementType. */
enum { SF_CODES, SF_INTS_16, SF_INTS_32, SF_INTS_64, SF_CODE, SF_INT };

typedef struct {
  int (*speculative)(sf_context*);
  int (*checked)(sf_context*); /* null if the speculative version has no guard */
  size_t scratch_bytes;        /* as the header says */
  const void* const* tables;
  const int32_t* fault_sites; /* as in portable C */
  int parameters;
  const uint8_t* types; /* of each parameter */
  const char* names;    /* likewise, each ended by a zero */
} sf_library_kernel;

SF_DECLARE(sfjit_aot_status, sf_launch,
           (const sf_library_kernel* kernel, const int64_t* grid, sf_argument* arguments,
            void* scratch, size_t scratch_bytes, sfjit_aot_result* result))

/* For a pipeline. Its `ports` are the state, so many inputs, and the outputs. Gives the aligned
   scratch, or null for a launch error. */
SF_DECLARE(char*, sf_start_call,
           (const sf_library_kernel* ports, int inputs, const sf_argument* arguments, void* scratch,
            size_t scratch_bytes, sfjit_aot_result* total))
/* Checks nothing, and adds to the total. The kernel's `names` are the step's one. */
SF_DECLARE(sfjit_aot_status, sf_run_step,
           (const sf_library_kernel* kernel, const int64_t* grid, sf_argument* arguments,
            char* scratch, sfjit_aot_result* total))

#endif /* SF_LAUNCH_H */
