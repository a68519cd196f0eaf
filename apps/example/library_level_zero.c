/* The C interface on Level Zero: registers a file of SPIR-V or native code, and fetches a kernel by
 * name. With --launch it runs the kernel, whose one argument must be an array of uint. */
#include <syclcache/syclcache.h>

#include <level_zero/ze_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { work_items = 8 };

static void require(int condition, const char* complaint, const char* detail) {
  if (!condition) {
    fprintf(stderr, "library_level_zero: %s %s\n", complaint, detail);
    exit(1);
  }
}

static void check(syclcache_status status) {
  require(status == SYCLCACHE_SUCCESS, syclcache_last_message(), syclcache_last_build_log());
}

#define CHECK_ZE(call) require((call) == ZE_RESULT_SUCCESS, "Level Zero failed in", #call)

static void register_file(syclcache_registry* images, const char* path) {
  FILE* file = fopen(path, "rb");
  require(file && fseek(file, 0, SEEK_END) == 0, "cannot open", path);
  const long size = ftell(file);
  void* bytes = size > 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc(size) : NULL;
  require(bytes && fread(bytes, size, 1, file) == 1, "cannot read", path);
  fclose(file);

  const syclcache_image_description description = {
      .struct_size = sizeof description, .bytes = bytes, .size = size, .label = path};
  check(syclcache_register_image(images, &description, NULL));
  free(bytes);
}

static void launch(ze_context_handle_t ze, ze_device_handle_t device, syclcache_kernel* kernel) {
  const ze_command_queue_desc_t queue = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                         .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
  const ze_host_mem_alloc_desc_t memory = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  const ze_group_count_t groups = {1, 1, 1};
  ze_command_list_handle_t list = NULL;
  void* out = NULL;
  CHECK_ZE(zeCommandListCreateImmediate(ze, device, &queue, &list));
  CHECK_ZE(zeMemAllocHost(ze, &memory, work_items * sizeof(uint32_t), sizeof(uint32_t), &out));

  ze_kernel_handle_t handle = syclcache_kernel_level_zero(kernel);
  syclcache_kernel_lock* lock = NULL;
  check(syclcache_kernel_lock_acquire(kernel, &lock));
  check(syclcache_kernel_lock_set_argument(lock, 0, sizeof out, &out));
  CHECK_ZE(zeKernelSetGroupSize(handle, work_items, 1, 1));
  CHECK_ZE(zeCommandListAppendLaunchKernel(list, handle, &groups, NULL, 0, NULL));
  syclcache_kernel_lock_release(lock);

  for (int item = 0; item < work_items; ++item) {
    printf("out[%d] = %u\n", item, (unsigned)((uint32_t*)out)[item]);
  }
  CHECK_ZE(zeMemFree(ze, out));
  CHECK_ZE(zeCommandListDestroy(list));
}

int main(int argc, char** argv) {
  if (argc != 3 && (argc != 4 || strcmp(argv[3], "--launch") != 0)) {
    fputs("usage: library_level_zero FILE KERNEL [--launch]\n", stderr);
    return 2;
  }
  const ze_context_desc_t description = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  ze_driver_handle_t driver = NULL;
  ze_device_handle_t device = NULL;
  ze_context_handle_t ze = NULL;
  uint32_t count = 1;
  CHECK_ZE(zeInit(ZE_INIT_FLAG_GPU_ONLY));
  CHECK_ZE(zeDriverGet(&count, &driver));
  CHECK_ZE(zeDeviceGet(driver, &count, &device));
  CHECK_ZE(zeContextCreate(driver, &description, &ze));

  syclcache_registry* images = NULL;
  syclcache_context* context = NULL;
  syclcache_kernel* kernel = NULL;
  check(syclcache_registry_create(&images));
  register_file(images, argv[1]);
  check(syclcache_context_create_level_zero(images, ze, &device, 1, &context));

  /* From memory, or else from the cache on disk, or else from the compiler. */
  check(syclcache_context_get_kernel(context, argv[2], device, &kernel));

  ze_kernel_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
  CHECK_ZE(zeKernelGetProperties(syclcache_kernel_level_zero(kernel), &properties));
  printf("%s, arguments: %u\n", syclcache_kernel_name(kernel), (unsigned)properties.numKernelArgs);
  if (argc == 4) {
    launch(ze, device, kernel);
  }

  syclcache_kernel_release(kernel);
  syclcache_context_release(context);
  syclcache_registry_release(images);
  CHECK_ZE(zeContextDestroy(ze));
  return 0;
}
