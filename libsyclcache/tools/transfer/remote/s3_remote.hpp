#pragma once

#include "transfer/remote/remote.hpp"

namespace syclcache::transfer {

/// Where requests for a bucket go.
struct BucketLocation {
  /// Its path is that of the bucket.
  Address endpoint;
  std::string region;
};

/// From the variables alone: nothing is asked of the network. Throws InvalidValue.
BucketLocation locate_bucket(const std::string& bucket, const os::Environment& environment);

std::unique_ptr<Remote> open_s3_remote(const Address& address, const os::Environment& environment,
                                       const Patience& patience);

} // namespace syclcache::transfer
