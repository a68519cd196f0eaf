# Images that are built in parts, and a program for each API that makes every call on them.
if(NOT SYCLCACHE_SPIR_CLANG OR NOT SYCLCACHE_LLVM_SPIRV OR NOT TARGET opencl_session
   OR NOT SYCLCACHE_ZE_LOADER)
  return()
endif()

add_custom_target(parts_images)
function(add_parts_image name source)
  add_custom_command(OUTPUT ${name}.spv DEPENDS ${source} VERBATIM
    COMMAND ${SYCLCACHE_SPIR_CLANG} -c -target spir64 -emit-llvm -cl-std=CL2.0 ${ARGN}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.bc
    COMMAND ${SYCLCACHE_LLVM_SPIRV} ${name}.bc -o ${name}.spv)
  target_sources(parts_images PRIVATE ${name}.spv)
endfunction()
add_parts_image(plain kernels.cl)
add_parts_image(table kernels.cl -DTABLE)
add_parts_image(importing kernels.cl -DIMPORT)
add_parts_image(broken kernels.cl -DBROKEN)
add_parts_image(library library.cl)

add_executable(parts_opencl opencl.cpp)
target_link_libraries(parts_opencl PRIVATE opencl_session Threads::Threads)
add_executable(parts_level_zero level_zero.cpp)
add_library(parts_plugin MODULE level_zero.cpp)
foreach(target parts_level_zero parts_plugin)
  target_link_libraries(${target} PRIVATE
    syclcache_dep_level_zero ${SYCLCACHE_ZE_LOADER} Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE -O0)
endforeach()
target_compile_definitions(parts_plugin PRIVATE IS_PLUGIN)
add_library(dlmopen_user MODULE dlmopen_user.cpp)
target_link_libraries(dlmopen_user PRIVATE ${CMAKE_DL_LIBS})
add_library(newer_driver MODULE newer_driver.cpp)
target_link_libraries(newer_driver PRIVATE syclcache_dep_level_zero ${CMAKE_DL_LIBS})
target_compile_options(parts_opencl PRIVATE -O0)
add_dependencies(test_programs dlmopen_user newer_driver parts_images parts_opencl parts_level_zero
                 parts_plugin)
