syclcache_add_layer(precompile
  EXCEPT ^native/helper/
  USES admin config image intel key os source cache store
  LIBRARIES Threads::Threads syclcache_dep_spirv syclcache_dep_zstd)

# The only one of our programs that loads drivers. Like a hook, it must not bring a shared C++
# runtime that is older than theirs.
file(GLOB helper_sources CONFIGURE_DEPENDS native/helper/*.cpp)
add_executable(syclcache_driver_helper ${helper_sources})
target_link_libraries(syclcache_driver_helper PRIVATE
  syclcache_backend syclcache_precompile syclcache_dep_spirv)
set_target_properties(syclcache_driver_helper PROPERTIES
  OUTPUT_NAME syclcache-driver-helper RUNTIME_OUTPUT_DIRECTORY ${SYCLCACHE_HOOK_OUTPUT_DIR})
syclcache_link_cxx_runtime_statically(syclcache_driver_helper)
install(TARGETS syclcache_driver_helper RUNTIME DESTINATION ${SYCLCACHE_HOOK_INSTALL_DIR})
