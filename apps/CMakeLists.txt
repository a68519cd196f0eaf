add_subdirectory(syclcache)
add_subdirectory(example)
