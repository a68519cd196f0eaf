/* The C interface, for C99 and later and for C++. See syclcache-c(3).
 *
 * - A function that can fail returns a status. Then a pointer that it would have returned is NULL.
 * - Each handle that you receive is yours to release, once and in any order: it keeps alive what it
 *   needs. Memory that you receive goes to syclcache_free(). Releasing NULL does nothing.
 * - What you pass in is copied. NULL is refused, except for text and handles marked "optional" and
 *   for an array of no elements.
 * - Set `struct_size` to the size of the structure, and members that you do not use to zero. Later
 *   versions add members at the end. */
#ifndef SYCLCACHE_SYCLCACHE_H
#define SYCLCACHE_SYCLCACHE_H

#include <syclcache/handles.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int syclcache_status;
enum {
  SYCLCACHE_SUCCESS = 0,
  SYCLCACHE_INVALID_ARGUMENT = 1,
  SYCLCACHE_INVALID_IMAGE = 2,
  SYCLCACHE_UNKNOWN_KERNEL = 3,
  SYCLCACHE_NO_SUITABLE_IMAGE = 4,
  SYCLCACHE_AMBIGUOUS_KERNEL = 5,
  SYCLCACHE_WRONG_STATE = 6,
  SYCLCACHE_WRONG_DEVICE = 7,
  SYCLCACHE_BUILD_FAILED = 8,
  SYCLCACHE_NOT_CACHED = 9,
  SYCLCACHE_OUT_OF_MEMORY = 10,
  SYCLCACHE_DRIVER_FAILED = 11,
  /* The numbers in between are kept for the C++ interface's errc. */
  SYCLCACHE_CALLBACK_FAILED = 100
};

typedef struct syclcache_output syclcache_output;
typedef struct syclcache_properties syclcache_properties;
typedef struct syclcache_registry syclcache_registry;
typedef struct syclcache_image syclcache_image;
typedef struct syclcache_context syclcache_context;
typedef struct syclcache_program syclcache_program;
typedef struct syclcache_kernel syclcache_kernel;
typedef struct syclcache_kernel_lock syclcache_kernel_lock;
typedef struct syclcache_bundle syclcache_bundle;

/* A cl_device_id or a ze_device_handle_t. NULL is the first device of the context or bundle. */
typedef void* syclcache_device;

SYCLCACHE_API const char* syclcache_version(void);
SYCLCACHE_API void syclcache_free(void* memory);

/* These describe this thread's last failure, until its next one. The texts are never NULL. */
SYCLCACHE_API const char* syclcache_last_message(void);
SYCLCACHE_API const char* syclcache_last_build_log(void);
SYCLCACHE_API int syclcache_last_driver_code(void);

/* ---- The cache on disk, for a compiler of your own ---- */

typedef struct syclcache_key_part {
  const char* name;
  const void* value;
  size_t size;
} syclcache_key_part;

/* A callback appends its result to `output` and returns 0. Otherwise nothing is stored. */
typedef int (*syclcache_build_callback)(void* user_data, syclcache_output* output);

SYCLCACHE_API syclcache_status syclcache_output_append(syclcache_output* output, const void* bytes,
                                                       size_t size);

/* Returns the bytes stored under these fields, or else those that `build` makes. A NUL follows
 * them. */
SYCLCACHE_API syclcache_status syclcache_get_or_build(const syclcache_key_part* fields,
                                                      size_t field_count,
                                                      syclcache_build_callback build,
                                                      void* user_data, char** bytes, size_t* size);

/* ---- Property sets ---- */

enum { SYCLCACHE_PROPERTY_NUMBER = 1, SYCLCACHE_PROPERTY_BYTES = 2 };

typedef struct syclcache_property {
  size_t struct_size;
  const char* set;
  const char* name;
  int type;
  uint32_t number;
  const void* bytes;
  size_t size;
  /* How many of the high bits of the last byte are not part of the value. */
  unsigned unused_bits;
} syclcache_property;

