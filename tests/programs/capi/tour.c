/* tour ADD_CONSTANT.spv IMPORTER.spv EXPORTER.spv: the parts of the C interface that need a driver,
 * with checked results. Set the variable WARM if the cache has the entries of an earlier run. */
#include "expect.h"

#include <CL/cl.h>

enum { work_items = 3 };

static cl_device_id device;
static cl_context opencl;
static syclcache_registry* images;
static syclcache_context* context;
static int is_warm;

static const char add_nine[] =
    "kernel void compute(global uint* out) { out[get_global_id(0)] = get_global_id(0) + NINE; }";

static syclcache_image* register_file(const char* path, const syclcache_properties* properties) {
  static char bytes[1 << 16];
  FILE* file = fopen(path, "rb");
  EXPECT(file);
  const syclcache_image_description description = {.struct_size = sizeof description,
                                                   .bytes = bytes,
                                                   .size = fread(bytes, 1, sizeof bytes, file),
                                                   .properties = properties};
  fclose(file);
  syclcache_image* image = NULL;
  OK(syclcache_register_image(images, &description, &image));
  return image;
}

/* Runs and releases the kernel. Returns what it adds to the first work-item's number. */
static cl_uint addend_of(syclcache_kernel* kernel) {
  const size_t count = work_items;
  cl_uint values[work_items] = {0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(opencl, device, NULL, NULL);
  cl_mem buffer = clCreateBuffer(opencl, CL_MEM_WRITE_ONLY, sizeof values, NULL, NULL);
  syclcache_kernel_lock* lock = NULL;
  OK(syclcache_kernel_lock_acquire(kernel, &lock));
  EXPECT(syclcache_kernel_lock_set_argument(lock, 1, sizeof(cl_mem), &buffer) != SYCLCACHE_SUCCESS);
  EXPECT(syclcache_last_driver_code() == CL_INVALID_ARG_INDEX);
  OK(syclcache_kernel_lock_set_argument(lock, 0, sizeof(cl_mem), &buffer));
  EXPECT(clEnqueueNDRangeKernel(queue, syclcache_kernel_opencl(kernel), 1, NULL, &count, NULL, 0,
                                NULL, NULL) == CL_SUCCESS);
  syclcache_kernel_lock_release(lock);
  EXPECT(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL) ==
         CL_SUCCESS);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  syclcache_kernel_release(kernel);
  return values[0];
}

static cl_uint addend_of_program(syclcache_program* program) {
  syclcache_kernel* kernel = NULL;
  OK(syclcache_program_get_kernel(program, "compute", &kernel));
  syclcache_program_release(program);
  return addend_of(kernel);
}

static cl_uint addend_of_bundle(syclcache_bundle* bundle) {
  syclcache_kernel* kernel = NULL;
  OK(syclcache_bundle_get_kernel(bundle, "compute", context, device, &kernel));
  syclcache_bundle_release(bundle);
  return addend_of(kernel);
}

static void expect_only_compute(char** names) {
  SAME(names[0], "compute");
  EXPECT(!names[1]);
  syclcache_free(names);
}

static void expect_only_device(syclcache_device* devices) {
  EXPECT(devices[0] == device && !devices[1]);
  syclcache_free(devices);
}

static int origin_of(const syclcache_kernel* kernel) {
  int origin = -1;
  OK(syclcache_kernel_origin(kernel, &origin));
  return origin;
}

/* Checks and releases the image. */
static void expect_image(syclcache_image* image, const syclcache_image* expected) {
  char* ids[2] = {NULL, NULL};
  OK(syclcache_image_id(image, &ids[0]));
  OK(syclcache_image_id(expected, &ids[1]));
  SAME(ids[0], ids[1]);
  syclcache_free(ids[0]);
  syclcache_free(ids[1]);
  syclcache_image_release(image);
}

