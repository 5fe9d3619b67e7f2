/* A host in C: lists what there is, and runs an operation from and into its own memory. */
#include <plenor/abi/host.h>
#include <stdio.h>

static uint8_t pixels[48][64];
static int16_t slopes[48][64];

static plenor_status list(const plenor_registry* registry, plenor_error* error) {
  const plenor_attribute* all = plenor_find(plenor_registry_describe(registry), "operations");
  for (uint64_t i = 0; i < all->count; ++i) {
    const plenor_attribute* operation = (const plenor_attribute*)all->data + i;
    printf("operation: %s\n", (const char*)plenor_find(operation, "name")->data);
  }
  const plenor_device* const* devices = NULL;
  size_t count = 0;
  const plenor_status status = plenor_registry_devices(registry, &devices, &count, error);
  for (size_t i = 0; i < count; ++i) printf("device: %s\n", devices[i]->name);
  return status;
}

static plenor_status wrap(void* data, int32_t dtype, plenor_value** value, plenor_error* error) {
  const plenor_array array = {
      .size = sizeof array, .dtype = dtype, .shape = {2, {48, 64}}, .data = data};
  return plenor_value_wrap(&array, value, error);
}

int main(void) {
  plenor_message message;
  plenor_error* error = plenor_message_init(&message);
  plenor_registry* registry = NULL;
  plenor_analyser* analyser = NULL;
  plenor_argument image = {.input = "image"};
  plenor_output edges = {0};
  const plenor_attribute axis = {"axis", PLENOR_TEXT, 0, "x"};
  const plenor_request sobel = {.size = sizeof sobel,
                                .operation = "improc.sobel",
                                .arguments = &image,
                                .argument_count = 1,
                                .parameters = &axis,
                                .parameter_count = 1,
                                .outputs = &edges,
                                .output_count = 1};
  pixels[24][32] = 100;

  const int failed = plenor_registry_create(NULL, &registry, error) || list(registry, error) ||
                     plenor_analyser_create(registry, NULL, &analyser, error) ||
                     wrap(pixels, PLENOR_UINT8, &image.value, error) ||
                     wrap(slopes, PLENOR_INT16, &edges.into, error) ||
                     plenor_compute(analyser, &sobel, NULL, 0, error);
  if (failed) fprintf(stderr, "%s\n", message.text);
  if (!failed) printf("slope: %d\n", slopes[24][31]);

  plenor_value_release(edges.into);
  plenor_value_release(image.value);
  plenor_analyser_release(analyser);
  plenor_registry_release(registry);
  return failed;
}
