# Installs the library with its headers, a CMake package and a pkg-config file. Both of those find
# the rest from their own place, so an installation can be moved.
include(CMakePackageConfigHelpers)

set(development COMPONENT syclcache_development)
install(TARGETS syclcache EXPORT syclcache
        LIBRARY COMPONENT syclcache_library NAMELINK_COMPONENT syclcache_development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/libsyclcache/include/syclcache TYPE INCLUDE ${development})

# The library's dependencies are all private, so the package looks for no other.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/syclcache)
set(version_file ${CMAKE_CURRENT_BINARY_DIR}/syclcacheConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
install(EXPORT syclcache NAMESPACE syclcache:: FILE syclcacheTargets.cmake
        DESTINATION ${package_dir} ${development})
install(FILES ${CMAKE_CURRENT_LIST_DIR}/syclcacheConfig.cmake ${version_file}
        DESTINATION ${package_dir} ${development})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
           BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_prefix)
foreach(dir IN ITEMS LIBDIR INCLUDEDIR)
  # A folder that was given as an absolute path replaces the prefix.
  set(pc_${dir} "\${prefix}")
  cmake_path(APPEND pc_${dir} ${CMAKE_INSTALL_${dir}})
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/syclcache.pc.in syclcache.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/syclcache.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${development})
