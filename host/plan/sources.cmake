target_sources(tilefeed PRIVATE
  host/plan/arguments.cpp
  host/plan/batch.cpp
  host/plan/comparison.cpp
  host/plan/families/closest_grid.cpp
  host/plan/families/gemma3.cpp
  host/plan/families/got_ocr2.cpp
  host/plan/families/granite_docling.cpp
  host/plan/families/idefics3.cpp
  host/plan/families/llava_next.cpp
  host/plan/families/pixtral.cpp
  host/plan/families/qwen2_vl.cpp
  host/plan/families/resize_step.cpp
  host/plan/families/siglip2.cpp
  host/plan/families/single_view.cpp
  host/plan/families/stretch.cpp
  host/plan/family.cpp
  host/plan/fast_lanczos.cpp
  host/plan/layout.cpp
  host/plan/plan.cpp
  host/plan/program.cpp
  host/plan/recipe.cpp
  host/plan/repack.cpp
  host/plan/repack_crew.cpp
  host/plan/side_outputs.cpp
  host/plan/strided.cpp
  host/plan/values.cpp
  host/plan/weights.cpp
  host/reference/reference.cpp)
# This file's results are checked against ties, so it may fuse and speculate.
set_source_files_properties(host/plan/fast_lanczos.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-fno-trapping-math")
