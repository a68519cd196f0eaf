add_executable(loaders_client client.cpp)
target_link_libraries(loaders_client PRIVATE syclcache_dep_opencl Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(loaders_client PRIVATE -O0)

# Like a Python wheel's module, it finds the loader beside itself.
add_library(wheel_module MODULE wheel_module.cpp)
target_link_libraries(wheel_module PRIVATE syclcache_dep_opencl ${SYCLCACHE_OPENCL_LIBRARY})
set_target_properties(wheel_module PROPERTIES BUILD_RPATH $ORIGIN)
add_dependencies(test_programs loaders_client wheel_module)

add_executable(waiting_host waiting_host.cpp)
target_link_libraries(waiting_host PRIVATE syclcache_dep_opencl syclcache_dep_level_zero
  ${SYCLCACHE_OPENCL_LIBRARY} ze_loader ${CMAKE_DL_LIBS})
set_target_properties(waiting_host PROPERTIES ENABLE_EXPORTS ON)
add_library(waiting_plugin MODULE waiting_plugin.cpp)
target_link_libraries(waiting_plugin PRIVATE Threads::Threads)
add_dependencies(test_programs waiting_host waiting_plugin)
