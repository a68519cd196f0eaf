# `cpack` in the build folder makes one .deb of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/arrange.cmake)
# Whatever the packager's umask is.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_PACKAGE_CONTACT "The syclcache project" CACHE STRING
    "The package's maintainer, as in: Name <address>")
set(CPACK_PACKAGE_DESCRIPTION
  "syclcache compiles each GPU kernel once, for all runs and all processes, or
ahead of time with no GPU at hand. It works with unmodified programs, and also
lists, verifies and prunes the caches of DPC++ and of Intel's GPU driver.

This has the command, its hooks, the library with its headers, and timers and a
module file for administrators. Installing it turns nothing on.

Licence: Apache-2.0 WITH LLVM-exception")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# CPack could write this too, but would warn of each hook, since those have no soname.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/debian/shlibs
     CONTENT "libsyclcache ${PROJECT_VERSION_MAJOR} syclcache (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${CMAKE_CURRENT_LIST_DIR}/triggers ${PROJECT_BINARY_DIR}/debian/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# dpkg-shlibdeps cannot see the loaders, which are opened at run time, nor ocloc, which Debian 12
# has in the driver's package.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-libopencl1, libze1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "intel-ocloc | intel-opencl-icd, bash-completion, environment-modules | lmod")

include(CPack)
