target_sources(syclcache_transfer PRIVATE
  address.cpp client.cpp credentials.cpp folder_remote.cpp groups.cpp http.cpp listing.cpp
  movement.cpp pull.cpp push.cpp remote.cpp s3_remote.cpp signature.cpp survey.cpp web_remote.cpp
  xml_reader.cpp)
target_link_libraries(syclcache_transfer PRIVATE EXPAT::EXPAT OpenSSL::Crypto)
