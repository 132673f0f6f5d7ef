// The bytes that Patchvet exchanges with its helper programs. They are built together and run on
// one machine, so the format has no version and the machine's byte order. Free of dependencies.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace patchvet::wire {

class Writer {
 public:
  Writer& Number(size_t number) {
    auto narrow = static_cast<uint32_t>(number);
    Put(narrow);
    return *this;
  }
  Writer& Text(std::string_view text) {
    Number(text.size()).bytes_ += text;
    return *this;
  }
  // Scalars, strings, vectors, and structures that list their members in `Fields(auto& visit)`.
  void operator()(auto&... values) { (Put(values), ...); }

  const std::string& bytes() const { return bytes_; }

 private:
  template <typename T>
  void Put(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      Text(value);
    } else if constexpr (requires { value.size(); }) {
      Number(value.size());
      for (auto& item : value) Put(item);
    } else {
      value.Fields(*this);
    }
  }

  std::string bytes_;
};

// Past the end it yields zeros and empty texts, and is no longer `ok`.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  uint32_t Number() {
    uint32_t number = 0;
    Get(number);
    return number;
  }
  std::string_view Text() { return Take(Number()); }
  void operator()(auto&... values) { (Get(values), ...); }

  bool ok() const { return ok_; }
  bool done() const { return !ok_ || rest_.empty(); }

 private:
  std::string_view Take(size_t size) {
    ok_ = ok_ && size <= rest_.size();
    const std::string_view taken = rest_.substr(0, ok_ ? size : 0);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename T>
  void Get(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      Take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = Text();
    } else if constexpr (requires { value.size(); }) {
      for (uint32_t left = Number(); left > 0 && ok_; --left) Get(value.emplace_back());
    } else {
      value.Fields(*this);
    }
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace patchvet::wire
