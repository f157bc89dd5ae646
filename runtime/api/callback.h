// One call of an application's transformer, shape rule or kernel, and the handles that it gets.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "graph/ir/graph.h"
#include "runtime/api/conversions.h"

namespace tenon {

namespace core {
class Match;
class Rewriter;
}  // namespace core

// The core's type that a handle refers to.
template <class Handle>
struct Inner;
// clang-format off
template <> struct Inner<Fact> { using Type = core::Fact; };
template <> struct Inner<Graph> { using Type = core::Graph; };
template <> struct Inner<Match> { using Type = core::Match; };
template <> struct Inner<Node> { using Type = core::Node; };
template <> struct Inner<Op> { using Type = core::Op; };
template <> struct Inner<Value> { using Type = core::Value; };
// clang-format on

// It lives for as long as the call lasts, and its handles work for just as long, on any thread.
class Callback {
 public:
  explicit Callback(core::Rewriter* rewriter = nullptr);
  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;
  ~Callback();

  // For a handle that is not empty. Throws ExpiredHandle.
  static Callback& Of(const Referent& referent);
  template <class Handle>
  static Callback& Of(const Handle& handle) {
    return Of(Access::ReferentOf(handle));
  }
  static Callback& Of(const core::Rewriter& rewriter);

  // Only that of a transformer has one.
  core::Rewriter& rewriter() const { return *rewriter_; }

  // A null pointer gives an empty handle.
  template <class Handle>
  Handle Wrap(const typename Inner<Handle>::Type* inner) const {
    Handle handle;
    if (inner) Access::ReferentOf(handle) = {inner, id_};
    return handle;
  }
  std::vector<Value> Wrap(absl::Span<const core::Value* const> values) const;
  Dim Wrap(const core::Dim& dim) const;
  std::optional<Dims> Wrap(const std::optional<core::Dims>& dims) const;

  // These take only this callback's handles. An empty one gives a null pointer.
  template <class Handle>
  const typename Inner<Handle>::Type* Unwrap(const Handle& handle) const {
    return static_cast<const typename Inner<Handle>::Type*>(Own(Access::ReferentOf(handle)));
  }
  std::vector<const core::Value*> Unwrap(const std::vector<Value>& values) const;
  core::Dim Unwrap(Dim dim) const;
  std::optional<core::Dims> Unwrap(const std::optional<Dims>& dims) const;

  // Holds an answer until the call ends, so that a loop can run over part of it.
  template <class T>
  const T& Keep(T answer) {
    const auto kept = std::make_shared<const T>(std::move(answer));
    const std::scoped_lock lock(mutex_);
    kept_.push_back(kept);
    return *kept;
  }

 private:
  const void* Own(const Referent& referent) const;

  const uint64_t id_;
  Callback* const outer_;
  core::Rewriter* const rewriter_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const void>> kept_;
};

// Null for an empty handle. Throws ExpiredHandle.
template <class Handle>
const typename Inner<Handle>::Type* Unwrap(const Handle& handle) {
  return Access::ReferentOf(handle).pointer ? Callback::Of(handle).Unwrap(handle) : nullptr;
}

}  // namespace tenon
