syclcache_add_layer(helper
  EXCEPT ^main.cpp
  USES backend config key os cache worker ahead)

# The only one of our programs that loads drivers. Like a hook, it must not bring a shared C++
# runtime that is older than theirs.
add_executable(syclcache_driver_helper main.cpp)
target_link_libraries(syclcache_driver_helper PRIVATE syclcache_helper)
target_link_options(syclcache_driver_helper PRIVATE LINKER:--export-dynamic-symbol=dlclose)
set_target_properties(syclcache_driver_helper PROPERTIES
  OUTPUT_NAME syclcache-driver-helper RUNTIME_OUTPUT_DIRECTORY ${SYCLCACHE_HOOK_OUTPUT_DIR})
syclcache_link_cxx_runtime_statically(syclcache_driver_helper)
install(TARGETS syclcache_driver_helper RUNTIME DESTINATION ${SYCLCACHE_HOOK_INSTALL_DIR})
