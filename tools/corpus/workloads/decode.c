/* Usage: decode raw|jpeg ROUNDS PICTURE. Converts the picture with stb, and prints it once. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#include "stb_image.h"
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include "stb_image_write.h"

static void print(void *is_wanted, void *bytes, int size) {
  if (*(int *)is_wanted) fwrite(bytes, 1, size, stdout);
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  for (int left = atoi(argv[2]); left > 0; left--) {
    int width, height, channels, is_last = left == 1;
    stbi_uc *pixels = stbi_load(argv[3], &width, &height, &channels, 0);
    if (!pixels) {
      fprintf(stderr, "%s: %s\n", argv[3], stbi_failure_reason());
      return 1;
    }
    if (strcmp(argv[1], "jpeg") == 0)
      stbi_write_jpg_to_func(print, &is_last, width, height, channels, pixels, 85);
    else
      print(&is_last, pixels, width * height * channels);
    stbi_image_free(pixels);
  }
  return 0;
}
