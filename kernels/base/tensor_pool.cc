#include "kernels/base/tensor_pool.h"

#include <map>
#include <mutex>

#include "graph/base/fork.h"

namespace tenon::core {
namespace {

// malloc keeps smaller blocks itself.
constexpr int64_t kLeastBytes = int64_t{32} << 10;

}  // namespace

struct TensorPool::Blocks {
  struct Idle {
    Tensor block;
    bool is_stale = false;
  };

  // No tensor if none fits. Then it frees as much as is about to be allocated.
  Tensor Take(int64_t bytes) {
    const std::scoped_lock lock(mutex);
    if (const auto fit = idle.lower_bound(bytes); fit != idle.end() && fit->first <= 2 * bytes)
      return std::move(idle.extract(fit).mapped().block);
    for (; bytes > 0 && !idle.empty(); idle.erase(idle.begin())) bytes -= idle.begin()->first;
    return {};
  }

  void Return(const Tensor& block) noexcept {
    const std::scoped_lock lock(mutex);
    try {
      idle.emplace(block.size(), Idle{block});
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the block is freed instead
    }
  }

  ForkSafeMutex mutex;
  std::multimap<int64_t, Idle> idle;  // by size
};

TensorPool::TensorPool() : blocks_(std::make_shared<Blocks>()) {}

StatusOr<Tensor> TensorPool::Allocate(DType dtype, Shape shape) {
  ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(dtype, shape));
  if (bytes < kLeastBytes || dtype == DType::kString)
    return Tensor::Allocate(dtype, std::move(shape));
  allocated_ += bytes;
  Tensor block = blocks_->Take(bytes);
  // With room to spare, since a decoder asks for a little more on every token.
  if (!block) block = Tensor::Allocate(DType::kUint8, {bytes + bytes / 16}).value_or(Tensor());
  if (!block) return Tensor::Allocate(dtype, std::move(shape));
  const auto give_back = [pool = std::weak_ptr(blocks_), block](const void* /*data*/) {
    if (const std::shared_ptr<Blocks> blocks = pool.lock()) blocks->Return(block);
  };
  return Tensor(dtype, std::move(shape), block.data(), {block.data(), give_back});
}

int64_t TensorPool::Trim() {
  const std::scoped_lock lock(blocks_->mutex);
  std::erase_if(blocks_->idle, [](const auto& entry) { return entry.second.is_stale; });
  for (auto& [bytes, idle] : blocks_->idle) idle.is_stale = true;
  return std::exchange(allocated_, 0);
}

}  // namespace tenon::core
