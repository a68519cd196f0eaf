/* The parts of the C interface that need no driver, and the mistakes that a caller can make. */
#include "expect.h"

#include <pthread.h>

static void check_null_arguments(void) {
  /* A failure must overwrite this. */
  void* const stale = &(int){0};
  syclcache_context* context = stale;
  syclcache_kernel* kernel = stale;
  syclcache_image* image = stale;
  syclcache_bundle* bundle = NULL;
  syclcache_registry* images = NULL;
  FAILS(INVALID_ARGUMENT, "result is NULL", syclcache_registry_create(NULL));
  OK(syclcache_registry_create(&images));
  FAILS(INVALID_ARGUMENT, "description is NULL", syclcache_register_image(images, NULL, &image));
  FAILS(INVALID_ARGUMENT, "image is NULL", syclcache_unregister_image(images, NULL));
  FAILS(INVALID_ARGUMENT, "handle is NULL",
        syclcache_context_create_opencl(images, NULL, NULL, 0, &context));
  FAILS(INVALID_ARGUMENT, "context is NULL",
        syclcache_context_get_kernel(NULL, "k", NULL, &kernel));
  EXPECT(!image && !context && !kernel);
  FAILS(INVALID_ARGUMENT, "objects is NULL", syclcache_bundle_link(NULL, 1, NULL, &bundle));
  FAILS(INVALID_ARGUMENT, "bundles has an element", syclcache_bundle_join(&bundle, 1, &bundle));
  FAILS(INVALID_ARGUMENT, "lock is NULL", syclcache_kernel_lock_set_argument(NULL, 0, 0, NULL));
  EXPECT(!syclcache_kernel_name(NULL) && !syclcache_program_opencl(NULL));
  syclcache_kernel_release(NULL);
  syclcache_registry_release(images);
}

static void check_descriptions(void) {
  const char* const names[] = {"one", "two"};
  struct {
    syclcache_image_description known;
    uint64_t later_member;
  } grown = {{.bytes = "kernel void one() {} kernel void two() {}",
              .size = 41,
              .format = SYCLCACHE_FORMAT_SOURCE,
              .kernels = names,
              .kernel_count = 2},
             1};
  syclcache_registry* images = NULL;
  syclcache_image* image = NULL;
  char** listed = NULL;
  OK(syclcache_registry_create(&images));
  FAILS(INVALID_ARGUMENT, "struct_size 0", syclcache_register_image(images, &grown.known, &image));
  grown.known.struct_size = sizeof grown;
  FAILS(INVALID_ARGUMENT, "later version", syclcache_register_image(images, &grown.known, &image));
  grown.later_member = 0;
  OK(syclcache_register_image(images, &grown.known, &image));
  grown.known.format = 77;
  FAILS(INVALID_ARGUMENT, "format", syclcache_register_image(images, &grown.known, NULL));
  grown.known.format = SYCLCACHE_FORMAT_SPIRV;
  FAILS(INVALID_IMAGE, "spirv", syclcache_register_image(images, &grown.known, NULL));

  syclcache_registry_release(images);
  OK(syclcache_image_kernel_names(image, &listed));
  syclcache_image_release(image);
  SAME(listed[0], "one");
  SAME(listed[1], "two");
  EXPECT(!listed[2]);
  syclcache_free(listed);
}

static void check_properties(void) {
  const char text[] = "[SYCL/device requirements]\ncompile_target=2|oBAAAAAAAAQauRXZs91ZwV3XwZ3Y\n";
  syclcache_property property = {.struct_size = sizeof property};
  syclcache_properties* properties = NULL;
  size_t count = 0;
  char* written = NULL;
  FAILS(INVALID_IMAGE, "", syclcache_properties_parse("no set", 6, &properties));
  OK(syclcache_properties_parse(text, strlen(text), &properties));
  OK(syclcache_properties_get(properties, 0, &property));
  SAME(property.set, "SYCL/device requirements");
  SAME(property.name, "compile_target");
  EXPECT(property.type == SYCLCACHE_PROPERTY_BYTES && property.size == 13);
  EXPECT(memcmp(property.bytes, "intel_gpu_pvc", 13) == 0);

  property.set = "mine";
  OK(syclcache_properties_add(properties, &property));
  property = (syclcache_property){sizeof property, "mine", "level", SYCLCACHE_PROPERTY_NUMBER, 2};
  OK(syclcache_properties_add(properties, &property));
  OK(syclcache_properties_count(properties, &count));
  EXPECT(count == 3);
  property.number = 0;
  OK(syclcache_properties_get(properties, 2, &property));
  EXPECT(property.number == 2);
  FAILS(INVALID_ARGUMENT, "index", syclcache_properties_get(properties, 3, &property));

  OK(syclcache_properties_format(properties, &written));
  EXPECT(strncmp(written, text, strlen(text)) == 0);
  SAME(written + strlen(text),
       "[mine]\ncompile_target=2|oBAAAAAAAAQauRXZs91ZwV3XwZ3Y\nlevel=1|2\n");
  syclcache_free(written);
  syclcache_properties_release(properties);
}

enum Ending { gives_up, overlooks_failure, succeeds };

static int build(void* ending, syclcache_output* output) {
  OK(syclcache_output_append(output, "a\0b", 3));
  if (*(enum Ending*)ending == overlooks_failure) {
    FAILS(INVALID_ARGUMENT, "bytes is NULL", syclcache_output_append(output, NULL, 1));
  }
  return *(enum Ending*)ending == gives_up ? 42 : 0;
}

static syclcache_status fetch(enum Ending ending) {
  const syclcache_key_part field = {"input", "x\0y", 3};
  char* bytes = NULL;
  size_t size = 1;
  const syclcache_status status = syclcache_get_or_build(&field, 1, build, &ending, &bytes, &size);
  EXPECT(status == SYCLCACHE_SUCCESS ? size == 3 && memcmp(bytes, "a\0b", 4) == 0
                                     : size == 0 && !bytes);
  syclcache_free(bytes);
  return status;
}

static void check_callbacks(void) {
  FAILS(CALLBACK_FAILED, "returned 42", fetch(gives_up));
  FAILS(CALLBACK_FAILED, "append had failed", fetch(overlooks_failure));
  OK(fetch(succeeds));
  OK(fetch(gives_up));
}

static void* fail_on_thread(void* unused) {
  SAME(syclcache_last_message(), "");
  FAILS(INVALID_ARGUMENT, "lock is NULL", syclcache_kernel_lock_set_argument(NULL, 0, 0, NULL));
  return unused;
}

static void check_last_error(void) {
  pthread_t thread;
  FAILS(INVALID_ARGUMENT, "context", syclcache_context_set_memory_limit(NULL, 0));
  EXPECT(pthread_create(&thread, NULL, fail_on_thread, NULL) == 0);
  EXPECT(pthread_join(thread, NULL) == 0);
  SAME(syclcache_last_message(), "context is NULL");
}

int main(void) {
  check_null_arguments();
  check_descriptions();
  check_properties();
  check_callbacks();
  check_last_error();
  EXPECT(atexit(check_last_error) == 0);
  puts(syclcache_version());
  return 0;
}
