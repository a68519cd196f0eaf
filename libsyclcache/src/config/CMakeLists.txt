syclcache_add_layer(config
  SOURCES config_file.cpp foreign_homes.cpp load.cpp settings.cpp units.cpp
  USES os
  LIBRARIES syclcache_dep_toml)
