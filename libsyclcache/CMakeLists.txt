# Each folder is a layer, and includes only the layers before it. scripts/lint reads these lists.

# The guests, which run inside other people's processes.
set(guests os config key store image intel source cache backend library hook)
# The tools, which run only in processes of our own.
set(tools admin worker precompile ahead helper doctor transfer)

if(NOT SYCLCACHE_BUILD_TOOLS)
  list(REMOVE_ITEM guests hook)
  set(tools "")
endif()
foreach(layer IN LISTS guests)
  add_subdirectory(src/${layer})
endforeach()
syclcache_end_of_guests()
foreach(layer IN LISTS tools)
  add_subdirectory(tools/${layer})
endforeach()
