# A library that is loaded into other people's processes. It exports what its map file lists and
# nothing else, and is never unloaded, since fork handlers and the host's handles refer to it.
function(syclcache_add_hook target name map)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${SYCLCACHE_HOOK_OUTPUT_DIR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map})
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map} LINKER:-z,nodelete LINKER:-z,defs)
  install(TARGETS ${target} LIBRARY DESTINATION ${SYCLCACHE_HOOK_INSTALL_DIR})
endfunction()

syclcache_add_hook(syclcache_opencl_layer syclcache-opencl-layer opencl/exports.map
  opencl/build.cpp opencl/extensions.cpp opencl/kernels.cpp opencl/layer.cpp opencl/lifetime.cpp
  opencl/link.cpp opencl/queries.cpp opencl/registry.cpp)
target_link_libraries(syclcache_opencl_layer PRIVATE syclcache_backend)
syclcache_link_cxx_runtime_statically(syclcache_opencl_layer)
