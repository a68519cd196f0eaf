# Users of the linked library. installed/ and fetched/ are projects of their own, which the tests
# copy out of the checkout.
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)

function(add_library_user name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE syclcache::syclcache ${ARGN})
  add_dependencies(test_programs ${name})
endfunction()

add_library_user(own_compiler_c own_compiler.c)
add_library_user(own_compiler_cpp own_compiler.cpp)
add_library_user(misuse misuse.c Threads::Threads)
if(SYCLCACHE_OPENCL_LIBRARY)
  add_library_user(tour tour.c syclcache_dep_opencl ${SYCLCACHE_OPENCL_LIBRARY})
endif()

foreach(example IN ITEMS library_opencl library_level_zero)
  if(TARGET ${example})
    add_dependencies(test_programs ${example})
  endif()
endforeach()
