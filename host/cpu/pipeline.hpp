// One image's canvases as a tree of stages, through which strips of rows flow while they are in cache.
#pragma once

#include <hwy/aligned_allocator.h>

#include <optional>
#include <vector>

#include "cpu/float_stages.hpp"
#include "cpu/inset_rows.hpp"
#include "cpu/row_ring.hpp"
#include "cpu/writer.hpp"
#include "program/arguments.hpp"

namespace tilefeed::detail::cpu {

/// Part `index` of `count` horizontal bands of an image. Bands write disjoint elements, and share nothing: each
/// computes again the rows that its filters need from its neighbours.
struct Band {
  int index = 0;
  int count = 1;
};

/// Owns the tables and the scratch for one program. For one thread; `program` must outlive it.
class Pipeline {
 public:
  Pipeline(const Kernels& kernels, const ImageProgram& program, Size source, int planes);

  /// `source` must have the size and the planes that the pipeline was made for.
  void run(const PixelLayout& source, Band band, Writer& writer, std::byte* output);

  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }

 private:
  /// Where a rectangle starts in a stage's rows.
  struct View {
    int stage = 0;
    int x = 0;
    int y = 0;
  };

  /// The rows [first, end).
  struct Rows {
    int first = 0;
    int end = 0;
  };

  /// The source split into planes (stage 0), or the result of a pass or of a step before one. It keeps only its latest
  /// rows.
  struct Stage {
    Size size;
    View input;
    Axis axis = Axis::x;
    PassTable table;
    int strip_rows = 0;
    int held_rows = 0;  ///< How far a reader may lag behind the latest strip.
    RowRing ring{};
    std::size_t offset_bytes = 0;  ///< Of the ring's storage, in the scratch.
    double y_scale = 1;            ///< Height `y` of the source is at `y * y_scale + y_shift` here.
    double y_shift = 0;
    Rows wanted;  ///< By the band.
    int component_bytes = 1;
    bool keeps_gray = true;            ///< Whether it does the same to every plane.
    std::optional<InsetRows> inset{};  ///< If this or `floats` is set, the stage has no `table`.
    std::optional<FloatStage> floats{};

    /// The rows of its input that the rows [first, end) read.
    [[nodiscard]] std::pair<int, int> inputs_of(int first, int end) const;
    /// Whether every row is made in the same way, from its own row of the input.
    [[nodiscard]] bool is_row_wise() const { return floats ? floats->begin.empty() : !inset && axis == Axis::x; }
  };

  struct Sink {
    const Placement* placement = nullptr;
    View input;
    Rows unwritten;
    std::optional<Normalization> after{};  ///< Set if the input holds floats.
  };

  // In stages.cpp.
  View add_stage(View input, Size input_size, const Pass& pass);
  View add_stage(View input, Size input_size, const Inset& inset);
  View add_stage(View input, FloatStage floats);
  /// Returns where the canvas's results are.
  View add_canvas(View parent, const Canvas& canvas);
  void allocate();
  void assign_rows(Band band);

  // In strips.cpp.
  void read_strip(const PixelLayout& source);
  /// Adds a row of the source to the first stage.
  void read_row(const PixelLayout& source, const std::uint8_t* row);
  /// Computes the stage's next strip; false if its input does not reach that far yet.
  bool compute_strip(Stage& stage);
  /// Whether the stage's row `y` is sure to equal the one above.
  [[nodiscard]] bool repeats(const Stage& stage, int y) const;
  /// Adds the stage's next row to its ring, sharing storage where the inputs allow. It is computed later.
  void add_row(Stage& stage);
  /// Computes the original ones among these rows of the planes [first_plane, end_plane), for a row-wise stage.
  void compute_row_wise(const Stage& stage, Rows rows, int first_plane, int end_plane);
  /// Computes all these rows, for any other stage.
  void compute_run(const Stage& stage, Rows rows, int plane);

  void write_rows(Sink& sink, Writer& writer, std::byte* output);
  /// Hands a stage's new rows to everything that reads them, depth first.
  void drain(int stage, Writer& writer, std::byte* output);
  /// Points `rows` at consecutive rows of a view, from `y` on.
  template <class Pointer>
  void find_rows(View view, int plane, int y, std::span<Pointer> rows) const {
    const Stage& stage = stages_[view.stage];
    const int left = view.x * stage.component_bytes;
    for (Pointer& row : rows) row = stage.ring.row(view.y + y++, plane) + left;
  }

  Kernels kernels_;
  int planes_;
  std::vector<Stage> stages_;  // Each stage comes after the one that it reads.
  std::vector<Sink> sinks_;
  std::vector<const Placement*> fills_;
  std::vector<const std::uint8_t*> input_rows_;
  std::span<const std::uint8_t> upcoming_;  // The part of the source's next strip that is not yet prefetched.
  hwy::AlignedFreeUniquePtr<std::uint8_t[]> scratch_;  // Holds the kernels' scratch, and then each stage's rows.
  std::size_t scratch_bytes_ = 0;
};

}  // namespace tilefeed::detail::cpu
