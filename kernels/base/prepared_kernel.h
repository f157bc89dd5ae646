// Kernels whose attributes are tables or trees, which are built once for all runs.
#pragma once

#include <memory>

#include "kernels/base/kernel.h"

namespace tenon::core {

// T has `Status Read(const Op&)`, after which it must not refer to the operator, and
// `Status Run(KernelContext&) const`.
template <class T>
constexpr Kernel PreparedKernel(std::string_view ops, int since = 1) {
  const auto run = [](KernelContext& c) -> Status {
    if (const auto* prepared = c.state<std::shared_ptr<T>>()) return (*prepared)->Run(c);
    T tables;
    RETURN_IF_ERROR(tables.Read(c.op()));
    return tables.Run(c);
  };
  const auto prepare = [](const Op& op, const ConstantInputs&) -> std::optional<Preparation> {
    return Preparation{[&op] {
      const auto tables = std::make_shared<T>();
      const Status read = tables->Read(op);
      return read.ok() ? std::any(tables) : std::any(read);
    }};
  };
  return {ops, since, run, Kernel::kComputes, prepare};
}

}  // namespace tenon::core
