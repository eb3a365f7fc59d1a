// The C API, for C11 and later and for any language that can call C. Link `tilefeed_c`.
//
// - A function that can fail returns a status. If it fails, it writes the cause to `error` unless that is NULL, and it
//   sets the handle that it would have made to NULL.
// - Set the `struct_size` of every struct that has one to its `sizeof`, also where the library fills it in. A later
//   release may add members at the end. In options, 0 is each member's default, and NULL stands for all defaults.
// - Free each handle with its own function, which also takes NULL. Handles may be freed in any order.
// - A pointer that the library gives is valid until the handle that it came from is freed.
// - Threads may share any handle but a `tilefeed_gpu`.
#ifndef TILEFEED_TILEFEED_H
#define TILEFEED_TILEFEED_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tilefeed_status {
  TILEFEED_OK = 0,
  TILEFEED_INVALID_ARGUMENT = 1,  ///< A bad setting, size, index, pointer or buffer. Nothing was written or queued.
  TILEFEED_DECODE_ERROR = 2,      ///< An image file is missing, unsupported, damaged or too large.
  TILEFEED_CUDA_ERROR = 3,        ///< There is no usable GPU, or a CUDA call failed.
  TILEFEED_OUT_OF_MEMORY = 4,     ///< On the host.
  TILEFEED_OTHER_ERROR = 5        ///< Such as a model's config file that cannot be read.
} tilefeed_status;

/// The caller's own, so that a message never depends on the thread that reads it.
typedef struct tilefeed_error {
  char message[1024];  ///< It ends with a zero byte. A longer one is cut between two characters.
} tilefeed_error;

/// The library's version, as "major.minor.patch".
const char* tilefeed_version(void);

// Images

typedef struct tilefeed_size {
  int32_t width;
  int32_t height;
} tilefeed_size;

/// Each channel is one byte, unless the name ends in F32. Those need a recipe with the setting `float_pixels`.
enum tilefeed_format {
  TILEFEED_RGB = 0,
  TILEFEED_BGR = 1,
  TILEFEED_GRAY = 2,
  TILEFEED_RGBA = 3,  ///< The fourth byte is ignored.
  TILEFEED_BGRA = 4,
  TILEFEED_PLANAR_RGB = 5,
  TILEFEED_RGBA_ON_WHITE = 6,  ///< Blended onto white by its alpha.
  TILEFEED_BGRA_ON_WHITE = 7,
  TILEFEED_GRAY_F32 = 8,
  TILEFEED_RGB_F32 = 9,
  TILEFEED_PLANAR_RGB_F32 = 10
};

enum tilefeed_memory {
  TILEFEED_HOST = 0,
  TILEFEED_DEVICE = 1,
  TILEFEED_PINNED = 2  ///< Page-locked host memory, which the GPU may still read after a call has returned.
};

/// Pixels that the caller owns, top row first, at any alignment.
typedef struct tilefeed_image {
  size_t struct_size;
  const void* data;
  tilefeed_size size;
  int32_t format;              ///< A `tilefeed_format`.
  int32_t memory;              ///< A `tilefeed_memory`.
  int64_t row_stride_bytes;    ///< 0 means that rows are packed.
  int64_t plane_stride_bytes;  ///< For a planar format; 0 means `height` row strides.
} tilefeed_image;

// Recipes

/// A model's settings for images.
typedef struct tilefeed_recipe tilefeed_recipe;
/// A model's settings for clips.
typedef struct tilefeed_video_recipe tilefeed_video_recipe;

/// Whose bits to reproduce.
enum tilefeed_match { TILEFEED_PILLOW13 = 0, TILEFEED_PILLOW12 = 1, TILEFEED_TORCHVISION = 2 };

typedef struct tilefeed_recipe_options {
  size_t struct_size;
  const char* overrides;  ///< A JSON object whose settings win over the model's.
  int64_t match;          ///< A `tilefeed_match`. Clips ignore it, since they have only torchvision's bits.
} tilefeed_recipe_options;

