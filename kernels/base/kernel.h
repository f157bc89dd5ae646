// What a kernel is, and what it works with.
#pragma once

#include <any>
#include <atomic>
#include <functional>
#include <optional>
#include <string_view>

#include "absl/types/span.h"
#include "graph/base/status.h"
#include "graph/ir/op.h"
#include "graph/tensor/tensor.h"
#include "kernels/base/thread_pool.h"

namespace tenon::core {

class TensorPool;

// Memory that was set aside for an output.
struct Reservation {
  std::byte* data = nullptr;
  int64_t bytes = -1;    // -1: none, allocate
  bool is_exact = true;  // otherwise it serves any output that fits
};

// Work that a kernel can do once for all runs, such as packing its weights.
struct Preparation {
  // Gives what KernelContext::state will, or nothing if the inputs are invalid. The state outlives
  // the operator, and must not refer to it. A Status is the reason to refuse the node. It is null
  // for a kernel that only gains from a state that another node makes anyway, as a Gather does from
  // the packed table of a tied output layer.
  std::function<std::any()> make;
  // The inputs that the state is made from. Once it exists, the kernel does not read the elements
  // of those in `unread`.
  Ints sources;
  Ints unread;
  // Nodes with equal sources and equal keys share one state, whatever their operators.
  std::string key;
  // Whether the key says all that matters of their shapes.
  bool ignores_shapes = false;
  // If set, gives the first source back from the state.
  std::function<StatusOr<Tensor>(const std::any&)> restore;
};

// The inputs of a node that is being prepared.
class ConstantInputs {
 public:
  // Null where an input is omitted, and no tensor where it is not a constant.
  explicit ConstantInputs(absl::Span<const Datum* const> inputs) : inputs_(inputs) {}

  // No tensor unless it is a constant.
  Tensor operator[](int i) const {
    return IsOmitted(i) || IsVariable(i) ? Tensor() : std::get<Tensor>(*inputs_[i]);
  }
  bool IsVariable(int i) const {
    return !IsOmitted(i) && !std::holds_alternative<Tensor>(*inputs_[i]);
  }

 private:
  bool IsOmitted(int i) const { return i < 0 || i >= inputs_.size() || !inputs_[i]; }

  absl::Span<const Datum* const> inputs_;
};

struct KernelCall {
  const Op& op;
  absl::Span<const Datum* const> inputs;  // null where omitted
  absl::Span<Datum> outputs;
  ThreadPool& pool;
  absl::Span<const Reservation> reservations;  // per output, or empty
  const std::any* state = nullptr;             // from the kernel's Preparation
  std::atomic<uint64_t>* draws = nullptr;      // of a random operator: how often its node has drawn
  std::optional<uint32_t> seed;                // of a random operator, in place of its own
  TensorPool* tensors = nullptr;               // for the outputs that have no reservation
  Datum* expiring = nullptr;                   // the first input, if the kernel may take it
};

// Operands have the types that the operator's schema allows, if it has one. Nothing is promised of
// their shapes or values: a kernel checks whatever it relies on.
class KernelContext {
 public:
  explicit KernelContext(const KernelCall& call) : call_(call) {}

  const Op& op() const { return call_.op; }
  ThreadPool& pool() const { return call_.pool; }

  int num_inputs() const { return static_cast<int>(call_.inputs.size()); }
  // No tensor where the input is omitted.
  const Tensor& input(int i) const;
  const Datum& datum(int i) const;
  // The first input, which is not copied if nothing reads it later. See Kernel::Reuse.
  Datum TakeFirst() {
    if (call_.expiring) return std::move(*call_.expiring);
    return datum(0);
  }
  // An argument that is the attribute `name` in old opsets and input `i` in new ones.
  Tensor Param(std::string_view name, int i) const {
    return input(i) ? input(i) : op().AsTensor(name);
  }

  int num_outputs() const { return static_cast<int>(call_.outputs.size()); }
  // Makes output `i`, for the kernel to fill. Past num_outputs(), it makes a tensor that is
  // dropped.
  StatusOr<Tensor> Output(int i, DType dtype, Shape shape);
  Status SetOutput(int i, Datum datum);

  // Numbers the times that a random operator draws, from 0, over all runs and all trips of loops.
  uint64_t NextDraw() const { return call_.draws ? call_.draws->fetch_add(1) : 0; }
  std::optional<uint32_t> seed() const { return call_.seed; }

  bool is_prepared() const { return call_.state && call_.state->has_value(); }
  // Null if the node was not prepared.
  template <class T>
  const T* state() const {
    return std::any_cast<T>(call_.state);
  }

 private:
  const KernelCall& call_;
};

struct Kernel {
  // What a kernel does with elements decides which types it has to handle itself.
  enum Access : uint8_t {
    kComputes,  // sees float for the narrower floats, and 8-bit integers for the packed ones
    kMoves,     // sees whole-byte elements, and need not know their type
    kViews,     // sees every type as it is; its first output may share its first input's memory
    kRaw,       // sees every type as it is
  };

  // So many outputs, from `output` on, extend the inputs from `input` on, as a present does its
  // past. If nothing else reads such an input, its output may be reserved in the very same memory.
  // A sequence may be taken instead, and the kernel sees to it that new items own their elements.
  struct Reuse {
    int output = 0;
    int input = 0;
    int count = 0;
  };

  constexpr Kernel Checking(Status (*function)(KernelContext&)) const {
    return {ops, since, run, access, prepare, function, reuse};
  }
  constexpr Kernel Reusing(int output, int input, int count = 1) const {
    return {ops, since, run, access, prepare, check, {output, input, count}};
  }

  std::string_view ops;  // see OpTable
  int since;
  Status (*run)(KernelContext&);
  Access access = kComputes;
  // Gives nothing if too few inputs are constants, or if `run` would refuse them. It sees every
  // type as it is. A node is not always prepared, so `run` must also work without a state.
  std::optional<Preparation> (*prepare)(const Op&, const ConstantInputs&) = nullptr;
  // Gives the errors of `run` that depend only on the attributes, and on which inputs and outputs
  // there are and their types, so that a session can refuse the node before any run.
  Status (*check)(KernelContext&) = nullptr;
  Reuse reuse = {0, 0, 0};
};

// Null if there is none.
const Kernel* FindKernel(std::string_view op_name, int opset);
inline const Kernel* FindKernel(const Op& op) {
  return op.definition() ? op.definition()->kernel : FindKernel(op.name(), op.opset());
}

// Calls the kernel's `check` with empty tensors that have the inputs' types, and their ranks if
// those are known.
Status CheckKernel(const Kernel& kernel, const Op& op, absl::Span<const Tensor> inputs,
                   int outputs);

// Converts operands as the kernel's Access says. Outputs that hold strings own their characters.
Status RunKernel(const Kernel& kernel, const KernelCall& call);

}  // namespace tenon::core
