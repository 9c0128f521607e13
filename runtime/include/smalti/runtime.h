/* Smalti's runtime: open a device, load a compiled module, call its functions.
 *
 * A function that can fail returns null on success, and otherwise an error that
 * the caller frees. Handles can be freed in any order. Devices and modules can
 * be shared among threads; a call serves one thread at a time. */

#ifndef SMALTI_RUNTIME_H
#define SMALTI_RUNTIME_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SMALTI_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct smalti_error smalti_error;
typedef struct smalti_device smalti_device;
typedef struct smalti_buffer smalti_buffer;
typedef struct smalti_module smalti_module;
typedef struct smalti_call smalti_call;
typedef struct smalti_profile smalti_profile;

/* Errors ------------------------------------------------------------------ */

typedef enum smalti_error_code {
  SMALTI_INVALID_ARGUMENT = 1,
  SMALTI_NOT_FOUND = 2,
  SMALTI_DAMAGED_MODULE = 3,
  SMALTI_UNSUPPORTED = 4,
  SMALTI_OUT_OF_MEMORY = 5,
  SMALTI_DEVICE_FAILURE = 6
} smalti_error_code;

SMALTI_API smalti_error_code smalti_error_get_code(const smalti_error *error);
SMALTI_API const char *smalti_error_message(const smalti_error *error);
SMALTI_API void smalti_error_free(smalti_error *error);

/* Tensors ----------------------------------------------------------------- */

/* Modules store these values. */
typedef enum smalti_dtype {
  SMALTI_F32 = 0,
  SMALTI_F16 = 1,
  SMALTI_BF16 = 2,
  SMALTI_F64 = 3,
  SMALTI_I32 = 4,
  SMALTI_I16 = 5,
  SMALTI_UI16 = 6,
  SMALTI_I8 = 7,
  SMALTI_UI8 = 8,
  SMALTI_I4 = 9,
  SMALTI_UI4 = 10,
  SMALTI_F8E4M3FN = 11,
  SMALTI_F8E5M2 = 12,
  SMALTI_F8E8M0FNU = 13,
  SMALTI_F4E2M1FN = 14,
  SMALTI_I64 = 15,
  SMALTI_DTYPE_COUNT
} smalti_dtype;

/* The type as MLIR spells it, or null if there is no such type. */
SMALTI_API const char *smalti_dtype_name(smalti_dtype dtype);
SMALTI_API uint32_t smalti_dtype_bits(smalti_dtype dtype);

enum { SMALTI_MAX_RANK = 24, SMALTI_DYNAMIC = -1 };

/* A dense row-major array, in `buffer` if that is set and else at `data`.
 * 4-bit elements lie two to a byte, the even one in the low nibble. */
typedef struct smalti_tensor {
  smalti_dtype dtype;
  uint32_t rank;
  int64_t shape[SMALTI_MAX_RANK];
  void *data;
  smalti_buffer *buffer;
} smalti_tensor;

SMALTI_API size_t smalti_tensor_bytes(const smalti_tensor *tensor);

/* Devices ----------------------------------------------------------------- */

/* Calls `visit` with the name and the model of each usable device. */
SMALTI_API smalti_error *smalti_device_list(void (*visit)(void *context,
                                                          const char *name,
                                                          const char *model),
                                            void *context);

/* `name` is "cpu", "vulkan" (the best one present) or "vulkan:N". `threads`
 * limits the CPU's threads; 0 means all. */
SMALTI_API smalti_error *smalti_device_open(const char *name, uint32_t threads,
                                            smalti_device **device);
/* What the compiler needs to know of the device, as JSON. */
SMALTI_API const char *smalti_device_description(const smalti_device *device);
/* Whether the driver has lost the device, as after a hang or a reset. Its
 * buffers, modules and calls then give SMALTI_DEVICE_FAILURE, and can only be
 * freed. Opening it again gives a new one. */
SMALTI_API bool smalti_device_is_lost(const smalti_device *device);
SMALTI_API void smalti_device_free(smalti_device *device);

/* Memory that stays on the device between calls. */
SMALTI_API smalti_error *smalti_buffer_create(smalti_device *device,
                                              size_t bytes,
                                              smalti_buffer **buffer);
SMALTI_API smalti_error *smalti_buffer_write(smalti_buffer *buffer,
                                             const void *data, size_t bytes);
SMALTI_API smalti_error *smalti_buffer_read(smalti_buffer *buffer, void *data,
                                            size_t bytes);
SMALTI_API void smalti_buffer_free(smalti_buffer *buffer);

/* Modules ----------------------------------------------------------------- */

/* Loads the contents of a .smalti file, which the caller may then free. A
 * module holds native code: trust it as you would a shared library. */
SMALTI_API smalti_error *smalti_module_load(smalti_device *device,
                                            const void *data, size_t bytes,
                                            smalti_module **module);