/// `model` is a preset's name, a model's folder, one config file, or the id of a model in the Hugging Face cache.
tilefeed_status tilefeed_recipe_from_config(const char* model, const tilefeed_recipe_options* options,
                                            tilefeed_recipe** recipe, tilefeed_error* error);
/// `json` is the text of a config file.
tilefeed_status tilefeed_recipe_from_json(const char* json, const tilefeed_recipe_options* options,
                                          tilefeed_recipe** recipe, tilefeed_error* error);
/// The settings in effect, as JSON from which `tilefeed_recipe_from_json` makes the same recipe. NULL for NULL.
const char* tilefeed_recipe_settings(const tilefeed_recipe* recipe);
void tilefeed_recipe_free(tilefeed_recipe* recipe);

tilefeed_status tilefeed_video_recipe_from_config(const char* model, const tilefeed_recipe_options* options,
                                                  tilefeed_video_recipe** recipe, tilefeed_error* error);
tilefeed_status tilefeed_video_recipe_from_json(const char* json, const tilefeed_recipe_options* options,
                                                tilefeed_video_recipe** recipe, tilefeed_error* error);
void tilefeed_video_recipe_free(tilefeed_video_recipe* recipe);

// Plans

/// Everything about a batch that follows from its sizes.
typedef struct tilefeed_plan tilefeed_plan;

/// Pixels have one of the first four. U8 is the resized byte, not normalised.
enum tilefeed_dtype {
  TILEFEED_F32 = 0,
  TILEFEED_F16 = 1,
  TILEFEED_BF16 = 2,
  TILEFEED_U8 = 3,
  TILEFEED_I64 = 4,
  TILEFEED_I32 = 5,
  TILEFEED_BOOL = 6
};

enum tilefeed_layout {
  TILEFEED_NATIVE = 0,  ///< The order of elements that the model's own processor gives. Clips have no other.
  TILEFEED_CHW = 1,     ///< Each tile is [3, height, width].
  TILEFEED_PATCHES = 2  ///< Each tile is [patches, 3 * patch * patch].
};

typedef struct tilefeed_plan_options {
  size_t struct_size;
  int32_t dtype;   ///< A `tilefeed_dtype`.
  int32_t layout;  ///< A `tilefeed_layout`.
  int64_t padded;  ///< If not 0, the batch is shaped as Hugging Face does, with its zeros and masks.
  /// For a processor that pads by sample, the number of images in each. By default each image is a sample.
  const int32_t* images_per_sample;
  size_t sample_count;
} tilefeed_plan_options;

typedef struct tilefeed_clip {
  size_t struct_size;
  tilefeed_size size;
  int64_t frames;
  double fps;       ///< 0 if it is not known.
  double duration;  ///< In seconds. 0 means `frames / fps`.
} tilefeed_clip;

tilefeed_status tilefeed_plan_images(const tilefeed_recipe* recipe, const tilefeed_size* sizes, size_t count,
                                     const tilefeed_plan_options* options, tilefeed_plan** plan, tilefeed_error* error);
/// The plan's images are the sampled frames of each clip, one clip after another.
tilefeed_status tilefeed_plan_clips(const tilefeed_video_recipe* recipe, const tilefeed_clip* clips, size_t count,
                                    const tilefeed_plan_options* options, tilefeed_plan** plan, tilefeed_error* error);
void tilefeed_plan_free(tilefeed_plan* plan);

typedef struct tilefeed_plan_info {
  size_t struct_size;
  size_t output_bytes;  ///< The size of the memory that holds all the tensors of pixels.
  size_t image_count;
  size_t clip_count;
  size_t tensor_count;
  int64_t tokens;  ///< Of all the images or clips.
} tilefeed_plan_info;

