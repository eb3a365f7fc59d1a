#include "cuda/runtime/engine.hpp"

#include "cuda/runtime/prepared_plan.hpp"
#include "cuda/schedule/choose_encoding.hpp"

namespace tilefeed {
namespace detail {
namespace {

/// A host image's bytes on the device, where its rows are packed.
std::size_t upload_bytes(const ImageView& image) {
  if (image.memory == Memory::device) return 0;
  const Samples samples = samples_of(image);
  const std::size_t pixels = static_cast<std::size_t>(image.size.width) * image.size.height;
  return round_up<std::size_t>(pixels * std::max(samples.pixel_stride, samples.planes), 256);
}

template <class... Parts>
void append_bytes(std::string& key, const Parts&... parts) {
  (key.append(reinterpret_cast<const char*>(&parts), sizeof parts), ...);
}

}  // namespace

CudaEngine::CudaEngine(const Gpu& gpu, std::size_t table_cache_bytes) : gpu_(gpu), tables_(table_cache_bytes) {
  const DeviceGuard guard(gpu.device);
  finished_ = make_event();
  pool_ = make_pool(gpu.device);
}

CudaEngine::~CudaEngine() {
  try {
    const DeviceGuard guard(gpu_.device);
    cudaEventSynchronize(finished_.get());
    stream_ = cudaStreamPerThread;  // The caller's may be gone.
    scratch_.reset();
    tables_ = decltype(tables_)(0);
    cudaStreamSynchronize(stream_);
  } catch (const CudaError&) {  // The runtime is shutting down, and frees everything.
    stream_ = cudaStreamPerThread;
  }
}

CudaEngine::Allocation CudaEngine::allocate(std::size_t bytes, std::string_view purpose) {
  void* memory = nullptr;
  check_allocation(cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream_), bytes, purpose);
  return {static_cast<std::byte*>(memory), {&stream_}};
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
  Allocation memory = allocate(device_bytes(tables), "weights");
  staging_.upload(memory.get(), tables.bytes.data(), tables.bytes.size(), 1, 0, stream_);
  DeviceTables on_device = Gpu::finish_tables(tables, memory.get(), stream_);
  auto cached = std::make_shared<const CachedTables>(CachedTables{std::move(on_device), std::move(memory)});
  return tables_.insert(key_, std::move(cached), device_bytes(tables));
}

Samples CudaEngine::upload(const ImageView& image, std::byte* to) {
  const Samples host = samples_of(image);
  const std::size_t row_bytes = static_cast<std::size_t>(image.size.width) * host.pixel_stride;
  const std::size_t rows = image.size.height;
  for (int plane = 0; plane < (host.pixel_stride == 1 ? host.planes : 1); ++plane) {
    staging_.upload(to + plane * row_bytes * rows, image.data + plane * host.plane_stride, row_bytes, rows,
                    host.row_stride, stream_);
  }
  return samples_of({reinterpret_cast<const std::uint8_t*>(to), image.size, image.format, Memory::device});
}

std::size_t CudaEngine::run_chunk(const PlanData& plan, std::span<const ImageView> images, std::byte* output,
                                  std::size_t first) {
  std::array<std::shared_ptr<const CachedTables>, kMaxJobs> held;  // The cache may evict them before they are queued.
  std::array<std::size_t, kMaxJobs> offsets;
  ChunkBudget chunk;
  std::size_t count = 0;
  for (std::size_t i = first; i < images.size() && chunk.has_room(0); ++i, ++count) {
    held[count] = tables_for(*plan.programs[i], samples_of(images[i]).planes);
    const std::size_t bytes = held[count]->tables.scratch_bytes + upload_bytes(images[i]);
    if (!chunk.has_room(bytes)) break;
    offsets[count] = chunk.add(bytes);
  }
  if (chunk.bytes() > scratch_bytes_) {
    scratch_.reset();
    scratch_bytes_ = 0;
    const std::size_t bytes = std::bit_ceil(chunk.bytes()) / 8;  // Grows in steps, as new sizes come.
    scratch_ = allocate(round_up(chunk.bytes(), bytes), "scratch");
    scratch_bytes_ = round_up(chunk.bytes(), bytes);
  }

  std::array<Page, kMaxJobs> pages;
  for (std::size_t i = 0; i < count; ++i) {
    const ImageView& image = images[first + i];
    const DeviceTables& tables = held[i]->tables;
    std::byte* scratch = scratch_.get() + offsets[i];
    pages[i] = {&tables,
                image.memory == Memory::host ? upload(image, scratch + tables.scratch_bytes) : samples_of(image),
                output + plan.images[first + i].offset_bytes, scratch};
  }
  gpu_.run_chunk({pages.data(), count}, encoding_for(plan), stream_);
  return first + count;
}

void CudaEngine::run(const PlanData& plan, std::span<const ImageView> images, std::span<std::byte> output,
                     cudaStream_t stream) {
  const DeviceGuard guard(gpu_.device);
  refuse_capture(stream, "CudaPreprocessor::run");
  gpu_.check_pointers(plan, images, output);
  check(cudaStreamWaitEvent(stream, finished_.get(), 0), "ordering the stream after the previous call");
  stream_ = stream;
  try {
    for (std::size_t first = 0; first < images.size();) first = run_chunk(plan, images, output.data(), first);
  } catch (...) {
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
                           CUstream_st* stream) {
  engine_->run(plan.data(), images, output, stream);
}

CudaPlan CudaPreprocessor::prepare(const Plan& plan, CUstream_st* stream) {
  return CudaPlan(std::make_shared<const detail::PreparedPlan>(engine_->gpu(), plan, stream));
}

}  // namespace tilefeed
