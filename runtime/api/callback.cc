#include "runtime/api/callback.h"

#include <atomic>

#include "absl/container/flat_hash_map.h"

namespace tenon {
namespace {

// Those that are under way, on all threads.
struct Registry {
  std::mutex mutex;
  absl::flat_hash_map<uint64_t, Callback*> callbacks;
};

Registry& TheRegistry() {
  static Registry& registry = *new Registry;
  return registry;
}

std::atomic<uint64_t> last_id;
thread_local Callback* current = nullptr;

[[noreturn]] void ThrowExpired() {
  throw ExpiredHandle(
      "a node, a value, a fact or a dim was kept past the callback that got it; keep its name or "
      "its numbers instead");
}

}  // namespace

Callback::Callback(core::Rewriter* rewriter)
    : id_(++last_id), outer_(current), rewriter_(rewriter) {
  const std::scoped_lock lock(TheRegistry().mutex);
  TheRegistry().callbacks[id_] = this;
  current = this;
}

Callback::~Callback() {
  current = outer_;
  const std::scoped_lock lock(TheRegistry().mutex);
  TheRegistry().callbacks.erase(id_);
}

Callback& Callback::Of(const Referent& referent) {
  if (current && current->id_ == referent.callback) return *current;
  const std::scoped_lock lock(TheRegistry().mutex);
  const auto found = TheRegistry().callbacks.find(referent.callback);
  if (found == TheRegistry().callbacks.end()) ThrowExpired();
  return *found->second;
}

Callback& Callback::Of(const core::Rewriter& rewriter) {
  const std::scoped_lock lock(TheRegistry().mutex);
  for (const auto& [id, callback] : TheRegistry().callbacks) {
    if (callback->rewriter_ == &rewriter) return *callback;
  }
  ThrowExpired();
}

std::vector<Value> Callback::Wrap(absl::Span<const core::Value* const> values) const {
  std::vector<Value> outer;
  outer.reserve(values.size());
  for (const core::Value* value : values) outer.push_back(Wrap<Value>(value));
  return outer;
}

Dim Callback::Wrap(const core::Dim& dim) const {
  return Access::MakeDim(dim, dim.is_known() && !dim.is_constant() ? id_ : 0);
}

std::optional<Dims> Callback::Wrap(const std::optional<core::Dims>& dims) const {
  if (!dims) return std::nullopt;
  Dims outer;
  outer.reserve(dims->size());
  for (const core::Dim& dim : *dims) outer.push_back(Wrap(dim));
  return outer;
}

std::vector<const core::Value*> Callback::Unwrap(const std::vector<Value>& values) const {
  std::vector<const core::Value*> inner;
  inner.reserve(values.size());
  for (const Value value : values) inner.push_back(Unwrap(value));
  return inner;
}

core::Dim Callback::Unwrap(Dim dim) const {
  Own(Access::TermsOf(dim));
  return Access::Unchecked(dim);
}

std::optional<core::Dims> Callback::Unwrap(const std::optional<Dims>& dims) const {
  if (!dims) return std::nullopt;
  core::Dims inner;
  for (const Dim dim : *dims) inner.push_back(Unwrap(dim));
  return inner;
}

const void* Callback::Own(const Referent& referent) const {
  if (referent.callback != 0 && referent.callback != id_) ThrowExpired();
  return referent.pointer;
}

}  // namespace tenon
