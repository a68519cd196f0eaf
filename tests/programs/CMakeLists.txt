# Real programs for the system tests. One whose compiler is missing is left out, and the tests
# that need it are skipped. Every kernel here but DPC++'s follows opencl_client.cpp's convention.
add_custom_target(test_programs)
# With those that only a full run of scripts/benchmark needs.
add_custom_target(benchmark_programs)
add_dependencies(benchmark_programs test_programs)

if(TARGET opencl_session)
  add_executable(opencl_client opencl_client.cpp)
  target_link_libraries(opencl_client PRIVATE opencl_session Threads::Threads)
  add_library(test_layer OBJECT test_layer.cpp)
  target_link_libraries(test_layer PUBLIC syclcache_dep_opencl)
  add_library(users_layer MODULE users_layer.cpp)
  target_link_libraries(users_layer PRIVATE test_layer)
  add_library(release_layer MODULE release_layer.cpp)
  target_link_libraries(release_layer PRIVATE test_layer)
  target_compile_definitions(release_layer PRIVATE CL_USE_DEPRECATED_OPENCL_2_2_APIS)
  add_library(counting_layer MODULE counting_layer.cpp)
  target_link_libraries(counting_layer PRIVATE test_layer)
  add_dependencies(test_programs counting_layer opencl_client opencl_example release_layer
                   users_layer)
  add_subdirectory(audit)
  add_subdirectory(transcript)
  add_subdirectory(clients)
  add_subdirectory(loaders)
endif()

find_path(SYCLCACHE_FUSE_HEADERS fuse3/fuse.h)
find_library(SYCLCACHE_FUSE_LIBRARY fuse3)
if(SYCLCACHE_FUSE_HEADERS AND SYCLCACHE_FUSE_LIBRARY)
  add_executable(remote_view remote_view.cpp)
  target_include_directories(remote_view SYSTEM PRIVATE ${SYCLCACHE_FUSE_HEADERS}/fuse3)
  target_link_libraries(remote_view PRIVATE ${SYCLCACHE_FUSE_LIBRARY})
  add_dependencies(test_programs remote_view)
endif()

if(SYCLCACHE_SANITIZE)
  add_executable(flawed flawed.cpp)
  target_compile_options(flawed PRIVATE -O0)
  target_link_libraries(flawed PRIVATE Threads::Threads)
  add_dependencies(test_programs flawed)
endif()

add_subdirectory(capi)
add_subdirectory(level_zero)
add_subdirectory(library)

find_program(SYCLCACHE_SPIR_CLANG clang-15)
find_program(SYCLCACHE_LLVM_SPIRV llvm-spirv-15)
if(SYCLCACHE_SPIR_CLANG AND SYCLCACHE_LLVM_SPIRV)
  foreach(name IN ITEMS add_seven add_constant level_zero/exporter level_zero/importer
                        level_zero/spills library/callee library/caller library/pair)
    add_custom_command(OUTPUT ${name}.spv DEPENDS ${name}.cl VERBATIM
      COMMAND ${SYCLCACHE_SPIR_CLANG} -c -target spir64 -emit-llvm -cl-std=CL2.0
              ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cl -o ${name}.bc
      COMMAND ${SYCLCACHE_LLVM_SPIRV} ${name}.bc -o ${name}.spv)
    target_sources(test_programs PRIVATE ${name}.spv)
  endforeach()
endif()

add_subdirectory(parts)

# DPC++'s programs take minutes to build, and none of this build's settings applies to them.
set(SYCLCACHE_DPCPP_PROGRAMS_FROM "" CACHE PATH
    "Another build folder of this checkout that, if it exists, builds DPC++'s programs for this one")
if(SYCLCACHE_DPCPP_PROGRAMS_FROM AND EXISTS ${SYCLCACHE_DPCPP_PROGRAMS_FROM}/CMakeCache.txt)
  set(lender ${SYCLCACHE_DPCPP_PROGRAMS_FROM})
  add_custom_target(dpcpp_programs VERBATIM
    COMMAND ${CMAKE_COMMAND} --build ${lender} --target dpcpp_programs)
else()
  add_custom_target(dpcpp_programs)
endif()
add_dependencies(test_programs dpcpp_programs)

# syclcache_run_dpcpp(OUTPUT [ARGUMENTS ARGUMENT...] [DEPENDS FILE...] [TARGET NAME]) has DPC++ make
# a file for the target, or for dpcpp_programs, with the current ocloc for ahead-of-time images.
function(syclcache_run_dpcpp output)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET" "ARGUMENTS;DEPENDS")
  if(NOT arg_TARGET)
    set(arg_TARGET dpcpp_programs)
  endif()
  set(dpcpp ${SYCLCACHE_RIG_DIR}/dpcpp)
  if(NOT EXISTS ${dpcpp}/.complete)
    return()
  elseif(lender AND arg_TARGET STREQUAL dpcpp_programs)
    add_custom_command(TARGET dpcpp_programs POST_BUILD VERBATIM
      COMMAND ${CMAKE_COMMAND} -E copy_if_different ${lender}/tests/programs/${output} ${output})
  else()
    add_custom_command(OUTPUT ${output} DEPENDS ${arg_DEPENDS} VERBATIM
      COMMAND ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${dpcpp}/lib
              --modify PATH=path_list_prepend:${dpcpp}/bin
              --modify PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/support/sid-bin
              ${dpcpp}/bin/icpx -fsycl ${arg_ARGUMENTS} -o ${output})
    target_sources(${arg_TARGET} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${output})
  endif()
