# Only syclcache-transfer links this layer, since its libraries take 11 ms to load.
syclcache_add_layer(transfer
  USES admin config image intel key os store
  LIBRARIES CURL::libcurl EXPAT::EXPAT OpenSSL::Crypto
            LibArchive::LibArchive syclcache_dep_json Threads::Threads)