/* Parses the text of a `.prop` file, which may be empty. */
SYCLCACHE_API syclcache_status syclcache_properties_parse(const char* text, size_t size,
                                                          syclcache_properties** properties);
SYCLCACHE_API syclcache_status syclcache_properties_format(const syclcache_properties* properties,
                                                           char** text);
SYCLCACHE_API syclcache_status syclcache_properties_add(syclcache_properties* properties,
                                                        const syclcache_property* property);
SYCLCACHE_API syclcache_status syclcache_properties_count(const syclcache_properties* properties,
                                                          size_t* count);
/* The pointers in `property` last until `properties` is changed or released. */
SYCLCACHE_API syclcache_status syclcache_properties_get(const syclcache_properties* properties,
                                                        size_t index, syclcache_property* property);
SYCLCACHE_API void syclcache_properties_release(syclcache_properties* properties);

/* ---- Images ---- */

enum {
  SYCLCACHE_FORMAT_DETECT = 0,
  SYCLCACHE_FORMAT_SPIRV = 1,
  SYCLCACHE_FORMAT_SOURCE = 2,
  SYCLCACHE_FORMAT_NATIVE = 3
};

/* Describes an image. Only the bytes are required, but source needs its format and kernels too. */
typedef struct syclcache_image_description {
  size_t struct_size;
  const void* bytes;
  size_t size;
  int format;
  const char* const* kernels;
  size_t kernel_count;
  const char* compile_options;
  const char* link_options;
  const syclcache_properties* properties;
  const char* target_spec;
  const char* label;
} syclcache_image_description;

SYCLCACHE_API syclcache_status syclcache_registry_create(syclcache_registry** registry);
SYCLCACHE_API void syclcache_registry_release(syclcache_registry* registry);

/* `image` is optional. Releasing it does not unregister the image. */
SYCLCACHE_API syclcache_status
syclcache_register_image(syclcache_registry* registry,
                         const syclcache_image_description* description, syclcache_image** image);
SYCLCACHE_API syclcache_status syclcache_unregister_image(syclcache_registry* registry,
                                                          const syclcache_image* image);

SYCLCACHE_API syclcache_status syclcache_image_id(const syclcache_image* image, char** id);
/* A list of names ends with NULL, and is one block of memory. */
SYCLCACHE_API syclcache_status syclcache_image_kernel_names(const syclcache_image* image,
                                                            char*** names);
SYCLCACHE_API void syclcache_image_release(syclcache_image* image);

/* ---- Contexts ---- */

typedef struct syclcache_constant {
  uint32_t id;
  const void* value;
  size_t size;
} syclcache_constant;

typedef struct syclcache_memory_use {
  size_t struct_size;
  uint64_t bytes;
  uint64_t programs;
  uint64_t evictions;
} syclcache_memory_use;

/* Retains the driver's context. With no devices, it takes all of that context's. */
SYCLCACHE_API syclcache_status syclcache_context_create_opencl(const syclcache_registry* registry,
                                                               struct _cl_context* handle,
                                                               struct _cl_device_id* const* devices,
                                                               size_t device_count,
                                                               syclcache_context** context);
/* The driver's context must outlive the result and all that comes from it. */
SYCLCACHE_API syclcache_status syclcache_context_create_level_zero(
    const syclcache_registry* registry, struct _ze_context_handle_t* handle,
    struct _ze_device_handle_t* const* devices, size_t device_count, syclcache_context** context);
SYCLCACHE_API void syclcache_context_release(syclcache_context* context);

/* A list of devices ends with NULL. */
SYCLCACHE_API syclcache_status syclcache_context_devices(const syclcache_context* context,
                                                         syclcache_device** devices);

SYCLCACHE_API syclcache_status syclcache_context_get_kernel(const syclcache_context* context,
                                                            const char* name,
                                                            syclcache_device device,
                                                            syclcache_kernel** kernel);
