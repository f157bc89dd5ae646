// Where the public API meets the core: conversions both ways, and the guard against exceptions.
#pragma once

#include <exception>
#include <new>
#include <type_traits>

#include "graph/tensor/tensor.h"
#include "graph/tensor/type.h"
#include "inference/facts/fact.h"
#include "runtime/execution/run_options.h"
#include "tenon/tenon.h"

namespace tenon {

namespace core {
struct Attribute;
}  // namespace core

struct Tensor::Impl {
  core::Tensor tensor;
  Shape shape;
  Status status;
};

struct [[gnu::visibility("hidden")]] Profile::Impl {
  struct Event {
    const core::Node* node;
    core::RunOptions::Time start;
    core::RunOptions::Time end;
    core::Shape shape;  // of its first output
  };

  core::RunOptions::Time origin = core::RunOptions::Time::clock::now();
  std::vector<Event> events;                          // in the order in which they ended
  std::vector<std::shared_ptr<const void>> sessions;  // which own the nodes
};

// Names the private parts of the public classes.
struct Access {
  using TensorImpl = Tensor::Impl;
  using OptionsImpl = SessionOptions::Impl;
  using ModelImpl = Model::Impl;
  using ProfileImpl = Profile::Impl;
  using Form = Source::Form;

  template <class Handle>
  static auto& ImplOf(Handle& handle) {
    return handle.impl_;
  }
  template <class Context>
  using ImplFor = typename Context::Impl;
  template <class Context>
  static Context MakeContext(ImplFor<Context>& impl) {
    return Context(impl);
  }

  static Form FormOf(const Source& source) { return source.form_; }
  static const std::filesystem::path& PathOf(const Source& source) { return source.path_; }
  static std::string_view ContentOf(const Source& source) { return source.content_; }

  static Outcome MakeOutcome(bool rewrote, std::string_view reason) {
    return {rewrote, std::string(reason)};
  }
  static bool Rewrote(const Outcome& outcome) { return outcome.rewrote_; }
  static const std::string& ReasonOf(const Outcome& outcome) { return outcome.reason_; }

  // See Callback. A number and an unknown dim belong to none.
  template <class Handle>
  static auto& ReferentOf(Handle& handle) {
    return handle.referent_;
  }
  static Dim MakeDim(const core::Dim& inner, uint64_t callback) {
    Dim dim(inner.offset());
    dim.terms_ = {inner.polynomial(), callback};
    return dim;
  }
  static const Referent& TermsOf(const Dim& dim) { return dim.terms_; }
  static core::Dim Unchecked(Dim dim) {
    return {static_cast<const core::Polynomial*>(dim.terms_.pointer), dim.offset_};
  }
};

Status FromCore(const core::Status& status);
core::Status ToCore(const Status& status);

// kUnknown for a number that ONNX does not define.
inline DType ToCore(DType dtype) { return core::DTypeFromCode(static_cast<int64_t>(dtype)); }

Type FromCore(const core::Type& type);
core::Type ToCore(const Type& type);

Tensor FromCore(core::Tensor tensor);
core::StatusOr<core::Tensor> ToCore(const Tensor& tensor);
// A tensor that may outlive the caller's memory.
core::StatusOr<core::Tensor> ToOwnedCore(const Tensor& tensor);

// Gives the copies of a tensor, if there are any, elements of their own.
void Detach(Tensor& tensor) noexcept;

Datum FromCore(core::Datum datum);
// A sequence with no items takes `dtype`.
core::StatusOr<core::Datum> ToCore(const Datum& datum, DType dtype);

core::StatusOr<std::vector<core::Attribute>> ToCore(const Attributes& attributes);

// Describes the exception that is being handled.
Status CurrentException() noexcept;

// Calls a function that gives a core::Status or a core::StatusOr, and gives a Status or a Result.
template <class Function>
auto Guard(const Function& function) noexcept {
  using Inner = std::invoke_result_t<Function>;
  if constexpr (std::is_same_v<Inner, core::Status>) {
    try {
      return FromCore(function());
    } catch (...) {
      return CurrentException();
    }
  } else {
    using Outer = Result<typename Inner::value_type>;
    try {
      Inner result = function();
      return result.ok() ? Outer(*std::move(result)) : Outer(FromCore(result.status()));
    } catch (...) {
      return Outer(CurrentException());
    }
  }
}

// What a handle that is empty, or ran out of memory, refers to. Making it allocates nothing.
template <class T>
const T& Empty() {
  static const T empty{};
  return empty;
}

// Short enough to allocate nothing.
inline Status OutOfMemory() noexcept { return {StatusCode::kOutOfMemory, "out of memory"}; }

// For a static object.
template <class T>
std::shared_ptr<const T> Unowned(const T& object) noexcept {
  return {std::shared_ptr<void>(), &object};
}

}  // namespace tenon
