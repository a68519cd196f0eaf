# Somebody else's project, which builds the library as a part of itself. Its top knows only C.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES C)

set(our_settings BUILD_TESTING CMAKE_BUILD_TYPE CMAKE_C_FLAGS CMAKE_CXX_FLAGS CMAKE_CXX_STANDARD
                 CMAKE_EXPORT_COMPILE_COMMANDS)
foreach(name IN LISTS our_settings)
  set(${name}_before "${${name}}")
endforeach()

# Only to save time.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

include(FetchContent)
FetchContent_Declare(syclcache GIT_REPOSITORY ${repository} GIT_TAG main)
FetchContent_MakeAvailable(syclcache)

foreach(name IN LISTS our_settings)
  if(NOT "${${name}}" STREQUAL "${${name}_before}")
    message(FATAL_ERROR "syclcache has changed our ${name} to ${${name}}")
  endif()
endforeach()

add_executable(user_c own_compiler.c)
target_link_libraries(user_c PRIVATE syclcache::syclcache)
add_subdirectory(in_cpp)
