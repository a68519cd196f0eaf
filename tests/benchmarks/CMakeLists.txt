# scripts/benchmark-library runs this. It replaces malloc, as the sanitizers do.
if(TARGET opencl_session AND NOT SYCLCACHE_SANITIZE)
  add_executable(benchmark_lookup lookup.cpp allocations.c)
  target_link_libraries(benchmark_lookup PRIVATE
    syclcache::syclcache syclcache_dep_opencl ${SYCLCACHE_OPENCL_LIBRARY})
  add_dependencies(test_programs benchmark_lookup)
endif()

add_library(benchmark_samples STATIC sample_entries.cpp)
target_include_directories(benchmark_samples PUBLIC .)
target_link_libraries(benchmark_samples PUBLIC syclcache_store)

# scripts/benchmark-transfer runs this.
add_executable(benchmark_entries entries.cpp)
target_link_libraries(benchmark_entries PRIVATE benchmark_samples)
add_dependencies(test_programs benchmark_entries)

# scripts/benchmark runs this. No test that does so is run under sanitizers.
if(SYCLCACHE_SANITIZE)
  return()
endif()
add_subdirectory(real)
file(GLOB comparison_sources CONFIGURE_DEPENDS comparison/*.cpp)
add_executable(benchmark_comparison ${comparison_sources})
set_target_properties(benchmark_comparison PROPERTIES UNITY_BUILD ${SYCLCACHE_UNITY_BUILD})
target_link_libraries(benchmark_comparison PRIVATE syclcache_test_support benchmark_samples)
add_dependencies(test_programs benchmark_comparison)
if(TARGET test_layer)
  foreach(place IN ITEMS above below)
    add_library(stopwatch_${place} MODULE stopwatch_layer.cpp)
    target_compile_definitions(stopwatch_${place} PRIVATE PLACE="${place}")
    target_include_directories(stopwatch_${place} PRIVATE ..)
    target_link_libraries(stopwatch_${place} PRIVATE test_layer)
    add_dependencies(benchmark_comparison stopwatch_${place})
  endforeach()
endif()
