// usage: main MODEL IMAGE OUTPUT
// Writes the tensor that MODEL's processor makes of IMAGE's first page, as raw float32.
// Build it with: cc -std=c11 main.c $(pkg-config --cflags --libs tilefeed)
#include <stdio.h>
#include <stdlib.h>
#include <tilefeed/tilefeed.h>

static tilefeed_error error;

static void check(tilefeed_status status) {
  if (status == TILEFEED_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: %s MODEL IMAGE OUTPUT\n", argv[0]);
    return EXIT_FAILURE;
  }
  tilefeed_recipe* recipe = NULL;
  tilefeed_document* document = NULL;
  check(tilefeed_recipe_from_config(argv[1], NULL, &recipe, &error));
  check(tilefeed_document_open(argv[2], NULL, &document, &error));

  // A server can admit or refuse the request here, before any pixel is decoded.
  tilefeed_size size;
  tilefeed_plan* plan = NULL;
  tilefeed_plan_info info = {.struct_size = sizeof info};
  check(tilefeed_document_page_size(document, 0, &size, &error));
  check(tilefeed_plan_images(recipe, &size, 1, NULL, &plan, &error));
  check(tilefeed_plan_describe(plan, &info, &error));
  printf("%lld tokens, %zu bytes\n", (long long)info.tokens, info.output_bytes);

  tilefeed_page* page = NULL;
  tilefeed_image image = {.struct_size = sizeof image};
  check(tilefeed_document_decode(document, 0, recipe, &page, &error));
  check(tilefeed_page_image(page, &image, &error));
  void* pixel_values = calloc(info.output_bytes, 1);
  check(tilefeed_run_cpu(plan, &image, 1, pixel_values, info.output_bytes, /*threads=*/0, &error));

  FILE* file = fopen(argv[3], "wb");
  if (file == NULL || fwrite(pixel_values, info.output_bytes, 1, file) != 1 || fclose(file) != 0) {
    perror(argv[3]);
    exit(EXIT_FAILURE);
  }
  free(pixel_values);
  tilefeed_page_free(page);
  tilefeed_plan_free(plan);
  tilefeed_document_free(document);
  tilefeed_recipe_free(recipe);
  return EXIT_SUCCESS;
}
