find_program(SYCLCACHE_LOWDOWN lowdown)
set(rendered_pages "")
if(SYCLCACHE_LOWDOWN)
  file(GLOB pages CONFIGURE_DEPENDS *.[1-8].md)
  foreach(page IN LISTS pages)
    cmake_path(GET page STEM LAST_ONLY name)
    string(REGEX MATCH "[1-8]$" section ${name})
    set(rendered ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_custom_command(OUTPUT ${rendered} DEPENDS ${page} render.cmake VERBATIM
      COMMAND ${CMAKE_COMMAND} -Dlowdown=${SYCLCACHE_LOWDOWN} -Dversion=${PROJECT_VERSION}
              -Dpage=${page} -Doutput=${rendered} -P ${CMAKE_CURRENT_SOURCE_DIR}/render.cmake)
    list(APPEND rendered_pages ${rendered})
    install(FILES ${rendered} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  endforeach()
else()
  message(STATUS "lowdown was not found, so the manual pages are not rendered or installed")
endif()
add_custom_target(syclcache_manual ALL DEPENDS ${rendered_pages})

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  set(settings_page ${CMAKE_CURRENT_SOURCE_DIR}/syclcache-settings.5.md)
  add_executable(syclcache_settings_page settings_page.cpp)
  target_link_libraries(syclcache_settings_page PRIVATE syclcache_config)
  add_custom_target(update_settings_page COMMAND syclcache_settings_page --update ${settings_page}
                    VERBATIM)

  enable_testing()
  add_test(NAME "manual: the settings page agrees with the settings table"
           COMMAND syclcache_settings_page --check ${settings_page})
  find_program(SYCLCACHE_MANDOC mandoc)
  if(SYCLCACHE_MANDOC AND rendered_pages)
    add_test(NAME "manual: mandoc accepts every page"
             COMMAND ${SYCLCACHE_MANDOC} -T lint -W warning ${rendered_pages})
  endif()
  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES LABELS manual)
endif()
