// Values as bytes, in the machine's own order: for checkpoints, and for the ranks of a cluster.
#pragma once

#include <functional>

#include "devices/boxes.hpp"

namespace plenor {

using Put = std::function<void(const void* data, std::size_t bytes)>;
/// Takes the same pieces as were put, and throws Error if they are not there.
using Get = std::function<void(void* data, std::size_t bytes)>;

void put_number(const Put& put, std::int64_t number);
std::int64_t get_number(const Get& get);

void put_text(const Put& put, std::string_view text);
std::string get_text(const Get& get);

void put_shape(const Put& put, const Shape& shape);
Shape get_shape(const Get& get);

/// A table, as one text.
std::string packed_rows(const Attributes& table);
/// `columns` is the table without rows.
Attributes unpacked_rows(std::string_view packed, const Attributes& columns);

/// Gathers the pieces in `bytes`.
Put appending_to(std::string& bytes);
/// Hands out `bytes`, which must outlive it.
Get taking_from(std::string_view bytes);

}  // namespace plenor
