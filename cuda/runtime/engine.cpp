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
    encodings_ = decltype(encodings_)(0);
    tables_ = decltype(tables_)(0);
    cudaStreamSynchronize(allocator_.stream());
  });
}

bool CudaEngine::is_idle() const {
  const DeviceGuard guard(gpu_.device);
  return has_fired(finished_);
}

std::shared_ptr<const CudaEngine::CachedEncoding> CudaEngine::encoding_for(const Values& values, int channels) {
  key_.clear();
  append_bytes(key_, values.dtype, values.normalization.rescale, values.normalization.mean, values.normalization.std,
               values.padding, channels);
  if (values.is_own_table) append_bytes(key_, values.table);
  if (const auto* found = encodings_.find(key_)) return *found;
  auto cached = std::make_shared<CachedEncoding>(CachedEncoding{choose_encoding(values, channels), {}});
  if (values.is_own_table) {
    cached->table = allocator_.allocate(sizeof values.table, "the table of values");
    table_ring_.upload(std::as_bytes(std::span(values.table)), cached->table.get(), latest_stream());
    cached->encoding.table = reinterpret_cast<const std::uint32_t*>(cached->table.get());
  }
  return encodings_.insert(key_, std::move(cached), sizeof(CachedEncoding) + key_.size());
}

std::shared_ptr<const CudaEngine::CachedTables> CudaEngine::tables_for(const ImageProgram& program, int planes) {
  key_ = program.key;
  append_bytes(key_, planes);
  if (const auto* found = tables_.find(key_)) return *found;
  const ImageTables tables = make_tables(program, planes, gpu_.machine);
  StreamAllocator::Allocation memory = allocator_.allocate(device_bytes(tables), "weights");
  table_ring_.upload(tables.bytes, memory.get(), latest_stream());
  DeviceTables on_device = Gpu::finish_tables(tables, memory.get(), latest_stream());
  auto cached = std::make_shared<const CachedTables>(CachedTables{std::move(on_device), std::move(memory)});
  return tables_.insert(key_, std::move(cached), device_bytes(tables));
}

std::size_t CudaEngine::run_chunk(const Workload& workload, std::span<const StridedImage> images, Buffers buffers,
                                  std::size_t first, Uploader* uploader) {
  std::vector<std::shared_ptr<const void>> held;  // The caches may evict these before they are queued.
  const auto look_up = [&](std::size_t index) {
    const Work& work = workload.work[index];
    const auto cached = tables_for(*work.program, planes_of(images[work.source]));
    const auto encoding = encoding_for(*work.values, workload.channels);
    held.insert(held.end(), {cached, encoding});
    return WorkTables{&cached->tables, &encoding->encoding, cached->tables.scratch_bytes};
  };
  const Chunk chunk = cut_chunk(workload, images, first, std::ref(look_up), uploader);
  std::byte* scratch = scratch_.reserve(chunk.scratch_bytes, allocator_, "scratch");
  queue_chunk(gpu_, chunk, workload, images, buffers, scratch, latest_stream(), uploader);
  return chunk.end();
}

void CudaEngine::run(const Workload& workload, std::span<const StridedImage> images, Buffers buffers,
                     cudaStream_t stream, int threads) {
  const DeviceGuard guard(gpu_.device);
  refuse_capture(stream, "this call");
  gpu_.check_pointers(workload, images, buffers);
  Uploader* uploader = nullptr;
  if (std::ranges::any_of(images, [](const StridedImage& image) { return image.memory != Memory::device; })) {
    uploader = uploader_ ? &*uploader_ : &uploader_.emplace(gpu_.device);
  }
  check(cudaStreamWaitEvent(stream, finished_.get(), 0), "ordering the stream after the previous call");
  allocator_.use_stream(stream);
  try {
    if (uploader != nullptr) uploader->begin(workload, images, threads);
    for (std::size_t next = 0; next < workload.work.size();) {
      next = run_chunk(workload, images, buffers, next, uploader);
    }
    if (uploader != nullptr) uploader->end();
  } catch (...) {
    if (uploader != nullptr) uploader->abort(stream);
    cudaEventRecord(finished_.get(), stream);  // What was queued still uses the scratch.
    throw;
  }
  check(cudaEventRecord(finished_.get(), stream), "marking the end of the call");
}

}  // namespace detail

CudaPreprocessor::CudaPreprocessor(int device, int threads)
    : engine_(std::make_unique<detail::CudaEngine>(detail::Gpu::open(device))), threads_(threads) {
  detail::check_threads(threads);
}
CudaPreprocessor::CudaPreprocessor(CudaPreprocessor&&) noexcept = default;
CudaPreprocessor& CudaPreprocessor::operator=(CudaPreprocessor&&) noexcept = default;
CudaPreprocessor::~CudaPreprocessor() = default;

void CudaPreprocessor::run(const Plan& plan, std::span<const ImageView> images, std::span<std::byte> output,
                           CUstream_st* stream) {
  run_to_buffers(plan, images, detail::split_output(plan.workload(), output), stream);
}

void CudaPreprocessor::run_to_buffers(const Plan& plan, std::span<const ImageView> images, Outputs outputs,
                                      CUstream_st* stream) {
  engine_->run(plan.workload(), detail::checked_images(plan.workload(), images), outputs, stream, threads_);
}

CudaPlan CudaPreprocessor::prepare(const Plan& plan, CUstream_st* stream) {
  return CudaPlan(std::make_shared<const detail::PreparedPlan>(engine_->gpu(), plan.workload(), stream));
}

}  // namespace tilefeed
