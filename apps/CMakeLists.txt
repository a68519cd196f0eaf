add_subdirectory(syclcache)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(example)
endif()
