# CPack runs this on the installed files before it packs them, to follow Debian's conventions.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(share "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share")

file(GLOB pages "${share}/man/man?/*.[1-8]")
if(pages)
  execute_process(COMMAND gzip --best --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()

# Debian's zsh looks for site-functions only in /usr/local.
if(CPACK_PACKAGING_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS "${share}/zsh/site-functions")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
endif()
