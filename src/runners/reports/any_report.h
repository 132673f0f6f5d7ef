#pragma once

#include <string>
#include <string_view>

#include "runners/collector.h"

namespace patchvet {

// Gives a collector the results of texts that may be JUnit XML, TAP, or neither.
class AnyReport {
 public:
  explicit AnyReport(Collector& collector) : collector_(collector) {}

  // Ids from TAP start with `name`, if there is one.
  void Add(const std::string& name, std::string_view text) {
    found_ |= AddJunit(name, text) || AddTap(name, text);
  }

  bool Found() const { return found_; }

  // Adds a problem if the reports are missing or were cut short.
  void Finish();

 private:
  bool AddJunit(const std::string& name, std::string_view text);
  bool AddTap(const std::string& name, std::string_view text);
  void AddFrames(std::string_view text, v1::TestResult& result);

  Collector& collector_;
  UniqueIds ids_;
  bool found_ = false;
  std::string shortfall_;
};

}  // namespace patchvet
