# Each folder of src/ is a layer that includes only the ones above it in this list.
foreach(layer IN ITEMS os config key store image runtime backend hook api admin precompile doctor transfer)
  if(SYCLCACHE_BUILD_TOOLS OR NOT layer MATCHES "^(hook|admin|precompile|doctor|transfer)$")
    add_subdirectory(src/${layer})
  endif()
endforeach()
