#pragma once

#include "transfer/remote/remote.hpp"

// This is the remote for a bucket on Amazon S3 or on a server that speaks its protocol.
namespace syclcache::transfer {

/// BucketLocation says where the requests for a bucket go.
struct BucketLocation {
  /// The server, with the bucket's path on it.
  Address endpoint;
  std::string region;
};

/// Locates a bucket by the AWS variables alone, without asking the network. Throws InvalidValue.
BucketLocation locate_bucket(const std::string& bucket, const os::Environment& environment);

/// Returns a URL's query in the form that a signature covers: escaped, and sorted by name.
std::string canonical_query(const Fields& parameters);

/// Opens the bucket and prefix that the address names. Throws InvalidValue.
std::unique_ptr<Remote> open_s3_remote(const Address& address, const os::Environment& environment,
                                       const RequestLimits& limits);

} // namespace syclcache::transfer
