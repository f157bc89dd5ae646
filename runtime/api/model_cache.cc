#include "runtime/api/model_cache.h"

#include <malloc.h>

#include <tuple>

#include "graph/base/fork.h"
#include "graph/files/file_stamp.h"
#include "kernels/base/weight_index.h"

namespace tenon {
namespace {

// False if preparing calls the application's code, writes files, or takes tensors.
bool IsShareable(const Settings& s) {
  return s.transformers.empty() && s.operators.empty() && s.reproducers.empty() &&
         s.dump_after.empty() && s.real_inputs.empty() && s.real_input_paths.empty() &&
         s.inner.overrides.values.empty();
}

// All else that bears on a prepared model.
auto EffectOf(const Settings& s) {
  const auto& [values, freeze_initializers, shapes, dims] = s.inner.overrides;
  const auto& [given, signatures, share_names] = s.inner.assumptions;
  const auto& [operators, precision] = s.target;
  const core::PipelineOptions& p = s.inner.pipeline;
  return std::tie(freeze_initializers, shapes, dims, given, signatures, share_names, s.inner.guess,
                  s.inner.check_shapes, p.level, p.only, p.disabled, p.check, p.fail_on_violation,
                  p.stop_after, operators.opset, operators.standard_only, precision, s.map_weights,
                  s.cut_at, s.outputs_only, s.list_rewrites);
}

// A model's path, or the digest of one in memory and the folder of its external data.
using Origin = std::tuple<Access::Form, std::filesystem::path, core::Digest>;

Origin OriginOf(const Source& source) {
  std::error_code ignored;  // reading will report it
  return {Access::FormOf(source), std::filesystem::absolute(Access::PathOf(source), ignored),
          core::DigestOf(Access::ContentOf(source))};
}

struct Entry {
  bool IsCurrent() const { return std::ranges::all_of(files, &core::FileStamp::IsCurrent); }

  Origin origin;
  Settings settings;  // without the application's callbacks, which it would keep alive
  std::shared_ptr<core::WeightIndex> weights;
  std::vector<core::FileStamp> files;
  std::unique_ptr<const PreparedModel> model;
};

// An entry lives as long as its sessions do.
class Cache {
 public:
  // The earliest that serves, or else `latest`, before which it stops.
  std::shared_ptr<const Entry> Find(const Origin& origin, const Settings& settings,
                                    const std::shared_ptr<const Entry>& latest = nullptr) {
    if (!IsShareable(settings)) return latest;
    for (const std::shared_ptr<const Entry>& entry : EntriesFrom(origin)) {
      if (entry == latest) break;
      if (IsShareable(entry->settings) && !entry->model->inner->has_seeds() &&
          EffectOf(entry->settings) == EffectOf(settings) && entry->IsCurrent())
        return entry;
    }
    return latest;
  }

  // Mapped weights change with their file. So they serve no session that copies its own, and are
  // not safe to read once the file has changed.
  std::shared_ptr<core::WeightIndex> IndexFor(const Origin& origin, bool map_weights) {
    for (const std::shared_ptr<const Entry>& entry : EntriesFrom(origin)) {
      if (entry->settings.map_weights == map_weights && entry->IsCurrent()) return entry->weights;
    }
    return std::make_shared<core::WeightIndex>();
  }

  void Add(const std::shared_ptr<const Entry>& entry) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [](const auto& weak) { return weak.expired(); });
    entries_.push_back(entry);
  }

  std::vector<std::shared_ptr<const Entry>> EntriesFrom(const Origin& origin) {
    std::vector<std::shared_ptr<const Entry>> live;
    {
      const std::scoped_lock lock(mutex_);
      live.reserve(entries_.size());
      for (const auto& weak : entries_) live.push_back(weak.lock());
    }
    std::erase_if(live, [&](const auto& entry) { return !entry || entry->origin != origin; });
    return live;
  }

 private:
  core::ForkSafeMutex mutex_;
  std::vector<std::weak_ptr<const Entry>> entries_;
};

core::StatusOr<std::shared_ptr<const Entry>> MakeEntry(const Origin& origin, const Source& source,
                                                       const Settings& settings, Cache& cache) {
  auto entry = std::make_shared<Entry>(
      Entry{origin, settings, cache.IndexFor(origin, settings.map_weights)});
  entry->settings.logger = nullptr;
  entry->settings.on_progress = nullptr;
  entry->settings.remedy_format = nullptr;
  entry->settings.cancel_when = nullptr;
  core::StampRecorder recorder;  // NOLINT(misc-const-correctness): it is changed through its thread
  ASSIGN_OR_RETURN(entry->model, Prepare(source, settings, *entry->weights));
  entry->files = recorder.stamps();
  return entry;
}

}  // namespace

core::StatusOr<std::shared_ptr<const PreparedModel>> FindOrPrepare(const Source& source,
                                                                   const Settings& settings) {
  static auto& cache = *new Cache;
  const Origin origin = OriginOf(source);
  std::shared_ptr<const Entry> entry = cache.Find(origin, settings);
  if (entry) {
    for (const auto& [severity, message] : entry->model->messages) settings.Log(severity, message);
  } else {
    ASSIGN_OR_RETURN(entry, MakeEntry(origin, source, settings, cache));
    const bool had_company = !cache.EntriesFrom(origin).empty();
    cache.Add(entry);
    // Another thread may have prepared the same model meanwhile.
    entry = cache.Find(origin, settings, entry);
    // The copies that sharing has made needless would stay in malloc's free lists.
    if (had_company) malloc_trim(0);
  }
  return std::shared_ptr<const PreparedModel>(entry, entry->model.get());
}

}  // namespace tenon
