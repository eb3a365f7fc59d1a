// The ways in which transformers' video processors choose frames. Each follows its class's arithmetic step by step.
#pragma once

#include "models/video_spec.hpp"

namespace tilefeed::detail {

/// The base class's: evenly spaced, by `num_frames` or `fps`.
Sampler read_even_sampler(const Config& config);
Sampler read_qwen2_sampler(const Config& config);
Sampler read_qwen3_sampler(const Config& config);
Sampler read_internvl_sampler(const Config& config);
Sampler read_smolvlm_sampler(const Config& config);
Sampler read_embedding_gemma_sampler(const Config& config);
Sampler read_muse_sampler(const Config& config);
Sampler read_pe_sampler(const Config& config);
Sampler read_molmo2_sampler(const Config& config);
Sampler read_molmo3_sampler(const Config& config);

Sampler read_glm4v_sampler(const Config& config);
Sampler read_glm46v_sampler(const Config& config);
Sampler read_glm5_sampler(const Config& config);
Sampler read_glmga_sampler(const Config& config);

}  // namespace tilefeed::detail
