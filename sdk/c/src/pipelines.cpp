#include "handles.hpp"

using namespace plenor;
using namespace plenor::c;

plenor_status plenor_pipeline_create(const char* path, plenor_pipeline** pipeline,
                                     plenor_error* error) {
  return guard(error, [&] {
    plenor_pipeline*& made = cleared(pipeline, "pipeline");
    made = new plenor_pipeline{path != nullptr ? Pipeline::from_file(path) : Pipeline()};
  });
}

plenor_status plenor_pipeline_add(plenor_pipeline* pipeline, const plenor_step* step,
                                  plenor_error* error) {
  return guard(error, [&] {
    Pipeline& steps = required(pipeline, "pipeline")->pipeline;
    const plenor_step given =
        copy_sized(required(step, "step"), PLENOR_SIZE_UP_TO(plenor_step, parameter_count), "step");
    const Attributes parameters = group_of(given.parameters, given.parameter_count, "parameters");
    std::vector<std::string> sources;
    for (const char* source : Items(given.sources, given.source_count, "sources")) {
      sources.emplace_back(required(source, "a source"));
    }
    const auto name = [&] { return required(given.name, "name"); };
    const auto subject = [&] { return required(given.subject, "subject"); };
    switch (given.role) {
      case PLENOR_STEP_INPUT: steps.input(name()); break;
      case PLENOR_STEP_READ: steps.read(name(), subject(), parameters); break;
      case PLENOR_STEP_OPERATION: steps.step(name(), subject(), sources, parameters); break;
      case PLENOR_STEP_WRITE:
        if (sources.size() != 1) refuse("a write step takes one source");
        steps.write(sources.front(), abi::text(given.subject), parameters);
        break;
      case PLENOR_STEP_VARIABLE: {
        Pipeline::Variable variable{name(), std::nullopt, ""};
        if (given.subject != nullptr) variable.fallback = given.subject;
        steps.variable(variable);
        break;
      }
      default: refuse("`role` cannot be ", given.role);
    }
  });
}

void plenor_pipeline_release(plenor_pipeline* pipeline) { delete pipeline; }
