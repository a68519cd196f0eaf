enable_language(CXX)
add_executable(user_cpp ../own_compiler.cpp)
target_link_libraries(user_cpp PRIVATE syclcache::syclcache)
