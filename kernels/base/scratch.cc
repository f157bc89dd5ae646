#include "kernels/base/scratch.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#include "graph/base/pages.h"
#include "graph/operators/size.h"
#include "kernels/base/weight_index.h"

namespace tenon::core {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kHugePage = int64_t{2} << 20;
// A thread may outlive every session, and should not be left holding a larger block.
constexpr int64_t kMaxKeptBytes = int64_t{64} << 20;

int64_t RoundUp(int64_t size, int64_t unit) { return CeilDiv(size, unit) * unit; }

int64_t BytesFor(int64_t count, int64_t width) {
  if (count < 0 || count > (int64_t{1} << 46) / std::max<int64_t>(width, 1)) throw std::bad_alloc();
  return count * width;
}

struct Block {
  bool is_free() const { return memory.use_count() <= 1; }

  Bytes memory;
  int64_t bytes = -1;
};

std::array<Block, 16>& KeptBlocks() {
  thread_local std::array<Block, 16> blocks;
  return blocks;
}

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

WeightArena::WeightArena(WeightIndex* index)
    : outer_(std::exchange(current_arena, this)), index_(index) {}

WeightArena::~WeightArena() {
  DropUnusedPages();
  current_arena = outer_;
}

Bytes WeightArena::Allocate(int64_t bytes) {
  total_ += bytes;
  // A small model should not pay for a whole huge page.
  if (total_ < kHugePage / 2) return AllocateAligned(bytes);
  if (used_ + bytes > size_) {
    DropUnusedPages();
    // What is never touched takes no memory.
    size_ = std::max(bytes, 32 * kHugePage);
    block_ = AllocateAligned(size_);
    used_ = touched_ = 0;
  }
  const int64_t start = std::exchange(used_, used_ + RoundUp(bytes, kCacheLine));
  touched_ = std::max(touched_, used_);
  return {block_, block_.get() + start};
}

Bytes WeightArena::Share(const Bytes& weights, int64_t bytes) {
  const WeightIndex::Data shared = index_ ? index_->Intern(weights, bytes) : weights;
  if (shared == weights) return weights;
  const int64_t room = RoundUp(bytes, kCacheLine);
  if (block_ && weights.get() + room == block_.get() + used_) used_ -= room;
  return {shared, static_cast<std::byte*>(const_cast<void*>(shared.get()))};
}

// Those on which weights were packed that turned out to exist already.
void WeightArena::DropUnusedPages() const {
  const int64_t start = RoundUp(used_, kHugePage);
  const int64_t end = std::min(RoundUp(touched_, kHugePage), size_ / kHugePage * kHugePage);
  if (end > start)
    DropMappedPages(
        {reinterpret_cast<char*>(block_.get()) + start, static_cast<size_t>(end - start)});
}

Bytes ShareWeights(const Bytes& weights, int64_t bytes) {
  return current_arena ? current_arena->Share(weights, bytes) : weights;
}

Bytes AllocateWeights(int64_t count, int64_t width) {
  const int64_t bytes = BytesFor(count, width);
  return current_arena ? current_arena->Allocate(bytes) : AllocateAligned(bytes);
}

Bytes Borrow(int64_t count, int64_t width) {
  auto& blocks = KeptBlocks();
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

void FreeKeptScratch() { KeptBlocks() = {}; }

StatusOr<Tensor> Temporary(DType dtype, Shape shape) {
  ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(dtype, shape));
  if (dtype == DType::kString || bytes > kMaxKeptBytes)
    return Tensor::Allocate(dtype, std::move(shape));
  const Bytes memory = Borrow(bytes, 1);
  return Tensor(dtype, std::move(shape), memory.get(), memory);
}

}  // namespace tenon::core
