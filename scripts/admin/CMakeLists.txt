# Scripts, timers and a module file for administrators. Installing them turns nothing on.

# They find the command beside themselves, in the build tree too.
foreach(script IN ITEMS syclcache-nightly syclcache-refill syclcache-sweep)
  configure_file(${script} ${SYCLCACHE_BIN_OUTPUT_DIR}/${script} COPYONLY)
  install(PROGRAMS ${script} TYPE BIN)
endforeach()

set(preload "")
if(TARGET syclcache_level_zero_preload)
  set(preload $<TARGET_FILE_NAME:syclcache_level_zero_preload>)
endif()
install(SCRIPT install_template.cmake)

# Installs TEMPLATE.in as FOLDER/NAME, with the paths of that installation in it.
function(syclcache_install_template template folder name)
  install(CODE "syclcache_fill_and_install([[${CMAKE_CURRENT_SOURCE_DIR}/${template}.in]]
    [[${folder}]] [[${name}]] [[${CMAKE_CURRENT_BINARY_DIR}]]
    [[${CMAKE_INSTALL_BINDIR}]] [[${SYCLCACHE_HOOK_INSTALL_DIR}]] [[${preload}]])")
endfunction()

# systemd does not look in lib64. For users it looks in share, also in ~/.local.
set(units_of_system lib/systemd/system)
set(units_of_user ${CMAKE_INSTALL_DATADIR}/systemd/user)
foreach(unit IN ITEMS system/syclcache-sweep system/syclcache-nightly@ user/syclcache-nightly
                      user/syclcache-refill)
  cmake_path(GET unit PARENT_PATH scope)
  cmake_path(GET unit FILENAME name)
  syclcache_install_template(${unit}.service ${units_of_${scope}} ${name}.service)
  install(FILES ${unit}.timer DESTINATION ${units_of_${scope}})
endforeach()
install(FILES user/syclcache-refill.path DESTINATION ${units_of_user})

set(data ${CMAKE_INSTALL_DATADIR}/syclcache)
syclcache_install_template(system/crontab ${data}/cron system)
syclcache_install_template(user/crontab ${data}/cron user)
syclcache_install_template(modulefile ${data}/modulefiles/syclcache ${PROJECT_VERSION})
