#include "cuda/runtime/engine.hpp"

#include <algorithm>

#include "cuda/runtime/prepared_plan.hpp"
#include "cuda/schedule/choose_encoding.hpp"

namespace tilefeed {
namespace detail {
namespace {

/// Room for the tables of about thirty new sizes, before a call has to wait for its stream.
constexpr std::size_t kTableRingSlots = 4;

template <class... Parts>
void append_bytes(std::string& key, const Parts&... parts) {
  (key.append(reinterpret_cast<const char*>(&parts), sizeof parts), ...);
}

}  // namespace

CudaEngine::CudaEngine(const Gpu& gpu, std::size_t table_cache_bytes)
    : gpu_(gpu),
      finished_(make_event(gpu.device)),
      allocator_(gpu.device),
      table_ring_(gpu.device, kTableRingSlots),
      tables_(table_cache_bytes) {}

CudaEngine::~CudaEngine() {
  allocator_.use_stream(cudaStreamPerThread);  // The caller's may be gone.
  release_on(gpu_.device, [this] {
    cudaEventSynchronize(finished_.get());
    uploader_.reset();
    scratch_ = {};
    tables_ = decltype(tables_)(0);
    cudaStreamSynchronize(allocator_.stream());
  });
}

bool CudaEngine::is_idle() const {
  const DeviceGuard guard(gpu_.device);
  return has_fired(finished_);
}

const Encoding& CudaEngine::encoding_for(const PlanData& plan) {
  const Values& values = *plan.values;
  key_.clear();
  append_bytes(key_, values.dtype, values.normalization.rescale, values.normalization.mean, values.normalization.std,
               plan.channels);
  if (const Encoding* found = encodings_.find(key_)) return *found;
  return encodings_.insert(key_, choose_encoding(values, plan.channels), sizeof(Encoding));
}

std::shared_ptr<const CudaEngine::CachedTables> CudaEngine::tables_for(const ImageProgram& program, int planes) {
  key_ = program.key;
  append_bytes(key_, planes);
  if (const auto* found = tables_.find(key_)) return *found;
  const ImageTables tables = make_tables(program, planes, gpu_.tile_shared_bytes);
  StreamAllocator::Allocation memory = allocator_.allocate(device_bytes(tables), "weights");
  table_ring_.upload(tables.bytes, memory.get(), latest_stream());
  DeviceTables on_device = Gpu::finish_tables(tables, memory.get(), latest_stream());
  auto cached = std::make_shared<const CachedTables>(CachedTables{std::move(on_device), std::move(memory)});
  return tables_.insert(key_, std::move(cached), device_bytes(tables));
}

std::size_t CudaEngine::run_chunk(const PlanData& plan, std::span<const StridedImage> images, std::byte* output,
                                  std::size_t first, Uploader* uploader) {
  std::array<std::shared_ptr<const CachedTables>, kMaxJobs> held;  // The cache may evict them before they are queued.
  std::array<std::size_t, kMaxJobs> offsets;
  ChunkBudget chunk;
  std::size_t count = 0;
  std::size_t upload_bytes = 0;
  for (std::size_t i = first; i < images.size() && chunk.has_room(0); ++i, ++count) {
    if (uploader != nullptr) upload_bytes += uploader->upload_of(i).device_bytes;
    if (count > 0 && upload_bytes > Uploader::kChunkBytes) break;
    held[count] = tables_for(*plan.programs[i], planes_of(images[i]));
    const std::size_t bytes = held[count]->tables.scratch_bytes + Gpu::repack_bytes(images[i]);
    if (!chunk.has_room(bytes)) break;
    offsets[count] = chunk.add(bytes);
  }
  std::byte* scratch = scratch_.reserve(chunk.bytes(), allocator_, "scratch");

  cudaStream_t stream = latest_stream();
  std::array<Page, kMaxJobs> pages;
  for (std::size_t i = 0; i < count; ++i) {
    const StridedImage& image = images[first + i];
    Page& page = pages[i] = {.tables = &held[i]->tables,
                             .output = output + plan.images[first + i].offset_bytes,
                             .scratch = scratch + offsets[i]};
    if (image.memory == Memory::device) {
      page.samples = Gpu::readable(image, page.scratch + page.tables->scratch_bytes, stream);
    }
  }
  if (uploader != nullptr) uploader->upload_chunk(images, first, {pages.data(), count}, stream);
  gpu_.run_chunk({pages.data(), count}, encoding_for(plan), stream);
  if (uploader != nullptr) uploader->release_chunk(stream);
  return first + count;
}

void CudaEngine::run(const PlanData& plan, std::span<const StridedImage> images, std::span<std::byte> output,
                     cudaStream_t stream, int threads) {
  check_threads(threads);
  const DeviceGuard guard(gpu_.device);
  refuse_capture(stream, "this call");
  gpu_.check_pointers(plan, images, output);
  Uploader* uploader = nullptr;
  if (std::ranges::any_of(images, [](const StridedImage& image) { return image.memory != Memory::device; })) {
    uploader = uploader_ ? &*uploader_ : &uploader_.emplace(gpu_.device);
  }
  check(cudaStreamWaitEvent(stream, finished_.get(), 0), "ordering the stream after the previous call");
  allocator_.use_stream(stream);
  try {
    if (uploader != nullptr) uploader->begin(plan, images, threads);
    for (std::size_t next = 0; next < images.size();) next = run_chunk(plan, images, output.data(), next, uploader);
    if (uploader != nullptr) uploader->end();
  } catch (...) {
    if (uploader != nullptr) uploader->abort(stream);
    cudaEventRecord(finished_.get(), stream);  // What was queued still uses the scratch.
    throw;
  }
  check(cudaEventRecord(finished_.get(), stream), "marking the end of the call");
}

}  // namespace detail

CudaPreprocessor::CudaPreprocessor(int device)
    : engine_(std::make_unique<detail::CudaEngine>(detail::Gpu::open(device))) {}
CudaPreprocessor::CudaPreprocessor(CudaPreprocessor&&) noexcept = default;
CudaPreprocessor& CudaPreprocessor::operator=(CudaPreprocessor&&) noexcept = default;
CudaPreprocessor::~CudaPreprocessor() = default;

void CudaPreprocessor::run(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output,
                           CUstream_st* stream, int threads) {
  engine_->run(plan.data(), detail::checked_images(plan.data(), images), output, stream, threads);
}

CudaPlan CudaPreprocessor::prepare(const Plan& plan, CUstream_st* stream) {
  return CudaPlan(std::make_shared<const detail::PreparedPlan>(engine_->gpu(), plan, stream));
}

}  // namespace tilefeed
