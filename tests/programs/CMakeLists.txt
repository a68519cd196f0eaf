# Real programs for the system tests. One whose compiler is missing is left out, and the tests
# that need it are skipped. Every kernel here but DPC++'s follows opencl_client.cpp's convention.
add_custom_target(test_programs)

if(TARGET opencl_session)
  add_executable(opencl_client opencl_client.cpp)
  target_link_libraries(opencl_client PRIVATE opencl_session Threads::Threads)
  add_dependencies(test_programs opencl_client opencl_example)
endif()

find_program(SYCLCACHE_SPIR_CLANG clang-15)
find_program(SYCLCACHE_LLVM_SPIRV llvm-spirv-15)
if(SYCLCACHE_SPIR_CLANG AND SYCLCACHE_LLVM_SPIRV)
  foreach(name IN ITEMS add_seven add_constant)
    add_custom_command(OUTPUT ${name}.spv DEPENDS ${name}.cl VERBATIM
      COMMAND ${SYCLCACHE_SPIR_CLANG} -c -target spir64 -emit-llvm -cl-std=CL2.0
              ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cl -o ${name}.bc
      COMMAND ${SYCLCACHE_LLVM_SPIRV} ${name}.bc -o ${name}.spv)
    target_sources(test_programs PRIVATE ${name}.spv)
  endforeach()
endif()

# syclcache_add_sycl_program(NAME [FLAG...]) compiles sycl/NAME.cpp with DPC++.
function(syclcache_add_sycl_program name)
  set(dpcpp ${SYCLCACHE_RIG_DIR}/dpcpp)
  if(EXISTS ${dpcpp}/.complete)
    add_custom_command(OUTPUT ${name} DEPENDS sycl/${name}.cpp VERBATIM
      COMMAND ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${dpcpp}/lib
              --modify PATH=path_list_prepend:${dpcpp}/bin
              ${dpcpp}/bin/icpx -fsycl -std=c++20 -O2 -Wall -Wextra ${ARGN}
              ${CMAKE_CURRENT_SOURCE_DIR}/sycl/${name}.cpp -o ${name})
    target_sources(test_programs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name})
  endif()
endfunction()

syclcache_add_sycl_program(many_kernels -fsycl-device-code-split=per_kernel)