/// What one image becomes, in the plan's first tensor.
typedef struct tilefeed_image_info {
  size_t struct_size;
  tilefeed_size resized;  ///< The image that the tiles are cut from.
  tilefeed_size tile;
  int32_t rows;  ///< The grid of tiles; 0 x 0 if the image is not split.
  int32_t cols;
  int64_t tiles;   ///< Those of the grid, plus the thumbnail.
  int64_t tokens;  ///< Image tokens in the prompt; 0 if they are not known.
  size_t offset_bytes;
  size_t bytes;
} tilefeed_image_info;

/// What one clip becomes.
typedef struct tilefeed_clip_info {
  size_t struct_size;
  size_t frame_count;
  const int32_t* frames;     ///< Those that the model samples, from 0. They are the only ones to decode.
  const double* timestamps;  ///< Of each of those, in seconds. NULL if the clip's rate is not known.
  tilefeed_size tile;        ///< The size of a frame in the tensor.
  int64_t grid[3];           ///< Steps, rows and columns of patches. A step is the frames that share a patch.
  int64_t tokens;            ///< Video tokens in the prompt; 0 if they are not known.
  size_t offset_bytes;
  size_t bytes;
} tilefeed_clip_info;

/// A contiguous tensor, under Hugging Face's name.
typedef struct tilefeed_tensor_info {
  size_t struct_size;
  const char* name;
  int32_t dtype;  ///< A `tilefeed_dtype`.
  int32_t rank;
  const int64_t* shape;
  size_t offset_bytes;  ///< In the plan's output. 0 for a side output, which is not part of that.
  size_t bytes;
} tilefeed_tensor_info;

tilefeed_status tilefeed_plan_describe(const tilefeed_plan* plan, tilefeed_plan_info* info, tilefeed_error* error);
tilefeed_status tilefeed_plan_image(const tilefeed_plan* plan, size_t index, tilefeed_image_info* info,
                                    tilefeed_error* error);
tilefeed_status tilefeed_plan_clip(const tilefeed_plan* plan, size_t index, tilefeed_clip_info* info,
                                   tilefeed_error* error);
tilefeed_status tilefeed_plan_tensor(const tilefeed_plan* plan, size_t index, tilefeed_tensor_info* info,
                                     tilefeed_error* error);

/// Side outputs are the tensors that go with the pixels and follow from the sizes, such as `image_grid_thw`.
tilefeed_status tilefeed_plan_side_count(const tilefeed_plan* plan, size_t* count, tilefeed_error* error);
tilefeed_status tilefeed_plan_side(const tilefeed_plan* plan, size_t index, tilefeed_tensor_info* info,
                                   tilefeed_error* error);
/// `output` is host memory.
tilefeed_status tilefeed_plan_write_side(const tilefeed_plan* plan, size_t index, void* output, size_t output_bytes,
                                         tilefeed_error* error);

// The CPU

/// Runs `plan` on host images into host memory, on `threads` threads at most. 0 means all the process's CPUs.
tilefeed_status tilefeed_run_cpu(const tilefeed_plan* plan, const tilefeed_image* images, size_t count, void* output,
                                 size_t output_bytes, int32_t threads, tilefeed_error* error);

// The GPU. A `stream` is a cudaStream_t of the device's primary context, and NULL is the default stream.

/// Runs plans on one GPU, and owns cached weights and scratch for that. Use it from one thread at a time.
typedef struct tilefeed_gpu tilefeed_gpu;
/// A plan whose tables are on the device. Keep it as long as a CUDA graph that captured it.
typedef struct tilefeed_prepared tilefeed_prepared;

/// At most `threads` threads pack pageable pixels for the upload. 0 means up to 8.
tilefeed_status tilefeed_gpu_open(int32_t device, int32_t threads, tilefeed_gpu** gpu, tilefeed_error* error);
/// Queues `plan` on `stream`, writing to `output` in device memory. Images in TILEFEED_HOST memory have been read when
/// it returns. Keep the others, and `output`, until the stream has passed this call.
tilefeed_status tilefeed_gpu_run(tilefeed_gpu* gpu, const tilefeed_plan* plan, const tilefeed_image* images,
                                 size_t count, void* output, size_t output_bytes, void* stream, tilefeed_error* error);