/* Returns the image that syclcache_context_get_kernel() takes the kernel from. */
SYCLCACHE_API syclcache_status syclcache_context_image_for(const syclcache_context* context,
                                                           const char* kernel_name,
                                                           syclcache_device device,
                                                           syclcache_image** image);
/* Here and below, `options` are optional. */
SYCLCACHE_API syclcache_status syclcache_context_get_program(
    const syclcache_context* context, const syclcache_image* image, syclcache_device device,
    const char* options, const syclcache_constant* constants, size_t constant_count,
    syclcache_program** program);
SYCLCACHE_API syclcache_status syclcache_context_build_source(const syclcache_context* context,
                                                              const char* source,
                                                              syclcache_device device,
                                                              const char* options,
                                                              syclcache_program** program);

/* These wrap a program that was built elsewhere, and enter it in no cache. An OpenCL program is
 * retained; a module must outlive the result. */
SYCLCACHE_API syclcache_status syclcache_context_adopt_opencl(const syclcache_context* context,
                                                              struct _cl_program* built,
                                                              syclcache_device device,
                                                              syclcache_program** program);
SYCLCACHE_API syclcache_status syclcache_context_adopt_level_zero(const syclcache_context* context,
                                                                  struct _ze_module_handle_t* built,
                                                                  syclcache_device device,
                                                                  syclcache_program** program);

/* Sets the bytes above which programs that nobody holds are released. 0 means no limit. */
SYCLCACHE_API syclcache_status syclcache_context_set_memory_limit(const syclcache_context* context,
                                                                  uint64_t bytes);
SYCLCACHE_API syclcache_status syclcache_context_memory(const syclcache_context* context,
                                                        syclcache_memory_use* use);

/* ---- Programs and kernels ---- */

/* The build of a large DPC++ image may be deferred: see syclcache-parts(7). Each function that gets
 * a kernel may then compile it, and return SYCLCACHE_BUILD_FAILED or SYCLCACHE_NOT_CACHED. */
SYCLCACHE_API syclcache_status syclcache_program_get_kernel(const syclcache_program* program,
                                                            const char* name,
                                                            syclcache_kernel** kernel);
SYCLCACHE_API syclcache_status syclcache_program_kernel_names(const syclcache_program* program,
                                                              char*** names);

/* What these return lasts as long as their argument. It is NULL for NULL, or on the other API.
 * If a program's build was deferred, asking for its log or handle builds the whole image. The
 * handle is NULL if that fails. */
SYCLCACHE_API const char* syclcache_program_build_log(const syclcache_program* program);
SYCLCACHE_API struct _cl_program* syclcache_program_opencl(const syclcache_program* program);
SYCLCACHE_API struct _ze_module_handle_t*
syclcache_program_level_zero(const syclcache_program* program);
SYCLCACHE_API const char* syclcache_kernel_name(const syclcache_kernel* kernel);
SYCLCACHE_API struct _cl_kernel* syclcache_kernel_opencl(const syclcache_kernel* kernel);
SYCLCACHE_API struct _ze_kernel_handle_t*
syclcache_kernel_level_zero(const syclcache_kernel* kernel);

enum {
  SYCLCACHE_ORIGIN_MEMORY = 0,
  SYCLCACHE_ORIGIN_DISK = 1,
  SYCLCACHE_ORIGIN_BUILD = 2,
  SYCLCACHE_ORIGIN_NATIVE_IMAGE = 3,
  SYCLCACHE_ORIGIN_DEFERRED = 4,
  SYCLCACHE_ORIGIN_ADOPTED = 5
};

/* These say where the code came from when the handle was fetched. */
SYCLCACHE_API syclcache_status syclcache_program_origin(const syclcache_program* program,
                                                        int* origin);
SYCLCACHE_API syclcache_status syclcache_kernel_origin(const syclcache_kernel* kernel, int* origin);

