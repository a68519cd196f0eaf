#include "transfer/remote/remote.hpp"
#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "transfer/remote/address.hpp"
#include "transfer/remote/listing.hpp"
#include "transfer/remote/s3_remote.hpp"

// Nothing here makes a request.
namespace syclcache::test {
namespace {

using namespace transfer;

/// Feeds the text a byte at a time.
template <class Reader>
std::vector<std::string> names_in(std::string_view text) {
  std::vector<std::string> names;
  const NameVisitor visit = [&names](const RemoteName& found) {
    names.push_back(concat(found.name, ' ', found.size, ' ',
                           found.modified.time_since_epoch() / std::chrono::seconds(1)));
  };
  Reader reader(visit);
  reader.receiver().begin();
  for (const char& byte : text) {
    reader.receiver().take({&byte, 1});
  }
  reader.finish();
  return names;
}

template <class Identity>
std::string group_for(const Identity& identity) {
  return group_of(decode_fields(make_key({}, identity).encoded()));
}

} // namespace

TEST_CASE("a folder is named by its path or its URL, and a doubtful word is no folder") {
  for (const char* text :
       {"/a b", "/a b/", "~/a b", "file:///a%20b", "FILE://localhost/a b", "file:/a b"}) {
    CHECK(parse_remote(text, {{"HOME", "/"}}).shown().ends_with("/a b/"));
  }
  CHECK(parse_remote("file:///a%20b", {}).shown() == "/a b/");
  CHECK(parse_remote("s3://bucket/k", {}).scheme == "s3");
  for (const char* text :
       {"", "bucket", "host:/k", "me:hush@host/k", "me:hush/x@host/k", "ftp://me:hush@host/k",
        "https:/me:hush@host", "file://me:hush@host/k", "/a/https://me:hush@host"}) {
    CHECK_THROWS_WITH(parse_remote(text, {}), contains("the URL") && !contains("hush"));
  }
}

TEST_CASE("a query is written as it will be signed") {
  CHECK(canonical_query({{"b", "x/y z+="}, {"a", "~"}}) == "a=~&b=x%2Fy%20z%2B%3D");
  CHECK(canonical_query({{"prefix", ""}, {"max-keys", "2"}}) == "max-keys=2&prefix=");
}

TEST_CASE("a page's token is passed over only if it has a plus that libcurl cannot sign") {
  const auto next_page = [](std::string_view token, bool allows_plus) {
    const NameVisitor ignore = [](const RemoteName&) {};
    BucketPageReader reader(ignore);
    reader.receiver().begin();
    reader.receiver().take(
        concat("<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>", token,
               "</NextContinuationToken><Contents><Key>p/b</Key></Contents><CommonPrefixes>"
               "<Prefix>p/a/</Prefix></CommonPrefixes></ListBucketResult>"));
    reader.finish();
    return canonical_query({reader.next_page(allows_plus).value()});
  };
  CHECK(next_page("x+y", true) == "continuation-token=x%2By");
  CHECK(next_page("x/y", false) == "continuation-token=x%2Fy");
  CHECK(next_page("x+y", false) == "start-after=p%2Fb");
}

TEST_CASE("a bucket's address follows from the variables") {
  const auto url_of = [](const std::string& bucket, const os::Environment& environment) {
    return locate_bucket(bucket, environment).endpoint.shown();
  };
  CHECK(url_of("b", {}) == "https://b.s3.us-east-1.amazonaws.com/");
  CHECK(url_of("b.c", {{"AWS_DEFAULT_REGION", "eu-west-1"}}) ==
        "https://s3.eu-west-1.amazonaws.com/b.c/");
  CHECK(url_of("b", {{"AWS_DEFAULT_REGION", "eu-west-1"}, {"AWS_REGION", "cn-north-1"}}) ==
        "https://b.s3.cn-north-1.amazonaws.com.cn/");
  CHECK(url_of("b", {{"AWS_ENDPOINT_URL", "http://general"},
                     {"AWS_ENDPOINT_URL_S3", "http://[::1]:9000/s3/"}}) ==
        "http://[::1]:9000/s3/b/");
  CHECK_THROWS_AS(url_of("b", {{"AWS_REGION", "a.example/"}}), InvalidValue);
  CHECK_THROWS_WITH(url_of("b", {{"AWS_ENDPOINT_URL", "host:9000"}}), contains("AWS_ENDPOINT_URL"));
}

TEST_CASE("a URL that is refused is not repeated") {
  CHECK(parse_address("HTTPS://me:hush@host:8443//a%20b").shown() == "https://host:8443/a%20b/");
  for (const char* url :
       {"hush", "ftp://hush@host", "s3://id:hush@bucket", "s3://id:a/hush@bucket", "s3:///hush",
        "s3://b/../hush", "https://host/?token=hush", "https://me:12/hush@host",
        "https://me:hush#@host", "https://hush host"}) {
    CAPTURE(url);
    CHECK_THROWS_WITH(parse_address(url), contains("the URL") && !contains("hush"));
  }
}

TEST_CASE("incomplete credentials are refused rather than left out") {
  CHECK_THROWS_AS(aws_credentials({{"AWS_ACCESS_KEY_ID", "id"}}), InvalidValue);
  CHECK_THROWS_WITH(aws_credentials({{"AWS_PROFILE", "site"}}),
                    contains("AWS_SHARED_CREDENTIALS_FILE"));
  CHECK_THROWS_AS(web_credentials({}, {{"SYCLCACHE_HTTP_USER", "me"}}), InvalidValue);
  CHECK_THROWS_WITH(web_credentials({}, {{"SYCLCACHE_HTTP_TOKEN", "hush\nmore"}}),
                    contains("line break") && !contains("hush"));
  CHECK(web_credentials({}, {{"SYCLCACHE_HTTP_TOKEN", "text\n"}}).token == "text");
}

TEST_CASE("a credentials file may come from an editor on Windows") {
  const Scratch scratch;
  const std::string mark = "\xef\xbb\xbf";
  const std::string web = scratch.write("web", mark + "user = me\r\npassword = a=b\r\n");
  const WebCredentials found = web_credentials({}, {{"SYCLCACHE_HTTP_CREDENTIALS_FILE", web}});
  CHECK(found.user == "me");
  CHECK(found.password == "a=b");
  const std::string aws = scratch.write(
      "aws", mark + "[default]\r\naws_access_key_id=id\r\naws_secret_access_key=secret");
  CHECK(aws_credentials({{"AWS_SHARED_CREDENTIALS_FILE", aws}}).key_id == "id");
}

TEST_CASE("listings are read in any pieces, and refused if they are something else") {
  using Names = std::vector<std::string>;
  CHECK(names_in<BucketPageReader>(
            "<ListBucketResult><Prefix>p/</Prefix><Contents><Key>p/a&amp;b</Key><Size>5</Size>"
            "<LastModified>1970-01-02T00:00:01.000Z</LastModified></Contents><CommonPrefixes>"
            "<Prefix>p/c/</Prefix></CommonPrefixes></ListBucketResult>") ==
        Names{"a&b 5 86401", "c 0 0"});
  CHECK(names_in<PropertiesReader>(
            "<x:multistatus xmlns:x='DAV:'><x:response><x:href>/p/a%2Db</x:href><x:prop>"
            "<x:getlastmodified>Thu, 01 Jan 1970 00:01:00 GMT</x:getlastmodified>"
            "<x:getcontentlength>7</x:getcontentlength></x:prop></x:response></x:multistatus>") ==
        Names{"a-b 7 60"});

  for (const std::string& text :
       {std::string(), std::string("<html>Log in</html>"), std::string("<ListBucketResult>"),
        std::string("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"),
        std::string("<!DOCTYPE a []><ListBucketResult/>"),
        concat("<ListBucketResult>", std::string(1'100'000, 'a'), "</ListBucketResult>")}) {
    CHECK_THROWS_AS(names_in<BucketPageReader>(text), FormatError);
  }
}

TEST_CASE("the folders on a server keep their names, and say whom they serve") {
  const std::string precompiled = group_for(TargetIdentity{Api::LevelZero, "intel_gpu_pvc", "any"});
  CHECK(precompiled == "target-level_zero-intel_gpu_pvc-any");
  DeviceIdentity device{.name = "Max", .id = "0x0bd5", .architecture = "12.60.7"};
  const std::string built = group_for(device);
  CHECK(built.starts_with("device-opencl-12.60.7-0x0bd5-"));
  device.settings = {{"IGC_Setting", "1"}};
  CHECK(group_for(device) == built);
  device.compiler = "newer";
  CHECK(group_for(device) != built);

  GroupChoice choice;
  for (const char* name : {"..", "v1", "target-opencl-..-any", "device-opencl-none-none-12"}) {
    CHECK_FALSE(choice.wants(name));
  }
  choice.add_target(parse_target("dg1"));
  CHECK_FALSE((choice.wants(precompiled) || choice.wants(built)));
  choice.add_target(parse_target("pvc"));
  CHECK((choice.wants(precompiled) && choice.wants(built)));
}

} // namespace syclcache::test
