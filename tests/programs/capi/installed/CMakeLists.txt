# Somebody else's project, with one source file in C or in C++, which uses the installed package.
cmake_minimum_required(VERSION 3.16)
project(user LANGUAGES ${language})

find_package(syclcache ${wanted_version} REQUIRED)
add_executable(user ${source})
target_link_libraries(user PRIVATE syclcache::syclcache ${libraries})
