// The page source, with its inputs from a Python function.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "files.hpp"
#include "io/batches/page_batcher.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::python {
namespace {

std::string string_of(nb::handle bytes) {
  const auto value = nb::cast<nb::bytes>(bytes);
  return {value.c_str(), value.size()};
}

/// None ends the inputs. Any other is a path, a name with a content or with an error's text, or a Document with its
/// pages' numbers.
std::optional<io::Input> input_of(const nb::object& given) {
  if (given.is_none()) return std::nullopt;
  if (nb::isinstance<nb::bytes>(given)) return io::Input{string_of(given)};
  const nb::object first = given[0];
  if (nb::isinstance<nb::str>(given[1]))
    return io::Input{.name = string_of(first), .error = nb::cast<std::string>(given[1])};
  if (!nb::isinstance<Document>(first))
    return io::Input{string_of(first), std::make_shared<const std::string>(string_of(given[1]))};
  return io::Input{.file = nb::cast<Document&>(first).file, .numbers = nb::cast<std::vector<int>>(given[1])};
}

/// One thread at a time may use it.
class Batcher {
 public:
  Batcher(nb::callable next_input, const io::FileOptions& file, const std::string& pages, std::pair<int, int> shard,
          const Recipe& recipe, const std::optional<PlanOptions>& plan, std::size_t pages_per_batch,
          std::int64_t tokens_per_batch, std::size_t memory_bytes, int threads, std::optional<int> gpu, bool keep_going)
      : next_input_(std::move(next_input)),
        lister_(
            [this] {
              const nb::gil_scoped_acquire acquire;
              return input_of(next_input_());
            },
            {.file = file,
             .pages = pages.empty() ? std::vector<PageRange>() : io::parse_page_ranges(pages),
             .threads = threads,
             .count_tokens = plan ? io::token_counter(recipe, *plan, BatchOptions().max_page_bytes) : nullptr,
             .shard = shard.first,
             .shards = shard.second}),
        batcher_([this] { return lister_.next(); },
                 {.threads = io::thread_count(threads),
                  .memory_bytes = memory_bytes,
                  .gpu = gpu,
                  .whiten_key = recipe.data().whitens_key},
                 {pages_per_batch, tokens_per_batch}, keep_going) {}

  nb::tuple next() {
    io::PageBatch batch = interruptibly([this] { return batcher_.next(); });
    nb::list pages;
    nb::list failures;
    nb::list notes;
    for (auto& [page, pixels] : batch.pages) {
      pages.append(nb::make_tuple(page.input, text_of(page.source()), page.number, page.is_only_page(),
                                  page_tuple(std::move(pixels))));
    }
    for (const io::Failure& failure : batch.failures)
      failures.append(nb::make_tuple(failure.input, text_of(failure.source), failure.number, text_of(failure.message)));
    for (const std::string& note : batch.notes) notes.append(text_of(note));
    return nb::make_tuple(pages, failures, notes);
  }

 private:
  nb::callable next_input_;
  io::PageLister lister_;
  io::PageBatcher batcher_;
};

}  // namespace

void bind_batches(nb::module_& module) {
  nb::class_<PlanOptions>(module, "PlanOptions").def(nb::init<DType, Layout, bool>());
  module.attr("MEMORY_BYTES") = SourceOptions().memory_bytes;
  nb::class_<Batcher>(module, "Batcher")
      .def(nb::init<nb::callable, const io::FileOptions&, const std::string&, std::pair<int, int>, const Recipe&,
                    const std::optional<PlanOptions>&, std::size_t, std::int64_t, std::size_t, int, std::optional<int>,
                    bool>(),
           nb::arg("next_input"), nb::arg("file"), nb::arg("pages"), nb::arg("shard"), nb::arg("recipe"),
           nb::arg("plan").none(), nb::arg("pages_per_batch"), nb::arg("tokens_per_batch"), nb::arg("memory_bytes"),
           nb::arg("threads"), nb::arg("gpu").none(), nb::arg("keep_going"))
      .def("next", &Batcher::next);
}

}  // namespace tilefeed::python