static void check_kernels(const syclcache_image* image) {
  syclcache_kernel* kernel = NULL;
  syclcache_kernel* again = NULL;
  FAILS(UNKNOWN_KERNEL, "absent", syclcache_context_get_kernel(context, "absent", NULL, &kernel));
  OK(syclcache_context_get_kernel(context, "compute", NULL, &kernel));
  OK(syclcache_context_get_kernel(context, "compute", device, &again));
  EXPECT(syclcache_kernel_opencl(kernel) == syclcache_kernel_opencl(again));
  EXPECT(!syclcache_kernel_level_zero(kernel));
  SAME(syclcache_kernel_name(kernel), "compute");
  EXPECT(origin_of(kernel) == (is_warm ? SYCLCACHE_ORIGIN_DISK : SYCLCACHE_ORIGIN_BUILD));
  EXPECT(origin_of(again) == SYCLCACHE_ORIGIN_MEMORY);
  syclcache_kernel_release(again);

  syclcache_image* chosen = NULL;
  FAILS(UNKNOWN_KERNEL, "absent", syclcache_context_image_for(context, "absent", NULL, &chosen));
  OK(syclcache_context_image_for(context, "compute", NULL, &chosen));
  expect_image(chosen, image);
  EXPECT(addend_of(kernel) == 5);

  const cl_int value = 20;
  const syclcache_constant twice[] = {{1, &value, sizeof value}, {1, &value, sizeof value}};
  syclcache_program* program = NULL;
  char** names = NULL;
  FAILS(INVALID_ARGUMENT, "twice",
        syclcache_context_get_program(context, image, NULL, NULL, twice, 2, &program));
  OK(syclcache_context_get_program(context, image, NULL, NULL, twice, 1, &program));
  OK(syclcache_program_kernel_names(program, &names));
  expect_only_compute(names);
  EXPECT(syclcache_program_opencl(program) && !syclcache_program_level_zero(program));
  EXPECT(addend_of_program(program) == 20);
}

static void check_source(void) {
  syclcache_program* program = NULL;
  FAILS(BUILD_FAILED, "", syclcache_context_build_source(context, add_nine, NULL, NULL, &program));
  EXPECT(syclcache_last_driver_code() == CL_BUILD_PROGRAM_FAILURE);
  EXPECT(strstr(syclcache_last_build_log(), "undeclared identifier 'NINE'"));
  OK(syclcache_context_build_source(context, add_nine, NULL, "-DNINE=9", &program));
  EXPECT(strstr(syclcache_program_build_log(program), "compute"));
  EXPECT(addend_of_program(program) == 9);

  cl_program built = clCreateProgramWithSource(opencl, 1, &(const char*){add_nine}, NULL, NULL);
  EXPECT(clBuildProgram(built, 1, &device, "-DNINE=99", NULL, NULL) == CL_SUCCESS);
  OK(syclcache_context_adopt_opencl(context, built, NULL, &program));
  clReleaseProgram(built);
  int origin = -1;
  OK(syclcache_program_origin(program, &origin));
  EXPECT(origin == SYCLCACHE_ORIGIN_ADOPTED);
  EXPECT(addend_of_program(program) == 99);
}

static void check_bundles(void) {
  const char* const name = "compute";
  const syclcache_device target = device;
  syclcache_bundle* input = NULL;
  syclcache_bundle* joined = NULL;
  syclcache_bundle* executable = NULL;
  syclcache_kernel* kernel = NULL;
  syclcache_device* devices = NULL;
  char** names = NULL;
  int answer = -1;
  FAILS(INVALID_ARGUMENT, "state", syclcache_bundle_create(context, 3, NULL, 0, NULL, 0, &input));
  OK(syclcache_bundle_create(context, SYCLCACHE_STATE_INPUT, &name, 1, &target, 1, &input));
  OK(syclcache_bundle_kernel_names(input, &names));
  expect_only_compute(names);
  OK(syclcache_bundle_devices(input, &devices));
  expect_only_device(devices);
  EXPECT(syclcache_bundle_has_kernel(input, name, NULL, &answer) == 0 && answer == 1);
  EXPECT(syclcache_bundle_has_kernel(input, "absent", NULL, &answer) == 0 && answer == 0);
  FAILS(WRONG_STATE, "", syclcache_bundle_get_kernel(input, name, NULL, NULL, &kernel));

  OK(syclcache_bundle_set_constant(input, 1, sizeof(cl_int), &(cl_int){20}));
  OK(syclcache_bundle_build(input, NULL, &executable));
  EXPECT(addend_of_bundle(executable) == 20);

  OK(syclcache_bundle_set_named_constant(input, "addend", sizeof(cl_int), &(cl_int){30}));
  OK(syclcache_bundle_build(input, NULL, &executable));
  OK(syclcache_bundle_join((syclcache_bundle*[]){executable, executable}, 2, &joined));
  syclcache_bundle_release(executable);
  syclcache_bundle_release(input);
  OK(syclcache_bundle_state(joined, &answer));
  EXPECT(answer == SYCLCACHE_STATE_EXECUTABLE);

  syclcache_context* other = NULL;
  cl_context other_opencl = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  OK(syclcache_context_create_opencl(images, other_opencl, &device, 1, &other));
  clReleaseContext(other_opencl);
  FAILS(WRONG_DEVICE, "", syclcache_bundle_get_kernel(joined, name, other, NULL, &kernel));
  syclcache_context_release(other);
  EXPECT(addend_of_bundle(joined) == 30);
}

