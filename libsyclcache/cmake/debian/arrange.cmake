# CPack runs this on the installed files before it packs them, to follow Debian's conventions.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(share "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share")

file(GLOB pages "${share}/man/man?/*.[1-8]")
if(pages)
  execute_process(COMMAND gzip --best --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()

set(documents "${share}/doc/syclcache")
configure_file(${CMAKE_CURRENT_LIST_DIR}/copyright "${documents}/copyright"
               COPYONLY NO_SOURCE_PERMISSIONS)
# The licences of what is linked in ask that their notices go with it. `copyright` lists the packages.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/copyright rows REGEX "^    .*  +[a-z][^ ]*  +[A-Z]")
foreach(row IN LISTS rows)
  string(REGEX REPLACE ".*  ([a-z][^ ]*)  .*" "\\1" package "${row}")
  configure_file(/usr/share/doc/${package}/copyright "${documents}/linked-in/${package}" COPYONLY)
endforeach()

# Debian's zsh looks for site-functions only in /usr/local.
if(CPACK_PACKAGING_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS "${share}/zsh/site-functions")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
endif()