SYCLCACHE_API void syclcache_program_release(syclcache_program* program);
/* On Level Zero, do not call this before the kernel has finished running. */
SYCLCACHE_API void syclcache_kernel_release(syclcache_kernel* kernel);

/* Hold a lock from the first argument until the launch has been enqueued, all on one thread. */
SYCLCACHE_API syclcache_status syclcache_kernel_lock_acquire(const syclcache_kernel* kernel,
                                                             syclcache_kernel_lock** lock);
/* As for the driver, a NULL `value` stands for local memory or a null pointer. */
SYCLCACHE_API syclcache_status syclcache_kernel_lock_set_argument(syclcache_kernel_lock* lock,
                                                                  uint32_t index, size_t size,
                                                                  const void* value);
SYCLCACHE_API void syclcache_kernel_lock_release(syclcache_kernel_lock* lock);

/* ---- Kernel bundles ---- */

enum { SYCLCACHE_STATE_INPUT = 0, SYCLCACHE_STATE_OBJECT = 1, SYCLCACHE_STATE_EXECUTABLE = 2 };

/* Creates a bundle. With no kernels named, it has all that suit a device. With no devices, it is
 * for all of the context's. */
SYCLCACHE_API syclcache_status syclcache_bundle_create(
    const syclcache_context* context, int state, const char* const* kernels, size_t kernel_count,
    const syclcache_device* devices, size_t device_count, syclcache_bundle** bundle);
SYCLCACHE_API syclcache_status syclcache_bundle_from_images(
    const syclcache_context* context, int state, syclcache_image* const* images, size_t image_count,
    const syclcache_device* devices, size_t device_count, syclcache_bundle** bundle);
SYCLCACHE_API void syclcache_bundle_release(syclcache_bundle* bundle);

SYCLCACHE_API syclcache_status syclcache_bundle_state(const syclcache_bundle* bundle, int* state);
SYCLCACHE_API syclcache_status syclcache_bundle_devices(const syclcache_bundle* bundle,
                                                        syclcache_device** devices);
SYCLCACHE_API syclcache_status syclcache_bundle_kernel_names(const syclcache_bundle* bundle,
                                                             char*** names);
SYCLCACHE_API syclcache_status syclcache_bundle_has_kernel(const syclcache_bundle* bundle,
                                                           const char* name,
                                                           syclcache_device device, int* answer);
SYCLCACHE_API syclcache_status syclcache_bundle_image_for(const syclcache_bundle* bundle,
                                                          const char* kernel_name,
                                                          syclcache_device device,
                                                          syclcache_image** image);

SYCLCACHE_API syclcache_status syclcache_bundle_set_constant(syclcache_bundle* input, uint32_t id,
                                                             size_t size, const void* value);
SYCLCACHE_API syclcache_status syclcache_bundle_set_named_constant(syclcache_bundle* input,
                                                                   const char* name, size_t size,
                                                                   const void* value);

/* `user` is optional: the context in which the kernel is going to run, which is then checked. */
SYCLCACHE_API syclcache_status syclcache_bundle_get_kernel(const syclcache_bundle* executable,
                                                           const char* name,
                                                           const syclcache_context* user,
                                                           syclcache_device device,
                                                           syclcache_kernel** kernel);

SYCLCACHE_API syclcache_status syclcache_bundle_compile(const syclcache_bundle* input,
                                                        const char* options,
                                                        syclcache_bundle** object);
SYCLCACHE_API syclcache_status syclcache_bundle_link(syclcache_bundle* const* objects, size_t count,
                                                     const char* options,
                                                     syclcache_bundle** executable);
SYCLCACHE_API syclcache_status syclcache_bundle_build(const syclcache_bundle* input,
                                                      const char* options,
                                                      syclcache_bundle** executable);
SYCLCACHE_API syclcache_status syclcache_bundle_join(syclcache_bundle* const* bundles, size_t count,
                                                     syclcache_bundle** joined);

#ifdef __cplusplus
}
#endif

#endif