static void check_link(const char* importer_file, const char* exporter_file) {
  syclcache_image* importer = register_file(importer_file, NULL);
  syclcache_bundle* input = NULL;
  syclcache_bundle* object = NULL;
  syclcache_bundle* executable = NULL;
  syclcache_image_release(register_file(exporter_file, NULL));
  OK(syclcache_bundle_from_images(context, SYCLCACHE_STATE_INPUT, &importer, 1, NULL, 0, &input));
  OK(syclcache_bundle_compile(input, NULL, &object));
  OK(syclcache_bundle_link(&object, 1, NULL, &executable));
  syclcache_image* chosen = NULL;
  OK(syclcache_bundle_image_for(executable, "compute", NULL, &chosen));
  expect_image(chosen, importer);
  EXPECT(addend_of_bundle(executable) == 10);
  syclcache_bundle_release(object);
  syclcache_bundle_release(input);
  syclcache_image_release(importer);
}

static void check_memory_limit(void) {
  syclcache_memory_use use = {.struct_size = sizeof use};
  OK(syclcache_context_memory(context, &use));
  const uint64_t programs = use.programs;
  EXPECT(programs > 0 && use.bytes > programs && use.evictions == 0);
  OK(syclcache_context_set_memory_limit(context, 1));
  OK(syclcache_context_memory(context, &use));
  EXPECT(use.programs == 0 && use.bytes == 0 && use.evictions == programs);
}

int main(int argc, char** argv) {
  cl_platform_id platform = NULL;
  EXPECT(argc == 4 && clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
  EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
  is_warm = getenv("WARM") != NULL;
  opencl = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  syclcache_device* devices = NULL;
  OK(syclcache_registry_create(&images));
  OK(syclcache_context_create_opencl(images, opencl, NULL, 0, &context));
  OK(syclcache_context_devices(context, &devices));
  expect_only_device(devices);

  const uint32_t id_offset_size[] = {1, 0, sizeof(cl_int)};
  const syclcache_property constant = {.struct_size = sizeof constant,
                                       .set = "SYCL/specialization constants",
                                       .name = "addend",
                                       .type = SYCLCACHE_PROPERTY_BYTES,
                                       .bytes = id_offset_size,
                                       .size = sizeof id_offset_size};
  syclcache_properties* properties = NULL;
  OK(syclcache_properties_parse(NULL, 0, &properties));
  OK(syclcache_properties_add(properties, &constant));
  syclcache_image* image = register_file(argv[1], properties);
  syclcache_properties_release(properties);
  char* id = NULL;
  OK(syclcache_image_id(image, &id));
  puts(id);
  syclcache_free(id);

  check_kernels(image);
  check_source();
  check_bundles();
  check_link(argv[2], argv[3]);
  check_memory_limit();

  syclcache_kernel* kernel = NULL;
  FAILS(AMBIGUOUS_KERNEL, "", syclcache_context_get_kernel(context, "compute", NULL, &kernel));
  OK(syclcache_unregister_image(images, image));
  OK(syclcache_context_get_kernel(context, "compute", NULL, &kernel));
  syclcache_image_release(image);
  syclcache_registry_release(images);
  syclcache_context_release(context);
  EXPECT(addend_of(kernel) == 10);
  clReleaseContext(opencl);
  return 0;
}
