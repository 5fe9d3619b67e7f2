/* A pipeline file in the background, with progress, and Ctrl-C to cancel:
 *     background_c PIPELINE.xml INPUT OUTPUT_FOLDER */
#include <plenor/abi/host.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted = 0;

static void interrupt(int number) { interrupted = number; }

static plenor_status follow(plenor_run* run, plenor_error* error) {
  while (!plenor_run_wait(run, 0.2)) {
    char stage[80];
    const double fraction = plenor_run_progress(run, stage, sizeof stage);
    fprintf(stderr, "%s: %.0f%%\n", stage, 100 * fraction);
    if (interrupted) plenor_run_cancel(run);
  }
  return plenor_run_results(run, NULL, 0, error);
}

int main(int count, char** words) {
  if (count != 4) return 2;
  signal(SIGINT, interrupt);
  plenor_message message;
  plenor_error* error = plenor_message_init(&message);
  plenor_registry* registry = NULL;
  plenor_analyser* analyser = NULL;
  plenor_pipeline* pipeline = NULL;
  plenor_run* run = NULL;

  int failed = plenor_registry_create(NULL, &registry, error) ||
               plenor_analyser_create(registry, NULL, &analyser, error) ||
               plenor_pipeline_create(words[1], &pipeline, error);
  const plenor_attribute variables[] = {{"input", PLENOR_TEXT, 0, words[2]},
                                        {"output", PLENOR_TEXT, 0, words[3]}};
  const plenor_request request = {
      .size = sizeof request, .pipeline = pipeline, .parameters = variables, .parameter_count = 2};
  failed = failed || plenor_start(analyser, &request, &run, error) || follow(run, error);
  if (failed) fprintf(stderr, "%s\n", message.text);

  plenor_run_release(run);
  plenor_pipeline_release(pipeline);
  plenor_analyser_release(analyser);
  plenor_registry_release(registry);
  return failed;
}
