#include "kernels/base/scratch.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#include "graph/base/pages.h"

namespace tenon::core {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kHugePage = int64_t{2} << 20;
// A thread may outlive every session, and should not be left holding a larger block.
constexpr int64_t kMaxKeptBytes = int64_t{64} << 20;

int64_t BytesFor(int64_t count, int64_t width) {
  if (count < 0 || count > (int64_t{1} << 46) / std::max<int64_t>(width, 1)) throw std::bad_alloc();
  return count * width;
}

struct Block {
  bool is_free() const { return memory.use_count() <= 1; }

  Bytes memory;
  int64_t bytes = -1;
};

thread_local WeightArena* current_arena = nullptr;

Bytes AllocateAligned(int64_t bytes) {
  void* data = nullptr;
  if (posix_memalign(&data, bytes < kHugePage ? kCacheLine : kHugePage, bytes + 1) != 0) {
    throw std::bad_alloc();
  }
  PreferHugePages(data, bytes);
  return {static_cast<std::byte*>(data), std::free};
}

}  // namespace

WeightArena::WeightArena() : outer_(std::exchange(current_arena, this)) {}
WeightArena::~WeightArena() { current_arena = outer_; }

Bytes WeightArena::Allocate(int64_t bytes) {
  total_ += bytes;
  // A small model should not pay for a whole huge page.
  if (total_ < kHugePage / 2) return AllocateAligned(bytes);
  if (used_ + bytes > size_) {
    // What is never touched takes no memory.
    size_ = std::max(bytes, 32 * kHugePage);
    block_ = AllocateAligned(size_);
    used_ = 0;
  }
  const int64_t lines = (bytes + kCacheLine - 1) / kCacheLine;
  return {block_, block_.get() + std::exchange(used_, used_ + lines * kCacheLine)};
}

Bytes AllocateWeights(int64_t count, int64_t width) {
  const int64_t bytes = BytesFor(count, width);
  return current_arena ? current_arena->Allocate(bytes) : AllocateAligned(bytes);
}

Bytes Borrow(int64_t count, int64_t width) {
  thread_local std::array<Block, 16> blocks;
  const int64_t bytes = BytesFor(count, width);
  const auto block = std::ranges::find_if(blocks, &Block::is_free);
  if (block == blocks.end() || bytes > kMaxKeptBytes) return AllocateAligned(bytes);
  if (block->bytes < bytes) {
    // With room to spare, since a decoder asks for a little more on every token.
    const int64_t room = bytes + bytes / 4;
    *block = {};
    *block = {AllocateAligned(room), room};
  }
  return block->memory;
}

StatusOr<Tensor> Temporary(DType dtype, Shape shape) {
  ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(dtype, shape));
  if (dtype == DType::kString || bytes > kMaxKeptBytes)
    return Tensor::Allocate(dtype, std::move(shape));
  const Bytes memory = Borrow(bytes, 1);
  return Tensor(dtype, std::move(shape), memory.get(), memory);
}

}  // namespace tenon::core
