// URLs, passwords and TLS, and what each broker is left holding.
#include <set>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"
#include "brokers.h"
#include "queue/kafka/checkpoint.h"
#include "queue/url.h"

namespace patchvet::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string ErrorOf(const std::string& url) { return Queue::Open({url}).status().ToString(); }

auto NamesButKeepsTheSecret(const std::string& cause) {
  return AllOf(HasSubstr(cause), Not(HasSubstr("sesame")));
}

void ExpectRoundTrip(const std::string& url) {
  ASSERT_OK_AND_ASSIGN(const auto queue, Queue::Open({url}));
  EXPECT_THAT(queue->name(), Not(HasSubstr("sesame")));
  const std::string body(1 << 20, 'x');
  ASSERT_OK(queue->Send(Lane::kBatch, {"job", "repo", body}));
  ASSERT_OK_AND_ASSIGN(Lease lease, TakeWithin(*queue, {Lane::kBatch}));
  EXPECT_TRUE(lease.message().body == body);
  ASSERT_OK(lease.Finish());
}

TEST(QueueUrl, HasEveryPart) {
  ASSERT_OK_AND_ASSIGN(const QueueUrl url,
                       ParseQueueUrl("Kafka://me:p@ss:%2F@[::1]:9,b/?prefix=ci&a.b=c%26=d\r\n"));
  EXPECT_EQ(url.user, "me");
  EXPECT_EQ(url.password, "p@ss:/");
  EXPECT_EQ(url.parameters.at("a.b"), "c&=d");
  EXPECT_EQ(url.Name(), "kafka://[::1]:9,b/?prefix=ci");
  EXPECT_EQ(ParseQueueUrl("/a:b/50%?.db")->path, "/a:b/50%?.db");
  EXPECT_EQ(ParseQueueUrl("sqlite:///var/queue.db")->path, "/var/queue.db");
}

TEST(QueueUrl, ABadOneIsExplainedWithoutItsPassword) {
  const std::string host = fmt::format("127.0.0.1:{}", FreePorts(1)[0]);
  for (const auto& [url, cause] : std::map<std::string, std::string>{
           {"amqp://me:sesame@" + host, "must start with"},
           {"redis:/:sesame@" + host, "must be a path, or a URL"},
           {"redis://:open/sesame@" + host, "%2F"},
           {"redis://:sesame%@" + host, "hexadecimal"},
           {"redis://:sesame@", "host"},
           {"redis://:sesame@127.0.0.1:99999", "port"},
           {"redis://:sesame@" + host + "/zero", "database"},
           {"redis://" + host + "?password=sesame", "not password"},
           {"redis://:sesame@" + host + "?prefix=a%20b", "prefix"},
           {"redis://:sesame@" + host, "refused"},
           {"rediss://:sesame@" + host + "?cacert=/missing", "/missing"},
           {"kafka://" + host + "?sasl.pasword=sesame", "sasl.pasword"},
           {"kafka://" + host + "?security.protocol=sesame", "security.protocol"},
           {"kafka://me:sesame@" + host + "?partitions=0", "partitions"},
           {"kafka://me:sesame@" + host + "?config=/missing", "/missing"},
           {"", "empty"}}) {
    EXPECT_THAT(ErrorOf(url), NamesButKeepsTheSecret(cause)) << url;
  }
}

RC_GTEST_PROP(QueueUrl, AnEscapedPasswordComesBack, (const std::string& password)) {
  std::string escaped;
  for (const char c : password) escaped += fmt::format("%{:02x}", static_cast<uint8_t>(c));
  const absl::StatusOr<QueueUrl> url = ParseQueueUrl("redis://me:" + escaped + "@host/1");
  RC_ASSERT(url.ok());
  RC_ASSERT(url->password == password);
  RC_ASSERT(url->Name() == "redis://host/1?prefix=patchvet");
}

TEST(SqliteQueue, LeavesAnotherFileAlone) {
  const ScratchFolder folder;
  const Contents notes = {{"notes.txt", std::string(200, 'n')}};
  folder.Write(notes);
  EXPECT_THAT(ErrorOf(folder.path() + "/notes.txt"), HasSubstr("notes.txt"));
  EXPECT_EQ(folder.Read(), notes);
}

TEST(RedisQueue, NeedsTheRightPassword) {
  BROKER_OR_SKIP(broker, Backend::kRedis);
  const std::string host = fmt::format("127.0.0.1:{}", broker->port());
  EXPECT_THAT(ErrorOf("redis://" + host), HasSubstr("NOAUTH"));
  EXPECT_THAT(ErrorOf("redis://:sesame@" + host), NamesButKeepsTheSecret("WRONGPASS"));
  ExpectRoundTrip(fmt::format("redis://default:{}@{}", kEscapedPassword, host));
}

