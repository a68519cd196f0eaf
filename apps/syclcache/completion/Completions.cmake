# Has the command write its completions, and installs them where the shells look.
target_sources(syclcache_verbs PRIVATE completion/shells.cpp)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "The command cannot run here, so its completions are not installed")
  return()
endif()

set(script ${CMAKE_CURRENT_BINARY_DIR}/syclcache)
foreach(shell IN ITEMS bash zsh fish)
  add_custom_command(OUTPUT ${script}.${shell} DEPENDS syclcache_cli VERBATIM
    COMMAND syclcache_cli completions ${shell} > ${script}.${shell})
endforeach()
add_custom_target(syclcache_completions ALL DEPENDS ${script}.bash ${script}.zsh ${script}.fish)

install(FILES ${script}.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME syclcache)
install(FILES ${script}.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions
        RENAME _syclcache)
install(FILES ${script}.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
