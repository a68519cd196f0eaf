# scripts/benchmark-programs runs these.
add_executable(benchmark_real_programs table.cpp)
target_link_libraries(benchmark_real_programs PRIVATE syclcache_test_support)
add_dependencies(test_programs benchmark_real_programs)

find_library(SYCLCACHE_ONEDNN dnnl)
if(SYCLCACHE_ONEDNN)
  add_executable(onednn_primitives onednn_primitives.cpp)
  target_link_libraries(onednn_primitives PRIVATE ${SYCLCACHE_ONEDNN})
  add_dependencies(benchmark_real_programs onednn_primitives)
endif()

# Only the whole table needs these.
add_custom_target(real_program_clients)
add_executable(openvino_model openvino_model.c)
target_link_libraries(openvino_model PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(real_program_clients openvino_model)
set(source ${PROJECT_SOURCE_DIR}/tests/programs/sycl/library_kernels.cpp)
syclcache_run_dpcpp(library_kernels ARGUMENTS -std=c++20 -O2 -Wall -Wextra ${source}
  DEPENDS ${source} TARGET real_program_clients)
