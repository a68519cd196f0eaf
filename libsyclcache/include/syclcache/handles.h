/* What the C and the C++ interface share. Neither needs OpenCL's or Level Zero's headers. */
#ifndef SYCLCACHE_HANDLES_H
#define SYCLCACHE_HANDLES_H

#define SYCLCACHE_API __attribute__((visibility("default")))

/* cl_context is a pointer to struct _cl_context, ze_device_handle_t one to struct
 * _ze_device_handle_t, and so on. */
struct _cl_context;
struct _cl_device_id;
struct _cl_program;
struct _cl_kernel;
struct _ze_context_handle_t;
struct _ze_device_handle_t;
struct _ze_module_handle_t;
struct _ze_kernel_handle_t;

#endif
