# A folder includes only itself and those before it, which scripts/lint checks:
# cli output launch options transfers completion verbs

# In the order of `syclcache --help`. Each is a function `Verb NAME_verb()` in verbs/.
set(verbs
  run
  env
  list
  show
  verify
  prune
  clear
  limit
  stats
  explain
  doctor
  config
  precompile
  export
  import
  push
  pull
  inspect
  targets
  devices
  completions
)

# All that `syclcache` and syclcache-transfer share; see launch/transfer_program.hpp.
file(GLOB shared_sources CONFIGURE_DEPENDS
     main.cpp cli/*.cpp launch/*.cpp options/*.cpp output/*.cpp verbs/*.cpp)
add_library(syclcache_verbs OBJECT ${shared_sources})
# Each has a heavy library to itself.
set_source_files_properties(cli/option_parser.cpp output/json_writer.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(syclcache_verbs PUBLIC
  syclcache_admin syclcache_cache
  syclcache_doctor syclcache_precompile
  syclcache_dep_cli11 syclcache_dep_json Threads::Threads)

set(verb_declarations "")
set(verb_calls "")
foreach(verb IN LISTS verbs)
  string(APPEND verb_declarations "Verb ${verb}_verb();\n")
  string(APPEND verb_calls "${verb}_verb(), ")
endforeach()
configure_file(verbs/verbs.cpp.in verbs.cpp @ONLY)
target_sources(syclcache_verbs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/verbs.cpp)

target_include_directories(syclcache_verbs PUBLIC .)
target_compile_definitions(syclcache_verbs PRIVATE
  SYCLCACHE_VERSION="${PROJECT_VERSION}" SYCLCACHE_HOOKS_FROM_BIN="${SYCLCACHE_HOOKS_FROM_BIN}")

add_subdirectory(transfers)
add_executable(syclcache_cli transfers/delegation.cpp)
target_link_libraries(syclcache_cli PRIVATE syclcache_verbs)
add_dependencies(syclcache_cli syclcache_driver_helper syclcache_transfer_program)
set_target_properties(syclcache_cli PROPERTIES
  OUTPUT_NAME syclcache RUNTIME_OUTPUT_DIRECTORY ${SYCLCACHE_BIN_OUTPUT_DIR})
syclcache_link_cxx_runtime_statically(syclcache_cli)
install(TARGETS syclcache_cli)
include(completion/Completions.cmake)
