#include "queue/kafka/settings.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/secrets.h"
#include "base/text.h"

namespace patchvet {
namespace {

using Properties = std::map<std::string, std::string>;

constexpr size_t kLargestPropertiesFile = 1 << 20;
constexpr uint64_t kLargestCount = 1000;
constexpr uint64_t kLeastRecordLimit = 64 << 10;

// Adds those that are not there yet.
absl::Status ReadProperties(const std::string& path, Properties& properties) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kLargestPropertiesFile);
  if (!bytes.ok()) return InvalidArgument("Kafka's properties: {}", Message(bytes.status()));
  const std::string text = DecodeSavedText(*bytes);
  Properties of_file;
  size_t number = 0;
  for (std::string_view line : Lines(text)) {
    ++number;
    line = Trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
    const size_t equals = line.find('=');
    const std::string name = AsciiLower(Trim(line.substr(0, equals)));
    // Errors name properties, so a line such as "sasl.password: abc=" must not pass for one.
    if (equals == std::string_view::npos || name.find_first_of(" \t:") != std::string::npos) {
      return InvalidArgument("{}:{}: expected PROPERTY=VALUE", path, number);
    }
    of_file[name] = Trim(line.substr(equals + 1));
  }
  properties.merge(of_file);
  return absl::OkStatus();
}

absl::Status TakeCount(Properties& parameters, const std::string& name, int& count) {
  const auto given = parameters.extract(name);
  if (!given) return absl::OkStatus();
  const uint64_t number = ParseNumber(given.mapped()).value_or(0);
  if (number == 0 || number > kLargestCount) {
    return InvalidArgument("the queue's {} must be a number from 1 to {}", name, kLargestCount);
  }
  count = static_cast<int>(number);
  return absl::OkStatus();
}

bool IsSecret(std::string_view property) {
  return std::ranges::any_of(std::array{"password", "secret", "key.pem", ".config"},
                             [&](std::string_view mark) { return Contains(property, mark); });
}

}  // namespace

absl::StatusOr<KafkaSettings> KafkaSettings::FromUrl(const QueueUrl& url) {
  KafkaSettings settings{.prefix = url.path.empty() ? url.prefix : url.path,
                         .properties = url.parameters};
  if (Contains(settings.prefix, ":")) return InvalidArgument("a Kafka prefix cannot have a colon");
  for (http::Url broker : url.brokers) {
    if (broker.port.empty()) broker.port = "9092";
    settings.brokers += (settings.brokers.empty() ? "" : ",") + broker.HostAndPort();
  }
  Properties& properties = settings.properties;
  RETURN_IF_ERROR(TakeCount(properties, "partitions", settings.partitions));
  RETURN_IF_ERROR(TakeCount(properties, "replicas", settings.replicas));
  if (const auto file = properties.extract("config")) {
    RETURN_IF_ERROR(ReadProperties(file.mapped(), properties));
  }
  if (const auto size = properties.extract("message.max.bytes")) {
    settings.largest_record = ParseNumber(size.mapped()).value_or(0);
    if (settings.largest_record < kLeastRecordLimit)
      return InvalidArgument("message.max.bytes must be a number of {} or more", kLeastRecordLimit);
  }
  if (!url.user.empty() || !url.password.empty()) {
    properties["sasl.username"] = url.user;
    properties["sasl.password"] = url.password;
  }
  if (properties.contains("sasl.password")) {
    properties.emplace("security.protocol", "SASL_SSL");
    if (!properties.contains("sasl.mechanisms")) properties.emplace("sasl.mechanism", "PLAIN");
  }
  return settings;
}

std::string KafkaSettings::Redact(std::string_view text) const {
  Secrets secrets;
  for (const auto& [name, value] : properties) {
    if (IsSecret(name)) secrets.Add(value, TextKind::kOutput);
  }
  return secrets.Mask(text);
}

}  // namespace patchvet
