#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace tilefeed::detail {

/// Values by key, within a budget of bytes. The newest always stays, however large. Not thread-safe.
template <class Value>
class LruCache {
 public:
  explicit LruCache(std::size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  /// Valid until the next `insert`; null if the key is absent.
  const Value* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->value;
  }

  /// Keeps the earlier value if the key is present.
  const Value& insert(std::string key, Value value, std::size_t bytes) {
    if (const Value* present = find(key)) return *present;
    bytes += key.size() + kEntryOverheadBytes;
    entries_.push_front({std::move(key), std::move(value), bytes});
    index_.emplace(entries_.front().key, entries_.begin());
    used_bytes_ += bytes;
    while (used_bytes_ > budget_bytes_ && entries_.size() > 1) {
      used_bytes_ -= entries_.back().bytes;
      index_.erase(entries_.back().key);
      entries_.pop_back();
    }
    return entries_.front().value;
  }

  [[nodiscard]] std::size_t used_bytes() const { return used_bytes_; }

 private:
  static constexpr std::size_t kEntryOverheadBytes = 256;
  struct Entry {
    std::string key;
    Value value;
    std::size_t bytes;
  };
  std::list<Entry> entries_;  // Newest first.
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
  std::size_t budget_bytes_;
  std::size_t used_bytes_ = 0;
};

}  // namespace tilefeed::detail
