# Somebody else's project, which builds the library as a part of itself. Its top knows only C.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES C)

include(FetchContent)
FetchContent_Declare(syclcache GIT_REPOSITORY ${repository} GIT_TAG main)
FetchContent_MakeAvailable(syclcache)

add_executable(user_c own_compiler.c)
target_link_libraries(user_c PRIVATE syclcache::syclcache)
add_subdirectory(in_cpp)

foreach(variable IN ITEMS BUILD_TESTING CMAKE_BUILD_TYPE CMAKE_C_FLAGS CMAKE_CXX_FLAGS
                          CMAKE_CXX_STANDARD CMAKE_EXPORT_COMPILE_COMMANDS)
  if(NOT "${${variable}}" STREQUAL "")
    message(FATAL_ERROR "syclcache has set our ${variable} to ${${variable}}")
  endif()
endforeach()