TEST(RedisQueue, SpeaksTlsOnlyToATrustedServer) {
  BROKER_OR_SKIP(broker, Backend::kRedis);
  const auto url = [&](std::string_view host) {
    return fmt::format("rediss://:{0}@{1}:{2}?cert={3}/cert.pem&key={3}/key.pem", kEscapedPassword,
                       host, broker->guarded_port(), broker->folder().path());
  };
  const std::string trust = "&cacert=" + broker->folder().path() + "/cert.pem";
  EXPECT_THAT(ErrorOf(url("127.0.0.1")), NamesButKeepsTheSecret("not trusted"));
  EXPECT_THAT(ErrorOf(url("localhost") + trust), NamesButKeepsTheSecret("mismatch"));
  ExpectRoundTrip(url("127.0.0.1") + trust);
}

TEST(RedisQueue, KeepsNothingOfFinishedWork) {
  BROKER_OR_SKIP(broker, Backend::kRedis);
  ASSERT_OK_AND_ASSIGN(const auto queue,
                       Queue::Open({fmt::format("redis://:{}@127.0.0.1:{}/7?prefix=tidy",
                                                kEscapedPassword, broker->port())}));
  const auto keys = [&] {
    return broker->folder().Shell(
        fmt::format("REDISCLI_AUTH={} redis-cli -p {} -n 7 KEYS '*'", kPassword, broker->port()));
  };
  ASSERT_OK(queue->Send(Lane::kBatch, {"job", "repo"}));
  ASSERT_OK(TakeWithin(*queue, {Lane::kBatch})->Fail("once"));
  EXPECT_THAT(keys(), HasSubstr("tidy:batch:of:repo"));
  ASSERT_OK(TakeWithin(*queue, {Lane::kBatch})->Finish());
  EXPECT_EQ(Trim(keys()), "");
}

// A user with these rights on all keys and, as is Redis's default, on no channel.
std::string UrlOfUser(const Broker& broker, std::string_view name, std::string_view rights) {
  broker.folder().Shell(
      fmt::format("REDISCLI_AUTH={} redis-cli -p {} ACL SETUSER {} on '>pw' '~*' resetchannels {}",
                  kPassword, broker.port(), name, rights));
  return fmt::format("redis://{0}:pw@127.0.0.1:{1}?prefix={0}", name, broker.port());
}

TEST(RedisQueue, NeedsNoChannel) {
  BROKER_OR_SKIP(broker, Backend::kRedis);
  ASSERT_OK_AND_ASSIGN(const auto queue, Queue::Open({UrlOfUser(*broker, "quiet", "+@all")}));
  ASSERT_OK(queue->Send(Lane::kBatch, {"job", "repo"}));
  ASSERT_OK(TakeWithin(*queue, {Lane::kBatch})->GiveBack());
  ASSERT_OK(TakeWithin(*queue, {Lane::kBatch})->Finish());
  EXPECT_EQ(queue->Depth(Lane::kBatch)->waiting, 0);
}

TEST(RedisQueue, RefusesAUserWhoCouldOnlyDoHalfAChange) {
  BROKER_OR_SKIP(broker, Backend::kRedis);
  EXPECT_THAT(ErrorOf(UrlOfUser(*broker, "limited", "+@all -zadd")), HasSubstr("may not run ZADD"));
}

