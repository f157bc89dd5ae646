#include "kernels/product/winograd.h"

#include <atomic>
#include <cmath>

#include "graph/operators/size.h"
#include "kernels/simd/conversion.h"
#include "kernels/simd/winograd.h"

namespace tenon::core {
namespace {

using simd::kCellBytes;
using simd::kWinogradOutputs;
using simd::kWinogradPoints;

constexpr int64_t kTaps = 9;
// The arrays of the points lie this much further apart, or they would share sets of the cache.
constexpr int64_t kSkew = 16;
// So many channels of one panel of filters are transformed at once, and stay in the L2 cache.
constexpr int64_t kChannelsAtOnce = 64;
// If all the filters take no more than this once they are transformed, that is done only once.
constexpr int64_t kMaxSharedBytes = int64_t{2560} << 10;
// A block of tiles is transformed, multiplied and transformed back before the next one. It is
// larger where it has to pay for transforming the filters.
constexpr int64_t kMinBlockTiles = 24;
constexpr int64_t kMaxBlockTiles = 72;

// Each output has an error of about 2^-20 of the largest in its tile. Beside a marker such as -1e9
// that is too much, since an activation may hide the large outputs and keep the small ones.
constexpr float kHuge = 0x1p14F;
constexpr float kMaxRange = 0x1p10F;

class Winograd {
 public:
  Winograd(const WindowPlan& plan, const Tensor& x, const PackedRight& filters,
           const simd::Epilogue& y, ThreadPool& pool)
      : plan_(plan),
        x_(x),
        filters_(filters),
        y_(y),
        pool_(pool),
        width_(simd::PanelWidth()),
        channels_(x.dim(3)),
        panels_(CeilDiv(filters.columns(), width_)),
        chunks_(CeilDiv(channels_, kChannelsAtOnce)),
        chunk_size_(CeilDiv(CeilDiv(channels_, chunks_), width_ / 2) * (width_ / 2)),
        chunk_stride_(chunk_size_ * width_ + kSkew),
        across_(CeilDiv(plan.output[1], kWinogradOutputs)),
        down_(CeilDiv(plan.output[0], kWinogradOutputs)),
        tiles_(x.dim(0) * down_ * across_) {}

  // In cycles, for a CPU that multiplies and adds two vectors in each.
  bool IsQuicker() const {
    constexpr int64_t kTransform = 100;  // of a vector of a tile, or of a filter
    const int64_t outputs = CeilDiv(filters_.columns(), width_ / 2);
    const int64_t inputs = CeilDiv(channels_, width_ / 2);
    const int64_t direct =
        x_.dim(0) * plan_.output[0] * plan_.output[1] * kTaps * channels_ * outputs / 2;
    const int64_t products = Max(tiles_, 4) * kWinogradPoints * (channels_ + 8) * outputs / 2;
    return products + kTransform * (tiles_ * (inputs + outputs) + channels_ * outputs) < direct;
  }

