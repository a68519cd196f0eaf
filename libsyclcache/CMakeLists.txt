# Each folder of src/ is a layer that includes only the ones above it in this list.
foreach(layer IN ITEMS os config key store image runtime backend hook api admin precompile)
  add_subdirectory(src/${layer})
endforeach()
