#include "live/live_stack.hpp"

#include "correlate/summary.hpp"

namespace plenor::cpi {

using plugin::Value;

void LiveStack::rehearse(const Value& blank) const {
  Spec lit = blank.spec();
  const Summary summary = Summary::read(lit);
  for (const auto& [name, shape] :
       {std::pair("mean_a", summary.a.shape), {"mean_b", summary.b.shape}}) {
    set_array(lit.attributes, name, shape, std::vector<double>(shape.volume(), 1));
  }
  merge({blank, job_.relabel(blank, lit)});
}

void LiveStack::add(Runs pairs) {
  if (window_ > 0) pairs = intersection(pairs, {{window_start(pairs.back().end()), window_}});
  if (total(pairs) < cameras_.fewest()) return;
  Value stack = cameras_.reconstruct(pairs);
  merged_.reset();
  // Small batches are joined, which bounds the parts of a window.
  const auto is_open = [&](const Part& part) {
    return window_ == 0 || pairs.back().end() - part.pairs.front().first <= window_ / 8;
  };
  if (!parts_.empty() && is_open(parts_.back())) {
    Part& last = parts_.back();
    last.stack = merge({last.stack, stack});
    extend(last.pairs, pairs);
  } else {
    parts_.push_back({std::move(pairs), std::move(stack)});
  }
  if (window_ > 0) trim(window_ / 8);
}

Index LiveStack::oldest_needed() const {
  if (window_ == 0) return std::numeric_limits<Index>::max();
  return parts_.empty() ? 0 : window_start(parts_.back().pairs.back().end());
}

Index LiveStack::window_start(Index end) const {
  const Index first = cameras_.wanted().front().first;
  return end - window_ <= first ? end - window_
                                : first + round_up(end - window_ - first, cameras_.unit());
}

void LiveStack::trim(Index slack) {
  const Index first = oldest_needed();
  while (parts_.front().pairs.front().first < first) {
    Part& oldest = parts_.front();
    const Runs rest = intersection(oldest.pairs, {{first, window_}});
    if ((total(rest) <= slack || total(rest) < cameras_.fewest()) && parts_.size() > 1) {
      parts_.pop_front();
    } else {
      oldest = {rest, cameras_.reconstruct(rest)};
    }
  }
}

void LiveStack::fill_window() {
  if (window_ == 0 || parts_.empty()) return;
  const Runs missing = cameras_.held(oldest_needed(), parts_.front().pairs.front().first);
  if (total(missing) < cameras_.fewest()) return;
  parts_.push_front({missing, cameras_.reconstruct(missing)});
  merged_.reset();
}

Runs LiveStack::pairs() const {
  Runs all;
  for (const Part& part : parts_) extend(all, part.pairs);
  return all;
}

Value LiveStack::stack() {
  if (!merged_) {
    std::vector<Value> stacks;
    for (const Part& part : parts_) stacks.push_back(part.stack);
    merged_ = merge(stacks);
  }
  return *merged_;
}

Value LiveStack::merge(const std::vector<Value>& stacks) const {
  if (stacks.size() == 1) return stacks.front();
  std::vector<plugin::Argument> parts;
  parts.reserve(stacks.size());
  for (const Value& stack : stacks) parts.push_back({"parts", stack});
  return job_.keep(job_.call("cpi.merge", parts));
}

}  // namespace plenor::cpi
