# The verbs use the same names for their own functions.
set(CMAKE_UNITY_BUILD OFF)

add_subdirectory(syclcache)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(example)
endif()
