// Memory for packed weights, and for what a kernel needs only while it runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/types/span.h"
#include "graph/tensor/tensor.h"

namespace tenon::core {

class WeightIndex;

using Bytes = std::shared_ptr<std::byte>;

// While it lives, the weights that its thread allocates lie one after the other on huge pages.
// Each is too small for those, and on small pages it is slower both to fill and to stream.
class WeightArena {
 public:
  // `index` may be null; see ShareWeights.
  explicit WeightArena(WeightIndex* index);
  WeightArena(const WeightArena&) = delete;
  WeightArena& operator=(const WeightArena&) = delete;
  ~WeightArena();

  Bytes Allocate(int64_t bytes);
  Bytes Share(const Bytes& weights, int64_t bytes);

 private:
  void DropUnusedPages() const;

  WeightArena* outer_;
  WeightIndex* index_;
  Bytes block_;
  int64_t size_ = 0;
  int64_t used_ = 0;
  int64_t touched_ = 0;
  int64_t total_ = 0;
};

// Room for `count` elements of `width` bytes, aligned for vectors. Both throw std::bad_alloc.
Bytes AllocateWeights(int64_t count, int64_t width);
// To be used in place of `weights`, which are complete: an equal copy, if the arena's index has
// one.
Bytes ShareWeights(const Bytes& weights, int64_t bytes);
// From blocks that the calling thread keeps and grows, so that a warm run allocates none. It must
// be let go before the kernel returns.
Bytes Borrow(int64_t count, int64_t width);
// Lets go of the calling thread's blocks.
void FreeKeptScratch();

// Like Tensor::Allocate, with borrowed memory.
StatusOr<Tensor> Temporary(DType dtype, Shape shape);

// A borrowed array, which is not initialized.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count) : bytes_(Borrow(count, sizeof(T))), count_(count) {}
  Scratch(int64_t count, T value) : Scratch(count) { std::fill_n(data(), count, value); }

  T* data() const { return reinterpret_cast<T*>(bytes_.get()); }
  T& operator[](int64_t i) const { return data()[i]; }
  absl::Span<T> span() const { return {data(), static_cast<size_t>(count_)}; }

 private:
  Bytes bytes_;
  int64_t count_;
};

}  // namespace tenon::core