/// Uploads the plan's tables on `stream`, and waits for that.
tilefeed_status tilefeed_gpu_prepare(tilefeed_gpu* gpu, const tilefeed_plan* plan, void* stream,
                                     tilefeed_prepared** prepared, tilefeed_error* error);
/// Waits for the work that it queued.
void tilefeed_gpu_free(tilefeed_gpu* gpu);

/// The workspace that a run on images of these formats needs.
tilefeed_status tilefeed_prepared_workspace_bytes(const tilefeed_prepared* prepared, const tilefeed_image* images,
                                                  size_t count, size_t* bytes, tilefeed_error* error);
/// Launches kernels and does nothing else, so it may be captured. The images, `output` and `workspace` are device
/// memory. Runs that overlap each need a workspace of their own.
tilefeed_status tilefeed_prepared_run(const tilefeed_prepared* prepared, const tilefeed_image* images, size_t count,
                                      void* output, size_t output_bytes, void* workspace, size_t workspace_bytes,
                                      void* stream, tilefeed_error* error);
void tilefeed_prepared_free(tilefeed_prepared* prepared);

// Decoding

/// An image file or a PDF. Its pages count from 0.
typedef struct tilefeed_document tilefeed_document;
/// One decoded page.
typedef struct tilefeed_page tilefeed_page;

enum tilefeed_renderer { TILEFEED_POPPLER = 0, TILEFEED_PDFIUM = 1 };

/// The defaults give the pixels of transformers' `load_image`.
typedef struct tilefeed_decode_options {
  size_t struct_size;
  int64_t max_pixels;          ///< A larger page is refused from its header. 0 means Pillow's 178,956,970.
  int32_t white_background;    ///< If not 0, transparent pixels are blended onto white.
  int32_t scale_gray16;        ///< If not 0, 16-bit gray keeps its high byte, and is not clipped at 255.
  int32_t ignore_orientation;  ///< If not 0, the page stays as it is stored.
  int32_t pdf_renderer;        ///< A `tilefeed_renderer`.
  double pdf_dpi;              ///< 0 means 144.
  double pdf_timeout_seconds;  ///< For one page. 0 means 60.
  const char* pdf_password;
} tilefeed_decode_options;

/// Reads only the headers.
tilefeed_status tilefeed_document_open(const char* path, const tilefeed_decode_options* options,
                                       tilefeed_document** document, tilefeed_error* error);
/// The content of a file, which must stay unchanged until the document is freed.
tilefeed_status tilefeed_document_open_memory(const void* data, size_t bytes, const tilefeed_decode_options* options,
                                              tilefeed_document** document, tilefeed_error* error);
/// At least 1, or 0 for NULL.
size_t tilefeed_document_page_count(const tilefeed_document* document);
/// Decodes no pixel.
tilefeed_status tilefeed_document_page_size(const tilefeed_document* document, size_t index, tilefeed_size* size,
                                            tilefeed_error* error);
/// `recipe` may be NULL. With one, a PNG or GIF's transparent colour becomes what that model's processor makes of it.
tilefeed_status tilefeed_document_decode(const tilefeed_document* document, size_t index, const tilefeed_recipe* recipe,
                                         tilefeed_page** page, tilefeed_error* error);
void tilefeed_document_free(tilefeed_document* document);

/// Points `image` at the page's pixels, which are RGB or gray.
tilefeed_status tilefeed_page_image(const tilefeed_page* page, tilefeed_image* image, tilefeed_error* error);
/// Why the pixels may not be the picture that was meant, such as dropped alpha. NULL once `index` is past the last.
const char* tilefeed_page_warning(const tilefeed_page* page, size_t index);
void tilefeed_page_free(tilefeed_page* page);

#ifdef __cplusplus
}
#endif

#endif