/* The same, from a regular file. It is read once and verified whole, and its
 * copy in memory shrinks as the constants go to the device. The module has no
 * further need of the file. */
SMALTI_API smalti_error *smalti_module_load_file(smalti_device *device,
                                                 const char *path,
                                                 smalti_module **module);
SMALTI_API size_t smalti_module_function_count(const smalti_module *module);
/* Null if `index` is past the last function. */
SMALTI_API const char *smalti_module_function_name(const smalti_module *module,
                                                   size_t index);
SMALTI_API void smalti_module_free(smalti_module *module);

/* Calls ------------------------------------------------------------------- */

/* A call keeps the memory and commands of one function, so that invoking it
 * again on the same shapes allocates and records nothing. */
SMALTI_API smalti_error *smalti_call_create(smalti_module *module,
                                            const char *function,
                                            smalti_call **call);
/* Another call of the same function, as for another thread. It shares any
 * bound weights. */
SMALTI_API smalti_error *smalti_call_copy(const smalti_call *call,
                                          smalti_call **copy);
SMALTI_API void smalti_call_free(smalti_call *call);

/* Whether the input is marked `smalti.weight`. */
SMALTI_API bool smalti_call_is_weight(const smalti_call *call, size_t input);
/* Packs the weights, given in order, and makes a call whose inputs are the
 * others. The caller may then free them. A call that is given its weights as
 * inputs packs them each time. */
SMALTI_API smalti_error *smalti_call_bind(const smalti_call *call,
                                          const smalti_tensor *weights,
                                          size_t weight_count,
                                          smalti_call **bound);
/* The device memory that holds the call's constants and bound weights. */
SMALTI_API size_t smalti_call_kept_bytes(const smalti_call *call);

/* The function's declared types. Run-time sizes are SMALTI_DYNAMIC. */
SMALTI_API const smalti_tensor *smalti_call_inputs(const smalti_call *call,
                                                   size_t *count);
SMALTI_API const smalti_tensor *smalti_call_outputs(const smalti_call *call,
                                                    size_t *count);

/* Sets each output's type and shape from the inputs' shapes. */
SMALTI_API smalti_error *smalti_call_infer(smalti_call *call,
                                           const smalti_tensor *inputs,
                                           size_t input_count,
                                           smalti_tensor *outputs,
                                           size_t output_count);

/* Runs the function, and returns once the outputs are written. An output may be
 * given the very memory of an input that its last op reads element for element,
 * such as a reorder's sum. Any other overlap is refused. An `index` argument is
 * an i64 of rank 0, at `data`. */
SMALTI_API smalti_error *smalti_call_invoke(smalti_call *call,
                                            const smalti_tensor *inputs,
                                            size_t input_count,
                                            const smalti_tensor *outputs,
                                            size_t output_count);

/* Runs the function `repeats` times back to back, and gives the seconds that
 * one run took on the device, without transfers to and from the host. */
SMALTI_API smalti_error *
smalti_call_time(smalti_call *call, const smalti_tensor *inputs,
                 size_t input_count, const smalti_tensor *outputs,
                 size_t output_count, uint32_t repeats, double *seconds);

/* A line for each dispatch that a call runs, at the shapes last given to the
 * call: its kernel family, its tile, and why. Valid until the call is next
 * used. */
SMALTI_API const char *smalti_call_explain(smalti_call *call);
/* The multiplications and additions in the function's products, at those
 * shapes. */
SMALTI_API double smalti_call_operations(const smalti_call *call);

/* Profiles ---------------------------------------------------------------- */

typedef struct smalti_dispatch {
  /* The kernel's name, which dispatches may share. */
  const char *kernel;
  /* Its sizes and types, its family and tile, and why. */
  const char *explanation;
  /* On the device: the median of the runs. */
  double seconds;
  /* The size of its buffers, even if it reads only a part of one. */
  uint64_t bytes;
  /* The multiplications and additions of a product, or else 0. */
  double operations;
} smalti_dispatch;

/* Runs the function again and again for about `seconds`, 3 to 10,000 times
 * after a first that does not count, and times each dispatch. */
SMALTI_API smalti_error *
smalti_call_profile(smalti_call *call, const smalti_tensor *inputs,
                    size_t input_count, const smalti_tensor *outputs,
                    size_t output_count, double seconds,
                    smalti_profile **profile);
/* In the order in which they ran. What these three give lasts as long as the
 * profile, and its text is UTF-8. */
SMALTI_API const smalti_dispatch *
smalti_profile_dispatches(const smalti_profile *profile, size_t *count);
/* A line for each dispatch, then one for each kernel, the slowest first. */
SMALTI_API const char *smalti_profile_table(const smalti_profile *profile);
/* The dispatches end to end, in the JSON trace format that Perfetto opens. */
SMALTI_API const char *smalti_profile_trace(const smalti_profile *profile);
SMALTI_API void smalti_profile_free(smalti_profile *profile);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif /* SMALTI_RUNTIME_H */