  bool Run() {
    const int64_t chunk_floats = kWinogradPoints * chunk_stride_;
    const bool shares =
        tiles_ > kMaxBlockTiles && panels_ * chunks_ * chunk_floats * kCellBytes <= kMaxSharedBytes;
    const Scratch<float> shared(shares ? panels_ * chunks_ * chunk_floats : 0);
    if (shares) {
      shared_ = shared.data();
      pool_.ParallelFor(panels_ * chunks_, chunk_floats / 4, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          TransformFilters(i / chunks_, i % chunks_, &shared[i * chunk_floats]);
      });
    }
    int64_t blocks = CeilDiv(tiles_, shares ? kMinBlockTiles : kMaxBlockTiles);
    if (blocks > 1) blocks = Min(CeilDiv(blocks, pool_.threads()) * pool_.threads(), tiles_);
    pool_.ParallelFor(blocks, INT32_MAX, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end && is_accurate_; ++i)
        RunBlock(tiles_ * i / blocks, tiles_ * (i + 1) / blocks - tiles_ * i / blocks);
    });
    return is_accurate_;
  }

 private:
  int64_t ChannelsIn(int64_t chunk) const {
    return Min(chunk_size_, channels_ - chunk * chunk_size_);
  }
  const float* Taps(int64_t panel, int64_t chunk) const {
    return reinterpret_cast<const float*>(filters_.From(panel * width_).data) +
           chunk * chunk_size_ * width_;
  }

  void TransformFilters(int64_t panel, int64_t chunk, float* to) const {
    simd::TransformFilters(Taps(panel, chunk), channels_ * width_, ChannelsIn(chunk) * width_,
                           {to, chunk_stride_});
  }

  void RunBlock(int64_t first, int64_t count) {
    // For each chunk of channels and each point, a row for each tile.
    const int64_t stride = count * chunk_size_ + kSkew;
    const Scratch<float> inputs(chunks_ * kWinogradPoints * stride);
    pool_.ParallelFor(count, 8 * channels_, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t line = (first + i) / across_;
        simd::InputTile tile{x_.data<float>() + line / down_ * x_.dim(1) * x_.dim(2) * channels_,
                             x_.dim(1),
                             x_.dim(2),
                             channels_,
                             line % down_ * kWinogradOutputs - plan_.window[0].pad_begin,
                             (first + i) % across_ * kWinogradOutputs - plan_.window[1].pad_begin};
        for (int64_t chunk = 0; chunk < chunks_; ++chunk, tile.image += chunk_size_) {
          simd::TransformInput(
              tile, ChannelsIn(chunk),
              {&inputs[chunk * kWinogradPoints * stride + i * chunk_size_], stride});
        }
      }
    });
    pool_.ParallelFor(panels_, kWinogradPoints * count * channels_,
                      [&](int64_t begin, int64_t end) {
                        const Scratch<float> sums(kWinogradPoints * (count * width_ + kSkew));
                        for (int64_t panel = begin; panel < end; ++panel) {
                          const simd::Points points{sums.data(), count * width_ + kSkew};
                          MultiplyPanel({inputs.data(), stride}, count, panel, points);
                          StorePanel(points, first, count, panel);
                        }
                      });
  }

  // A product for each point, of the tiles and one panel of filters.
  void MultiplyPanel(simd::Points inputs, int64_t count, int64_t panel, simd::Points sums) const {
    const int64_t chunk_floats = kWinogradPoints * chunk_stride_;
    const Scratch<float> own(shared_ ? 0 : chunk_floats);
    int64_t starts[kMaxBlockTiles];
    for (int64_t i = 0; i < count; ++i) starts[i] = i * chunk_size_ * kCellBytes;
    static constexpr int64_t kOneSegment[] = {0};
    // Whole vectors are made, since the transform of the outputs reads them.
    const int64_t columns = filters_.columns() - panel * width_ > width_ / 2 ? width_ : width_ / 2;
    simd::Strip strip{simd::Arithmetic::kFloats,
                      {nullptr, absl::MakeSpan(starts, count), {kOneSegment}},
                      {nullptr, width_ * kCellBytes},
                      {.kind = simd::Sums::kFloats, .rows = count, .columns = columns}};
    simd::Epilogue y{.stride = width_};
    for (int64_t chunk = 0; chunk < chunks_; ++chunk) {
      const int64_t index = panel * chunks_ + chunk;
      if (!shared_) TransformFilters(panel, chunk, own.data());
      const float* filters = shared_ ? shared_ + index * chunk_floats : own.data();
      const int64_t next = (index + 1) % (panels_ * chunks_);
      const float* next_taps = Taps(next / chunks_, next % chunks_);
      strip.a.terms.length = ChannelsIn(chunk);
      for (int64_t point = 0; point < kWinogradPoints; ++point, inputs.data += inputs.stride) {
        strip.a.data = reinterpret_cast<const std::byte*>(inputs.data);
        strip.b.data = reinterpret_cast<const std::byte*>(filters);
        filters += chunk_stride_;
        strip.next =
            shared_ ? filters : next_taps + point * kTaps / kWinogradPoints * channels_ * width_;
        y.y = sums.data + point * sums.stride;
        y.residual = chunk > 0 ? static_cast<float*>(y.y) : nullptr;
        simd::MultiplyStrip(strip, y);
      }
    }
  }

  void StorePanel(simd::Points sums, int64_t first, int64_t count, int64_t panel) {
    // So many tiles of one line are stored at once.
    constexpr int64_t kRun = 8;
    alignas(64) float lines[kWinogradOutputs * kRun * kWinogradOutputs * simd::kMaxPanelWidth];
    const simd::Finisher finish = simd::FinisherFor(simd::Sums::kFloats, y_);
    const int64_t columns = Min(width_, filters_.columns() - panel * width_);
    for (int64_t tile = first; tile < first + count;) {
      const int64_t run = Min(Min(kRun, across_ - tile % across_), first + count - tile);
      const float peak = simd::TransformOutput({sums.data + (tile - first) * width_, sums.stride},
                                               run, columns, lines);
      if (!(peak < kHuge) && !(std::isfinite(peak) && IsEven(lines, run, columns, peak)))
        is_accurate_ = false;
      const int64_t image = tile / across_ / down_;
      const int64_t top = tile / across_ % down_ * kWinogradOutputs;
      const int64_t left = tile % across_ * kWinogradOutputs;
      for (int64_t i = 0; i < Min(kWinogradOutputs, plan_.output[0] - top); ++i) {
        finish({reinterpret_cast<std::byte*>(lines + i * run * kWinogradOutputs * width_),
                simd::Sums::kFloats, width_,
                (image * plan_.output[0] + top + i) * plan_.output[1] + left,
                Min(run * kWinogradOutputs, plan_.output[1] - left), panel * width_, columns},
               y_);
      }
      tile += run;
    }
  }

  // Whether no pixel is far smaller than the peak.
  bool IsEven(const float* lines, int64_t tiles, int64_t columns, float peak) const {
    for (int64_t pixel = 0; pixel < tiles * kWinogradOutputs * kWinogradOutputs; ++pixel) {
      float low = 0;
      float high = 0;
      simd::Enclose(lines + pixel * width_, columns, low, high);
      if (std::max(-low, high) * kMaxRange < peak) return false;
    }
    return true;
  }

  const WindowPlan& plan_;
  const Tensor& x_;
  const PackedRight& filters_;
  const simd::Epilogue& y_;
  ThreadPool& pool_;
  const int64_t width_;  // of a panel
  const int64_t channels_;
  const int64_t panels_;
  const int64_t chunks_;  // of channels
  const int64_t chunk_size_;
  const int64_t chunk_stride_;  // from point to point of a chunk of transformed filters
  const int64_t across_;        // tiles in a line
  const int64_t down_;
  const int64_t tiles_;
  const float* shared_ = nullptr;  // all the transformed filters, if they are kept for the run
  std::atomic<bool> is_accurate_ = true;
};

}  // namespace

bool ConvolveByWinograd(const WindowPlan& plan, const Tensor& x, const PackedRight& filters,
                        const simd::Epilogue& y, ThreadPool& pool) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (plan.window.size() != 2 || !std::ranges::all_of(plan.window, is_plain) || x.size() == 0 ||
      filters.layout() != PackedRight::kPanels || x.dtype() != DType::kFloat)
    return false;
  Winograd winograd(plan, x, filters, y, pool);
  return winograd.IsQuicker() && winograd.Run();
}

}  // namespace tenon::core