TEST(KafkaQueue, KeepsToALimitOnMessages) {
  BROKER_OR_SKIP(broker, Backend::kKafka);
  const std::string url = broker->NewUrl();
  ASSERT_OK_AND_ASSIGN(const auto modest, Queue::Open({url + "&message.max.bytes=100000"}));
  // This one knows no limit, and finds the topics made with it.
  ASSERT_OK_AND_ASSIGN(const auto other, Queue::Open({url}));
  for (Queue* queue : {modest.get(), other.get()}) {
    EXPECT_EQ(queue->Send(Lane::kBatch, {"job", "repo", std::string(200'000, 'x')}).code(),
              absl::StatusCode::kInvalidArgument);
    EXPECT_EQ(queue->Send(Lane::kBatch, {"job", "repo", std::string(90'000, 'x')}),
              absl::OkStatus());
  }
}

TEST(KafkaQueue, SaysWhenTheLibraryCannotUseScram) {
  BROKER_OR_SKIP(broker, Backend::kKafka);
  const std::string error = ErrorOf(fmt::format(
      "kafka://"
      "ali:sesame@127.0.0.1:{}?security.protocol=SASL_PLAINTEXT&sasl.mechanism=SCRAM-SHA-256",
      broker->guarded_port()));
  EXPECT_THAT(error, NamesButKeepsTheSecret("invalid credentials"));
  EXPECT_EQ(Contains(error, "2.6.1 or later"), rd_kafka_version() < 0x02060100) << error;
}

TEST(KafkaQueue, LogsInFromTheUrlOrASavedFile) {
  BROKER_OR_SKIP(broker, Backend::kKafka);
  const std::string host = fmt::format("127.0.0.1:{}", broker->guarded_port());
  const std::string plain = "?partitions=1&security.protocol=SASL_PLAINTEXT";
  EXPECT_THAT(ErrorOf("kafka://ali:sesame@" + host + plain),
              NamesButKeepsTheSecret("Invalid username or password"));
  ExpectRoundTrip(fmt::format("kafka://ali:{}@{}{}", kEscapedPassword, host, plain));

  const ScratchFolder folder;
  folder.Write({{"good", fmt::format("\xEF\xBB\xBF# Ours\r\n\r\nSASL.username = ali\r\n"
                                     "sasl.password={}\r\nsecurity.protocol=ssl\r\n",
                                     kPassword)},
                {"bad", "sasl.username=ali\nsasl.password: sesame=\n"}});
  const std::string url = "kafka://" + host + plain + "&config=" + folder.path();
  ExpectRoundTrip(url + "/good");
  EXPECT_THAT(ErrorOf(url + "/bad"), NamesButKeepsTheSecret("bad:2"));
}

TEST(KafkaQueue, CommitsOnlyPastFinishedWork) {
  BROKER_OR_SKIP(broker, Backend::kKafka);
  const std::string url = broker->NewUrl() + "&partitions=1";
  ASSERT_OK_AND_ASSIGN(const auto queue, Queue::Open({url}));
  ASSERT_OK_AND_ASSIGN(const KafkaSettings settings, KafkaSettings::FromUrl(*ParseQueueUrl(url)));
  ASSERT_OK_AND_ASSIGN(const auto observer, KafkaClient::Open(settings));
  const auto commits = [&](const LeaseTable::Position& expected) {
    return Eventually([&] {
      const absl::StatusOr<LogSpan> span = FindLogSpan(*observer, *observer, Lane::kBatch);
      return span.ok() && span->start.messages == expected.messages &&
             span->start.notes >= expected.notes;
    });
  };
  for (const char* id : {"0", "1", "2"}) ASSERT_OK(queue->Send(Lane::kBatch, {id, "repo"}));
  ASSERT_OK(TakeWithin(*queue, {Lane::kBatch})->Finish());
  ASSERT_OK_AND_ASSIGN(Lease slow, TakeWithin(*queue, {Lane::kBatch}));
  ASSERT_OK(TakeWithin(*queue, {Lane::kBatch})->Finish());
  EXPECT_TRUE(commits({.messages = {1}, .notes = 2}));
  ASSERT_OK(slow.Finish());
  EXPECT_TRUE(commits({.messages = {3}, .notes = 6}));
}

// Reading pauses when memory is full. What was fetched but not yet read must come again.
TEST(KafkaQueue, ABacklogTooLargeToHoldIsAllDelivered) {
  BROKER_OR_SKIP(broker, Backend::kKafka);
  ASSERT_OK_AND_ASSIGN(const auto queue, Queue::Open({broker->NewUrl() + "&partitions=8"}));
  constexpr uint64_t kCount = 8;
  QueueMessage message{.body = std::string(24 << 20, 'x')};
  std::set<std::string> unfinished;
  // Kafka's partitioner gives each of these a partition of its own.
  for (const char* key : {"a", "c", "d", "f", "h", "j", "k", "q"}) {
    message.id = message.key = *unfinished.insert(key).first;
    ASSERT_OK(queue->Send(Lane::kBatch, message));
  }
  EXPECT_TRUE(Eventually(
      [&] { return queue->Depth(Lane::kBatch).value_or(LaneDepth{}).waiting == kCount; }));
  while (!unfinished.empty()) {
    ASSERT_OK_AND_ASSIGN(Lease lease, TakeWithin(*queue, {Lane::kBatch}));
    EXPECT_EQ(unfinished.erase(lease.message().id), 1);
    ASSERT_OK(lease.Finish());
  }
}

}  // namespace
}  // namespace patchvet::test
