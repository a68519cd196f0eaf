# Runs while installing, since only then is the prefix known: `cmake --install --prefix` and CPack
# both change it.
cmake_policy(VERSION 3.25)

function(syclcache_fill_and_install template folder name work_folder bindir hookdir preload)
  # The prefix may be relative, and is empty for the root folder.
  set(prefix "${CMAKE_INSTALL_PREFIX}/")
  cmake_path(ABSOLUTE_PATH prefix NORMALIZE)
  foreach(path IN ITEMS folder bindir hookdir)
    cmake_path(ABSOLUTE_PATH ${path} BASE_DIRECTORY "${prefix}" NORMALIZE)
  endforeach()

  string(REGEX REPLACE [=[([\"])]=] [[\\\1]] unit_bindir "${bindir}")
  string(REPLACE "%" "%%" unit_bindir "${unit_bindir}")
  # cron takes the backslash away before the shell sees the line.
  string(REPLACE "'" [['\'']] cron_bindir "${bindir}")
  string(REPLACE "%" [[\%]] cron_bindir "${cron_bindir}")
  foreach(path IN ITEMS bindir hookdir)
    string(REGEX REPLACE [=[([][\"$])]=] [[\\\1]] tcl_${path} "${${path}}")
  endforeach()

  # Several installations may be made from one build at once.
  string(MD5 unique "$ENV{DESTDIR}${folder}/${name}")
  configure_file("${template}" "${work_folder}/${unique}" @ONLY)
  file(INSTALL "${work_folder}/${unique}" DESTINATION "${folder}" RENAME "${name}"
       PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  file(REMOVE "${work_folder}/${unique}")
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()
