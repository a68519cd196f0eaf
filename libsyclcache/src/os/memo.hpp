#pragma once

#include <atomic>

namespace syclcache::os {

/// Remembers a few values for the life of the process. It takes no lock and has no destructor, so
/// it works in a forked child and during exit. Threads that race may each compute a value.
template <class Name, class Value>
class Memo {
public:
  template <class Compute>
  const Value& get(const Name& name, const Compute& compute) {
    for (const Node* node = first_.load(); node != nullptr; node = node->next) {
      if (node->name == name) {
        return node->value;
      }
    }
    auto* node = new Node{name, compute(), first_.load()};
    while (!first_.compare_exchange_weak(node->next, node)) {
    }
    return node->value;
  }

private:
  struct Node {
    Name name;
    Value value;
    const Node* next;
  };
  std::atomic<const Node*> first_ = nullptr;
};

} // namespace syclcache::os
