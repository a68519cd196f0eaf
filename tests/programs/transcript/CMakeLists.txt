function(syclcache_add_transcript name)
  add_executable(${name}
    launches.cpp main.cpp report.cpp scenarios.cpp second_tries.cpp steps.cpp)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
  target_link_libraries(${name} PRIVATE opencl_session Threads::Threads)
  target_compile_definitions(${name} PRIVATE
    CL_ENABLE_BETA_EXTENSIONS CL_USE_DEPRECATED_OPENCL_2_2_APIS)
  target_compile_options(${name} PRIVATE -O0 ${ARGN})
  target_link_options(${name} PRIVATE ${ARGN})
  add_dependencies(test_programs ${name})
endfunction()

syclcache_add_transcript(opencl_transcript)
if(NOT SYCLCACHE_SANITIZE)
  syclcache_add_transcript(opencl_transcript_asan -fsanitize=address)
  # The same sources need not be linted twice.
  set_target_properties(opencl_transcript_asan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
