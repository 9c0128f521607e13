/* Runs the function `main` of a .smalti file, with only the runtime library.
 *
 *   run_module layer.smalti cpu y.bin 211x173 a.bin 173x307 b.bin
 *
 * Each input is a shape and a file of raw elements. The results are written one
 * after another. */

#include <smalti/runtime.h>

#include <stdio.h>
#include <stdlib.h>

enum { kMaxTensors = 32 };

static void require(bool condition, const char *fault, const char *subject) {
  if (condition)
    return;
  fprintf(stderr, "error: %s%s\n", fault, subject);
  exit(1);
}

static void check(smalti_error *error) {
  require(!error, error ? smalti_error_message(error) : "", "");
}

static void *readFile(const char *path, size_t *bytes) {
  FILE *file = fopen(path, "rb");
  require(file && fseek(file, 0, SEEK_END) == 0, "cannot read ", path);
  *bytes = ftell(file);
  void *data = malloc(*bytes + 1);
  require(data && fseek(file, 0, SEEK_SET) == 0 &&
              fread(data, 1, *bytes, file) == *bytes,
          "cannot read ", path);
  fclose(file);
  return data;
}

static smalti_tensor readInput(smalti_tensor declared, char *shape,
                               const char *path) {
  for (uint32_t dim = 0; dim < declared.rank; ++dim)
    declared.shape[dim] = strtoll(shape + (*shape == 'x'), &shape, 10);
  size_t bytes = 0;
  declared.data = readFile(path, &bytes);
  require(bytes == smalti_tensor_bytes(&declared), "the shape does not fit ",
          path);
  return declared;
}

int main(int argc, char **argv) {
  require(argc >= 4, "usage: run_module MODULE DEVICE OUTPUT [SHAPE INPUT]...",
          "");
  smalti_device *device = NULL;
  smalti_module *module = NULL;
  smalti_call *call = NULL;
  check(smalti_device_open(argv[2], /*threads=*/0, &device));
  check(smalti_module_load_file(device, argv[1], &module));
  check(smalti_call_create(module, "main", &call));

  size_t inputCount = 0, outputCount = 0;
  const smalti_tensor *declared = smalti_call_inputs(call, &inputCount);
  smalti_call_outputs(call, &outputCount);
  require((size_t)argc == 4 + (2 * inputCount) &&
              inputCount + outputCount <= kMaxTensors,
          "expected a shape and a file for each input of ", argv[1]);
  smalti_tensor tensors[kMaxTensors] = {0}, *outputs = tensors + inputCount;
  for (size_t i = 0; i < inputCount; ++i)
    tensors[i] = readInput(declared[i], argv[4 + (2 * i)], argv[5 + (2 * i)]);

  check(smalti_call_infer(call, tensors, inputCount, outputs, outputCount));
  for (size_t i = 0; i < outputCount; ++i)
    outputs[i].data = malloc(smalti_tensor_bytes(&outputs[i]) + 1);
  check(smalti_call_invoke(call, tensors, inputCount, outputs, outputCount));
  fputs(smalti_call_explain(call), stdout);

  FILE *file = fopen(argv[3], "wb");
  require(file, "cannot write ", argv[3]);
  for (size_t i = 0; i < outputCount; ++i) {
    for (uint32_t dim = 0; dim < outputs[i].rank; ++dim)
      printf("%s%lld", dim == 0 ? "" : "x", (long long)outputs[i].shape[dim]);
    printf(" %s\n", smalti_dtype_name(outputs[i].dtype));
    fwrite(outputs[i].data, 1, smalti_tensor_bytes(&outputs[i]), file);
  }
  require(!ferror(file) && fclose(file) == 0, "cannot write ", argv[3]);

  for (size_t i = 0; i < inputCount + outputCount; ++i)
    free(tensors[i].data);
  smalti_call_free(call);
  smalti_module_free(module);
  smalti_device_free(device);
  return 0;
}
