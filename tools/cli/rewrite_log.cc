#include "tools/cli/rewrite_log.h"

namespace tenon::core::cli {
namespace {

// A transformer that looks at every node has some reason that it gives for most of them.
constexpr int kMaxListedAlike = 10;

}  // namespace

void RewriteLog::operator()(const Transformer& transformer, const Node& node,
                            const Outcome& outcome) {
  if (outcome.rewrote) {
    rewrites_.push_back({transformer.name, Path(node)});
  } else {
    refusals_[{node.id(), transformer.name}] = {&node, &transformer, outcome.reason};
  }
}

Rows RewriteLog::Declined() const {
  std::map<std::pair<std::string, std::string_view>, std::vector<const Refusal*>> groups;
  for (const auto& [key, refusal] : refusals_) {
    if (!refusal.node->is_removed()) groups[{key.second, refusal.reason}].push_back(&refusal);
  }
  Rows rows;
  for (const auto& [key, group] : groups) {
    const auto& [name, reason] = key;
    if (group[0]->transformer->roots.empty() && group.size() > kMaxListedAlike) {
      rows.push_back(
          {name, std::string(reason), absl::StrCat("at ", Count(std::ssize(group), "node"))});
      continue;
    }
    for (const Refusal* refusal : group)
      rows.push_back({name, std::string(reason), Path(*refusal->node)});
  }
  return rows;
}

void RewriteLog::Print() const {
  PrintSection("rewrites", rewrites_);
  PrintSection("declined", Declined());
}

void RewriteLog::AddTo(Json& object) const {
  object["rewrites"] = Json::array();
  for (const auto& row : rewrites_)
    object["rewrites"].push_back({{"transformer", row[0]}, {"path", row[1]}});
  object["declined"] = Json::array();
  for (const auto& row : Declined())
    object["declined"].push_back({{"transformer", row[0]}, {"reason", row[1]}, {"path", row[2]}});
}

}  // namespace tenon::core::cli
