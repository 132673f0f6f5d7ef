// Which builds take a file of Go in, by its name and its `//go:build` line.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "runners/build_variants.h"

namespace patchvet::go {

Condition ConstraintOf(std::string_view path, std::string_view text);

// Whether it is the project's own, so that `-tags` may set it for tests.
bool IsOptionalTag(const std::string& tag);

// What the go command decides by. At first, that of a plain build on this host.
struct BuildContext {
  BuildContext();

  // "GOOS GOARCH CGO_ENABLED GOVERSION", as `go env` has them.
  void SetHost(std::string_view values);
  // One of GOFLAGS, or of the command's arguments, in their order.
  void TakeArgument(std::string_view word);

  bool Takes(const Condition& constraint) const;

  std::string os = "linux";
  std::string processor;
  bool cgo = true;
  bool race = false;
  uint64_t minor_version = UINT64_MAX;
  std::set<std::string> tags;
  bool awaits_tags = false;
};

}  // namespace patchvet::go
