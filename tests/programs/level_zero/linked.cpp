// The client, linked to the loader. It is also built as a plug-in for plugin_host.cpp.
#include "api.hpp"

extern "C" [[gnu::visibility("default")]] int client_main(int argc, char** argv) {
#define ADDRESS(name) ::name,
  return run_client({FOR_EACH_FUNCTION(ADDRESS)}, argc, argv);
}

int main(int argc, char** argv) {
  return client_main(argc, argv);
}
