#include "cuda/schedule/transfers.hpp"

#include <algorithm>
#include <ranges>

#include "program/arguments.hpp"
#include "program/weights.hpp"

namespace tilefeed::detail {
namespace {

/// CUDA's limit on the stride of a two-dimensional copy.
constexpr std::int64_t kMostPitch = INT32_MAX;

struct Rows {
  int first = 0;
  int end = 0;
};

/// The rows of its parent that a canvas depends on.
Rows rows_under(const Canvas& canvas) {
  if (canvas.inset || canvas.floats) return {canvas.region.y, canvas.region.y + canvas.region.height};
  Rows rows{0, canvas.size.height};
  for (const Pass& pass : std::views::reverse(canvas.passes)) {
    if (pass.axis != Axis::y) continue;
    const std::shared_ptr<const Weights> weights = cached_weights(pass);
    rows = {weights->begin[rows.first], weights->end[rows.end - 1]};
  }
  return {canvas.region.y + rows.first, canvas.region.y + rows.end};
}

Rows source_rows(std::span<const Work> work, int height) {
  Rows all{height, 0};
  for (const Work& piece : work) {
    for (const Canvas& canvas : piece.program->canvases) {
      if (canvas.parent != kSource) continue;
      const Rows rows = rows_under(canvas);
      all = {std::min(all.first, rows.first), std::max(all.end, rows.end)};
    }
  }
  return all;
}

}  // namespace

ImageUpload plan_upload(const StridedImage& image, std::span<const Work> work, bool pinned) {
  ImageUpload upload{.on_device = image.repacked_view(nullptr)};
  PixelFormat& format = upload.on_device.format;
  StridedImage plane = image;
  int planes = 1;
  if (std::optional<ImageView> view = direct_view(image)) {
    // Planes and the order of channels are kept, since the kernels read those as fast as RGB.
    upload.in_place = pinned && view->row_stride_bytes <= kMostPitch;
    format = view->format;
    if (!upload.in_place && view->format == PixelFormat::rgba) format = PixelFormat::rgb;
    if (!upload.in_place && view->format == PixelFormat::bgra) format = PixelFormat::bgr;
    planes = is_planar(view->format) ? 3 : 1;
    const int component = image.is_float ? 4 : 1;
    plane.data = view->data;
    plane.channels = static_cast<int>(image.pixel_stride) / component;
    plane.row_stride = view->row_stride_bytes;
    plane.channel_stride = component;
    plane.alpha = Alpha::drop;
  }

  const std::size_t row_bytes = static_cast<std::size_t>(image.size.width) * pixel_bytes(format);
  const std::size_t plane_bytes = row_bytes * image.size.height;
  upload.device_bytes = round_up<std::size_t>(planes * plane_bytes, 256);
  const Rows rows = source_rows(work, image.size.height);
  if (rows.first >= rows.end) return upload;
  plane.data += rows.first * plane.row_stride;
  plane.size.height = rows.end - rows.first;
  for (int i = 0; i < planes; ++i) {
    Transfer& transfer = upload.transfers.emplace_back(Transfer{plane, i * plane_bytes + rows.first * row_bytes});
    transfer.rows.data += i * image.channel_stride;
  }
  return upload;
}

}  // namespace tilefeed::detail
