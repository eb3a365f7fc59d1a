#include "c/boundary.hpp"

#include <string_view>

#include "tilefeed/cuda.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::c {
namespace {

/// A larger `struct_size` is one that was never set.
constexpr std::size_t kMostStructBytes = 1024;

tilefeed_status report(tilefeed_status status, std::string_view message, tilefeed_error* error) noexcept {
  if (error == nullptr) return status;
  std::size_t length = std::min(message.size(), sizeof error->message - 1);
  const auto continues_a_character = [&](std::size_t at) {
    return at < message.size() && (message[at] & 0xc0) == 0x80;
  };
  while (length > 0 && continues_a_character(length)) --length;
  error->message[message.copy(error->message, length)] = '\0';
  return status;
}

}  // namespace

tilefeed_status report_exception(tilefeed_error* error) noexcept {
  try {
    throw;
  } catch (const std::invalid_argument& cause) {
    return report(TILEFEED_INVALID_ARGUMENT, cause.what(), error);
  } catch (const DecodeError& cause) {
    return report(TILEFEED_DECODE_ERROR, cause.what(), error);
  } catch (const CudaError& cause) {
    return report(TILEFEED_CUDA_ERROR, cause.what(), error);
  } catch (const std::bad_alloc&) {
    return report(TILEFEED_OUT_OF_MEMORY, "out of memory", error);
  } catch (const std::exception& cause) {
    return report(TILEFEED_OTHER_ERROR, cause.what(), error);
  } catch (...) {
    return report(TILEFEED_OTHER_ERROR, "an unknown exception", error);
  }
}

std::size_t checked_struct_size(const void* given, std::size_t least, const char* name) {
  std::size_t bytes = 0;
  std::memcpy(&bytes, given, sizeof bytes);
  if (bytes < least || bytes > kMostStructBytes)
    refuse("{}: struct_size is {}; it must be the struct's sizeof, which is at least {}", name, bytes, least);
  return bytes;
}

void check_no_unknown_member(std::span<const std::byte> given, std::size_t known, const char* name) {
  const auto unknown = given.subspan(std::min(known, given.size()));
  if (std::ranges::any_of(unknown, [](std::byte byte) { return byte != std::byte{0}; }))
    refuse("{}: a member is set that this library does not have; upgrade tilefeed", name);
}

}  // namespace tilefeed::c