endfunction()

# syclcache_add_sycl_program(NAME [SOURCE STEM] [FLAGS FLAG...] [DEPENDS FILE...] [TARGET NAME])
# compiles sycl/STEM.cpp with DPC++. STEM is NAME unless given.
function(syclcache_add_sycl_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;TARGET" "FLAGS;DEPENDS")
  if(NOT arg_SOURCE)
    set(arg_SOURCE ${name})
  endif()
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/sycl/${arg_SOURCE}.cpp)
  syclcache_run_dpcpp(${name} ARGUMENTS -std=c++20 -O2 -Wall -Wextra ${source} ${arg_FLAGS}
    DEPENDS ${source} ${arg_DEPENDS} TARGET ${arg_TARGET})
endfunction()

syclcache_add_sycl_program(many_kernels FLAGS -fsycl-device-code-split=per_kernel)
syclcache_add_sycl_program(one_large_image SOURCE many_kernels TARGET benchmark_programs
  FLAGS -DKERNEL_COUNT=256 -fsycl-device-code-split=off)
# A brief run of the benchmark, which is a test in the long mode, needs the first of these two.
if("$ENV{SYCLCACHE_TEST_LONG}")
  syclcache_add_sycl_program(heavy_kernels)
else()
  syclcache_add_sycl_program(heavy_kernels TARGET benchmark_programs)
endif()
syclcache_add_sycl_program(heavy_kernels_100 SOURCE heavy_kernels TARGET benchmark_programs
  FLAGS -DKERNEL_COUNT=100)
syclcache_add_sycl_program(mixed_kernels)
syclcache_add_sycl_program(features FLAGS -fsycl-device-code-split=per_kernel
  DEPENDS sycl/harness.hpp)

set(across_files -fsycl-allow-device-image-dependencies)
syclcache_add_sycl_program(libdevice_library.so SOURCE device_library
  FLAGS ${across_files} -shared -fPIC DEPENDS sycl/device_library.hpp)
syclcache_add_sycl_program(libdevice_library_next.so SOURCE device_library
  FLAGS ${across_files} -shared -fPIC -DADDEND=40 DEPENDS sycl/device_library.hpp)
syclcache_add_sycl_program(library_user
  FLAGS ${across_files} -L. -Wl,--no-as-needed -ldevice_library -Wl,-rpath,$ORIGIN
  DEPENDS sycl/harness.hpp sycl/device_library.hpp ${CMAKE_CURRENT_BINARY_DIR}/libdevice_library.so)
syclcache_add_sycl_program(demanding
  FLAGS ${across_files} -fsycl-device-code-split=per_kernel -L. -Wl,--no-as-needed -ldevice_library
        -Wl,-rpath,$ORIGIN
  DEPENDS sycl/harness.hpp sycl/device_library.hpp ${CMAKE_CURRENT_BINARY_DIR}/libdevice_library.so)

syclcache_add_sycl_program(library_functions
  FLAGS -fno-builtin -fsycl-device-code-split=per_kernel -fsycl-device-lib-jit-link -Wno-deprecated
  DEPENDS sycl/harness.hpp)

syclcache_add_sycl_program(bundle_loader DEPENDS sycl/harness.hpp)
function(syclcache_add_syclbin name state)
  syclcache_add_sycl_program(${name}.syclbin SOURCE bundle_kernels
    FLAGS --offload-new-driver -fsyclbin=${state} -fsycl-device-code-split=per_kernel ${ARGN})
endfunction()
foreach(state IN ITEMS input object executable)
  syclcache_add_syclbin(${state} ${state})
endforeach()
syclcache_add_syclbin(importer object ${across_files} -DIMPORTS)
syclcache_add_syclbin(exporter object ${across_files} -DEXPORTS)

# One program in every form. Most differ only in their link, so they share an object.
function(syclcache_compile_form name)
  syclcache_add_sycl_program(${name} SOURCE forms FLAGS ${ARGN} DEPENDS sycl/harness.hpp)
endfunction()
function(syclcache_link_form name)
  syclcache_run_dpcpp(${name} ARGUMENTS -O2 forms.o ${ARGN}
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/forms.o)
endfunction()

syclcache_compile_form(forms.o -c -fPIC)
syclcache_link_form(forms_stripped -fPIC -pie -s)
syclcache_link_form(forms_no_pie -no-pie)
syclcache_link_form(forms_lld -fPIC -pie -fuse-ld=lld)
syclcache_link_form(forms_compressed --offload-compress)
syclcache_link_form(forms_per_kernel -fsycl-device-code-split=per_kernel)
syclcache_link_form(libforms.so -fPIC -shared)
# All of it, even main(), is in the library.
syclcache_run_dpcpp(forms_library ARGUMENTS -L. -lforms -Wl,-rpath,$ORIGIN
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/libforms.so)
syclcache_compile_form(forms_new_driver --offload-new-driver)
syclcache_compile_form(forms_bfloat16 -DWITH_BFLOAT16)
syclcache_compile_form(forms_unoptimized -O0)
if(EXISTS ${SYCLCACHE_RIG_DIR}/sid/.complete)
  syclcache_compile_form(forms_aot_pvc -fsycl-targets=intel_gpu_pvc,spir64)
  # It has no image of SPIR-V, but the driver finds some inside the binary.
  syclcache_compile_form(forms_only_pvc -fsycl-targets=spir64_gen -Xs "-device pvc")
endif()
