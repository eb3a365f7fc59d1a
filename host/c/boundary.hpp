// What every function of the C API does with its arguments and its exceptions.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "tilefeed/tilefeed.h"

namespace tilefeed::c {

using detail::refuse;

/// Call it in a `catch` block.
tilefeed_status report_exception(tilefeed_error* error) noexcept;

template <class Work>
tilefeed_status guarded(tilefeed_error* error, const Work& work) noexcept {
  try {
    work();
    return TILEFEED_OK;
  } catch (...) {
    return report_exception(error);
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse("{} is NULL", name);
  return pointer;
}

/// Sets `*handle` to a new handle that holds what `work` returns, or to NULL.
template <class Handle, class Work>
tilefeed_status make_handle(Handle** handle, tilefeed_error* error, const Work& work) noexcept {
  return guarded(error, [&] {
    *required(handle, "the pointer for the new handle") = nullptr;
    *handle = new Handle(work());
  });
}

template <class T>
std::span<T> span_of(T* first, std::size_t count, const char* name) {
  return {count == 0 ? first : required(first, name), count};
}

inline std::span<std::byte> bytes_of(void* first, std::size_t count, const char* name) {
  return span_of(static_cast<std::byte*>(first), count, name);
}

template <class Items>
const auto& item_at(const Items& items, std::size_t index, const char* name) {
  if (index >= items.size()) refuse("there is no {} {}; there are {}", name, index, items.size());
  return items[index];
}

/// The C++ value for a C constant, which is its place among `choices`.
template <class T, std::size_t kCount>
T chosen(const std::array<T, kCount>& choices, std::int64_t constant, const char* name) {
  if (constant < 0 || constant >= std::ssize(choices))
    refuse("{} is {}; it must be from 0 to {}", name, constant, kCount - 1);
  return choices[constant];
}

/// The `struct_size` at the start of a caller's struct. The first release's size is the least.
std::size_t checked_struct_size(const void* given, std::size_t least, const char* name);
/// Refuses a struct of a later release that sets a member beyond the `known` bytes.
void check_no_unknown_member(std::span<const std::byte> given, std::size_t known, const char* name);

/// The size of a struct in its first release. A struct that grows must specialise this with its old size.
template <class Struct>
constexpr std::size_t kFirstSize = sizeof(Struct);

/// Members that the caller's release lacks are 0.
template <class Struct>
Struct read_struct(const void* given, const char* name) {
  Struct known{};
  if (given == nullptr) return known;
  const std::size_t bytes = checked_struct_size(given, kFirstSize<Struct>, name);
  check_no_unknown_member({static_cast<const std::byte*>(given), bytes}, sizeof known, name);
  std::memcpy(&known, given, std::min(bytes, sizeof known));
  return known;
}

/// The caller's structs lie their own `struct_size` apart.
template <class Struct>
std::vector<Struct> read_structs(const Struct* first, std::size_t count, const char* name) {
  std::vector<Struct> items;
  if (count == 0) return items;
  const std::size_t stride = checked_struct_size(required(first, name), kFirstSize<Struct>, name);
  for (std::size_t i = 0; i < count; ++i) {
    const void* given = reinterpret_cast<const std::byte*>(first) + i * stride;
    if (checked_struct_size(given, kFirstSize<Struct>, name) != stride) refuse("the {} differ in struct_size", name);
    items.push_back(read_struct<Struct>(given, name));
  }
  return items;
}

/// Writes the members that the caller's release has. Those that this release lacks become 0.
template <class Struct>
void write_struct(Struct* target, Struct value, const char* name) {
  const std::size_t bytes = checked_struct_size(required(target, name), kFirstSize<Struct>, name);
  value.struct_size = bytes;
  std::memset(target, 0, bytes);
  std::memcpy(target, &value, std::min(bytes, sizeof value));
}

}  // namespace tilefeed::c
