// Converts between Python and the C++ API's handles. An empty handle or an unknown dim is None, and
// a dim that is a number is an int.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "runtime/python/native.h"

namespace tenon {

template <class Handle>
nb::object OrNone(const Handle& handle) {
  return handle ? nb::cast(handle, nb::rv_policy::copy) : nb::none();
}

nb::list PlainValues(const std::vector<Value>& values);
std::vector<Value> ValuesOf(const nb::handle& values);

nb::object PlainDim(Dim dim);
nb::object PlainDims(const std::optional<Dims>& dims);
Dim DimOf(const nb::handle& dim);
std::optional<Dims> DimsOf(const nb::handle& dims);

// Of pairs of a name and a value. A string is bytes, both ways.
nb::list PlainAttributes(const Attributes& attributes);
Attributes AttributesOf(const nb::handle& pairs);

}  // namespace tenon
