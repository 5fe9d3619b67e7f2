/* Written against the first ABI, and never to be edited: it stands for hosts in the field.
 * `host FOLDER DEVICE` runs old.add, from that folder, in a pipeline in the background. */
#include <plenor/abi/host.h>
#include <stdio.h>

int main(int count, char** words) {
  if (count != 3) return 2;
  plenor_message message;
  plenor_error* error = plenor_message_init(&message);
  plenor_registry* registry = NULL;
  plenor_analyser* analyser = NULL;
  plenor_pipeline* pipeline = NULL;
  plenor_run* run = NULL;
  plenor_value* sum = NULL;

  const char *folder = words[1], *raw = "raw", *added = "added";
  const plenor_registry_options options = {sizeof options, &folder, 1, 0};
  const plenor_settings settings = {sizeof settings, words[2], NULL, 64 << 20, 2};
  uint8_t pixels[] = {1, 2, 3, 4, 5, 6};
  const int64_t transposed[] = {1, 3}, amount = 40;
  const plenor_array array = {.size = sizeof array,
                              .dtype = PLENOR_UINT8,
                              .shape = {2, {3, 2}},
                              .data = pixels,
                              .strides = transposed};
  const plenor_attribute parameter = {"amount", PLENOR_INTEGER, 1, &amount};
  const plenor_step steps[] = {
      {sizeof(plenor_step), PLENOR_STEP_INPUT, raw, NULL, NULL, 0, NULL, 0},
      {sizeof(plenor_step), PLENOR_STEP_OPERATION, added, "old.add", &raw, 1, &parameter, 1},
      {sizeof(plenor_step), PLENOR_STEP_WRITE, NULL, NULL, &added, 1, NULL, 0}};
  plenor_argument argument = {raw, NULL, NULL};

  int failed = plenor_registry_create(&options, &registry, error) ||
               plenor_analyser_create(registry, &settings, &analyser, error) ||
               plenor_value_wrap(&array, &argument.value, error) ||
               plenor_pipeline_create(NULL, &pipeline, error);
  for (int i = 0; i < 3; ++i) failed = failed || plenor_pipeline_add(pipeline, &steps[i], error);
  const plenor_request request = {
      .size = sizeof request, .pipeline = pipeline, .arguments = &argument, .argument_count = 1};
  failed = failed || plenor_start(analyser, &request, &run, error) ||
           plenor_run_results(run, &sum, 1, error);

  if (failed) fprintf(stderr, "%s\n", message.text);
  for (int i = 0; !failed && i < 6; ++i) printf("%d ", ((const uint8_t*)plenor_value_data(sum))[i]);
  plenor_registry_release(registry);
  plenor_analyser_release(analyser);
  plenor_pipeline_release(pipeline);
  plenor_value_release(argument.value);
  plenor_run_release(run);
  plenor_value_release(sum);
  return failed;
}
