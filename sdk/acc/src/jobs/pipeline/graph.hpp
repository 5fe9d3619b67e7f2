// A pipeline with its variables replaced and its connections resolved.
#pragma once

#include "plenor/acc/calls.hpp"
#include "plenor/acc/pipeline.hpp"

namespace plenor {

struct Link {
  Source source;       ///< the input that it feeds
  std::size_t step;    ///< where it comes from
  std::string output;  ///< of that step, if that is an operation
};

struct Vertex : Pipeline::Step {
  const OperationDescriptor* operation = nullptr;
  std::vector<Link> links{};
  /// Those of an operation that later steps take.
  std::vector<std::string> outputs{};
  bool used = false;
};

/// Throws Error, with the step's place, for the first thing that is wrong.
std::vector<Vertex> resolve(const std::vector<Pipeline::Variable>& declared,
                            const std::vector<Pipeline::Step>& steps, const Registry& registry,
                            const Variables& given);

/// The options of a read step.
OpenOptions open_options_of(Attributes parameters);

}  // namespace plenor
